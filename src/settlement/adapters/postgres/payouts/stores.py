from settlement.adapters.postgres.shared_stores import SharedStores


class PayoutsStores(SharedStores):
    pass
