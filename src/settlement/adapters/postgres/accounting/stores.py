from settlement.adapters.postgres.accounting.book_reports import PostgresBookReports
from settlement.adapters.postgres.accounting.cover import PostgresCover
from settlement.adapters.postgres.accounting.explanations import PostgresExplanations
from settlement.adapters.postgres.accounting.invoices import PostgresInvoices
from settlement.adapters.postgres.accounting.periods import PostgresPeriods
from settlement.adapters.postgres.accounting.statements import PostgresStatements
from settlement.adapters.postgres.accounting.tax_reports import PostgresTaxReports
from settlement.adapters.postgres.shared_stores import SharedStores, store


class AccountingStores(SharedStores):
    statements = store(PostgresStatements)
    invoices = store(PostgresInvoices)
    periods = store(PostgresPeriods)
    cover = store(PostgresCover)
    tax_reports = store(PostgresTaxReports)
    book_reports = store(PostgresBookReports)

    @property
    def explanations(self) -> PostgresExplanations:
        return PostgresExplanations(self)
