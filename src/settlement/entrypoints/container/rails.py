from settlement.entrypoints.container.core import Core


class Rails(Core):
    pass
