from settlement.adapters.memory.shared_stores import SharedStores


class PayoutsStores(SharedStores):
    pass
