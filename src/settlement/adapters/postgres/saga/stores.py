from settlement.adapters.postgres.saga.orders import PostgresOrders
from settlement.adapters.postgres.saga.payments import PostgresPaymentRefunds, PostgresPayments
from settlement.adapters.postgres.saga.reports import PostgresSagaReports
from settlement.adapters.postgres.saga.steps import PostgresSteps
from settlement.adapters.postgres.saga.stock import PostgresStock
from settlement.adapters.postgres.shared_stores import SharedStores, store


class SagaStores(SharedStores):
    orders = store(PostgresOrders)
    stock = store(PostgresStock)
    payments = store(PostgresPayments)
    payment_refunds = store(PostgresPaymentRefunds)
    steps = store(PostgresSteps)
    saga_reports = store(PostgresSagaReports)
