"""Every context's stores, in one Postgres transaction."""

from settlement.adapters.postgres.accounting.stores import AccountingStores
from settlement.adapters.postgres.adjustments.stores import AdjustmentsStores
from settlement.adapters.postgres.console.stores import ConsoleStores
from settlement.adapters.postgres.payouts.stores import PayoutsStores
from settlement.adapters.postgres.reconciliation.stores import ReconciliationStores
from settlement.adapters.postgres.saga.stores import SagaStores
from settlement.adapters.postgres.settling.stores import SettlingStores


class PostgresUnitOfWork(
    SettlingStores,
    SagaStores,
    PayoutsStores,
    AdjustmentsStores,
    AccountingStores,
    ReconciliationStores,
    ConsoleStores,
):
    pass
