from settlement.adapters.postgres.shared_stores import SharedStores


class ReconciliationStores(SharedStores):
    pass
