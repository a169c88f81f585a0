from settlement.adapters.postgres.shared_stores import SharedStores


class AccountingStores(SharedStores):
    pass
