from settlement.adapters.postgres.payouts.items import PostgresItems
from settlement.adapters.postgres.payouts.payouts import PostgresPayouts
from settlement.adapters.postgres.payouts.recorded_sales import PostgresRecordedSales
from settlement.adapters.postgres.payouts.runs import PostgresRuns
from settlement.adapters.postgres.payouts.sellers import PostgresHolds, PostgresSellers
from settlement.adapters.postgres.payouts.transfers import PostgresTransferQueue
from settlement.adapters.postgres.shared_stores import SharedStores, store


class PayoutsStores(SharedStores):
    sellers = store(PostgresSellers)
    holds = store(PostgresHolds)
    payout_items = store(PostgresItems)
    payout_runs = store(PostgresRuns)
    payouts = store(PostgresPayouts)
    pending_transfers = store(PostgresTransferQueue)
    recorded_sales = store(PostgresRecordedSales)
