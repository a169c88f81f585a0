from settlement.entrypoints.container.core import Core


class Console(Core):
    pass
