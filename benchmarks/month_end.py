"""Closing a large month, and the cover report over it."""

from benchmarks.harness import BENCH, Bench, Result, Sales, interleaved, timed
from settlement.application.accounting.closing import close_month
from settlement.application.accounting.views import WAIVABLE
from settlement.application.ports.operations import Days, NightlyTally
from settlement.application.settling.month_end import book_month_end
from settlement.application.transactions import transact

# It adds up fees and VAT, knows nothing of their rates, checks nothing and stores nothing.
_FEES = """
select seller_id, currency, -sum(amount) as total from postings join ledger_entries using (batch_id, entry_no)
where account in ('fee_revenue', 'vat_payable') and period = %(month)s group by 1, 2
"""
_OWED = "select -sum(amount) from postings where account = 'seller_payable'"


def run(bench: Bench) -> list[Result]:
    sales = Sales(bench.scaled(1_000_000))  # as other benchmarks have it, so it is seeded once
    month = sales.first_day.replace(day=1)
    with bench.container(sales) as app:
        accounting = app.accounting.service()

        def mark_reconciled(uow):
            run_id = uow.nightly_runs.start(Days(None, uow.clock.today()), "bench")
            uow.nightly_runs.finish(run_id, NightlyTally())

        def read(query):
            with app.core.snapshot() as uow:
                return query(uow)

        def cover():
            return accounting.cover_report(BENCH)[0].sellers

        def owed():
            return read(lambda uow: uow.tx.value(_OWED))

        def fees():
            return read(lambda uow: {row.seller_id: row.total for row in uow.tx.rows(_FEES, month=month)})

        transact(app.core.begin, mark_reconciled)
        covering, summing = interleaved(lambda: timed(cover), lambda: timed(owed), rounds=3)
        charged: dict[str, int] = {}
        grouping = timed(lambda: charged.update(fees()))
        closing = timed(
            lambda: transact(
                app.core.begin, close_month, book_month_end, month, "bench", WAIVABLE, "a benchmark"
            )
        )
        invoiced = {i.seller_id: i.figures.total for i in accounting.invoices(BENCH, month)}
        if invoiced != charged or cover() != owed():
            raise AssertionError("the invoices or the cover differ from the postings")
    return [
        Result.reported(
            f"closing {sales.count:,} sales: beside one GROUP BY of fees", closing, grouping, "s"
        ),
        Result.reported("the cover report: beside summing the postings", covering, summing, "s"),
    ]
