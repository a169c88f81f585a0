"""The daily reconciliation of one large day."""

import psycopg

from benchmarks.harness import Bench, Result, Sales, timed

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
_TALLY = "select checked, findings from reconciliation_runs"


def run(bench: Bench) -> list[Result]:
    """One run of the command gives both its time, which includes its start, and its memory."""
    sales = Sales(bench.scaled(1_000_000))
    with (
        bench.database(sales) as url,
        psycopg.connect(url, autocommit=True, options="-c jit=off") as connection,
    ):

        def expect_all_right(sql: str) -> None:
            if (found := connection.execute(sql).fetchall()) != [(sales.count, 0)]:
                raise AssertionError(f"{found} came of {sql}")

        baseline = timed(lambda: expect_all_right(_JOIN))
        ours = bench.command(url, "reconcile", "--date", sales.first_day)
        expect_all_right(_TALLY)
    return [
        Result.at_most(f"reconciling {sales.count:,} sales: beside one SQL join", ours.seconds, baseline, 10),
        Result.under("reconciling: peak memory", ours.peak_mb, 300, "MB"),
    ]
