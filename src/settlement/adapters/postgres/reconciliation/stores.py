from settlement.adapters.postgres.reconciliation.bank import PostgresBankStatements
from settlement.adapters.postgres.reconciliation.discrepancies import PostgresDiscrepancies
from settlement.adapters.postgres.reconciliation.orders import PostgresOrderComparison
from settlement.adapters.postgres.reconciliation.reports import PostgresGatewayReports
from settlement.adapters.postgres.reconciliation.shadow import PostgresShadowFigures
from settlement.adapters.postgres.shared_stores import SharedStores, store


class ReconciliationStores(SharedStores):
    discrepancies = store(PostgresDiscrepancies)
    gateway_reports = store(PostgresGatewayReports)
    order_comparison = store(PostgresOrderComparison)
    bank_statements = store(PostgresBankStatements)
    shadow_figures = store(PostgresShadowFigures)
