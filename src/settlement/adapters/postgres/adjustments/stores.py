from settlement.adapters.postgres.shared_stores import SharedStores


class AdjustmentsStores(SharedStores):
    pass
