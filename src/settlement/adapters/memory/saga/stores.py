from settlement.adapters.memory.shared_stores import SharedStores


class SagaStores(SharedStores):
    pass
