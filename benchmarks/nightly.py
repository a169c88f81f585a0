"""The daily reconciliation of one large day."""

from benchmarks.harness import Bench, Result, Sales, interleaved, timed
from settlement.application.ports.operations import Days

# It compares stored figures with one another, and recomputes nothing.
_JOIN = """
select count(*), count(*) filter (where t.gross is distinct from s.amount or -p.payable is distinct from t.seller_amount)
from sales s
    left join settlements t using (order_id, seller_id, line_id)
    left join ledger_entries e
        on source_key = 'order/' || s.order_id || '/sale/' || s.seller_id || '/' || s.line_id || '/settlement'
    left join (
        select batch_id, entry_no, sum(amount) as payable from postings where account = 'seller_payable' group by 1, 2
    ) p on (p.batch_id, p.entry_no) = (e.batch_id, e.entry_no)
"""


def run(bench: Bench) -> list[Result]:
    sales = Sales(bench.scaled(1_000_000))
    with bench.container(sales) as app:

        def reconcile() -> None:
            tally = app.operations.nightly().run(Days(sales.first_day, sales.last_day), "bench").tally
            if (tally.checked, tally.findings) != (sales.count, 0):
                raise AssertionError(f"reconciliation gave {tally}")

        def join() -> None:
            with app.core.begin() as uow:
                if (found := tuple(uow.tx.row(_JOIN))) != (sales.count, 0):
                    raise AssertionError(f"the join gave {found}")

        ours, baseline = interleaved(lambda: timed(reconcile), lambda: timed(join), rounds=1)
        peak = bench.command(app.core.database_url(), "reconcile", "--date", sales.first_day).peak_mb
    return [
        Result.at_most(f"reconciling {sales.count:,} sales: beside one SQL join", ours, baseline, 10),
        Result.under("reconciling: peak memory", peak, 300, "MB"),
    ]
