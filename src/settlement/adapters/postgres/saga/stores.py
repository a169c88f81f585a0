from settlement.adapters.postgres.shared_stores import SharedStores


class SagaStores(SharedStores):
    pass
