from settlement.adapters.postgres.shared_stores import SharedStores


class ConsoleStores(SharedStores):
    pass
