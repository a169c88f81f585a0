"""Books on Postgres with a clock that the test sets, shared by the use cases, the API and the CLI."""

from datetime import date, datetime
from functools import partial

from settlement.adapters.memory.payouts import MemoryRail
from settlement.adapters.postgres.totals import add_up_totals
from settlement.application.accounting.closing import close_month, issue_invoices
from settlement.application.accounting.reports import statements_of
from settlement.application.accounting.views import WAIVABLE
from settlement.application.operations.nightly import NightlyReconciliation
from settlement.application.payouts.sellers import save_sellers
from settlement.application.ports.operations import Days
from settlement.application.settling.month_end import book_month_end
from settlement.application.settling.nightly import reconcile_sales
from settlement.domain.accounting.statements import statement_rows
from settlement.domain.payouts.sellers import BankAccount, Seller
from tests.support.payouts import finance, payout_service
from tests.support.samples import SEOUL
from tests.support.world import World

MARCH, APRIL, MAY = (date(2026, month, 1) for month in (3, 4, 5))


def at(month, day, hour=12):
    return datetime(2026, month, day, hour, tzinfo=SEOUL)


class Books(World):
    def __init__(self, database):
        super().__init__(database)
        self.rail = MemoryRail()
        self.payouts = payout_service(self.begin, self.clock, self.alarms, lambda name: self.rail)

    def enrol(self, *seller_ids, name="Shop", **details):
        account = BankAccount("004", "1234567890", "Holder")
        sellers = [Seller(seller_id=id, name=name, account=account, **details) for id in seller_ids]
        self.do(save_sellers, sellers, "clerk")

    def pay(self):
        """Pay what is due today, and return the payouts."""
        draft = self.payouts.draft(finance("drafter"), self.clock.today())
        for run in draft.runs:
            self.payouts.approve(finance("approver"), run.run_id)
            self.payouts.send(finance("approver"), run.run_id, self.rail.name)
        return draft.payouts

    def reconcile(self, first=None, last=None):
        net = NightlyReconciliation(self.begin, [partial(reconcile_sales, self.begin)], self.alarms)
        net.run(Days(first, last or self.clock.today()), "tester")

    def invoice(self, month=MARCH):
        return self.do(issue_invoices, month, "clerk")

    def close(self, month=MARCH, waive=WAIVABLE):
        """Unless told otherwise, with whatever evidence is missing waived."""
        return self.do(close_month, book_month_end, month, "clerk", waive, "a test")

    def blocking(self, month=MARCH, waive=WAIVABLE):
        return {check.name: check.detail for check in self.close(month, waive).blocking_checks}

    def statement(self, first, last, seller="s-1"):
        return self.do(lambda uow: list(statement_rows(statements_of(uow, seller, first, last))))

    def sql(self, statement):
        return self.do(lambda uow: uow.tx.execute(statement))


def add_up(app):
    while app.ledger.seal_batches():
        pass
    while add_up_totals(app.core.database(), SEOUL):
        pass


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
