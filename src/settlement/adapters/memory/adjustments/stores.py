from settlement.adapters.memory.shared_stores import SharedStores


class AdjustmentsStores(SharedStores):
    pass
