"""A gateway's file is read, stored and matched, against a bare COPY and one join. Then it is withdrawn."""

import json
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.harness import BENCH, Bench, Result, Sales, timed
from settlement.application.ports.files import ReadOptions
from settlement.domain.reconciliation.discrepancies import Selection

LINES = 1_000_000
FAULT_EVERY = 5000
ROUNDS = 2

_TABLE = """
create table report (order_id text collate "C", kind text, amount bigint, fee bigint, currency text, occurred_at timestamptz);
create index on report (order_id)
"""
_JOIN = """
select count(*) from report r full join sales s using (order_id)
where r.amount is distinct from s.amount - seller_discount - platform_discount
"""
_LEFT = """
select (select count(*) from gateway_lines) + (select count(*) from discrepancies where status = 'open')
    + (select count(*) from balances where account = 'gateway_fee_expense' and amount <> 0)
"""


def run(bench: Bench) -> list[Result]:
    sales = Sales(bench.scaled(LINES, at_least=4 * FAULT_EVERY))
    path = _write(bench, sales)
    rounds = [_round(bench, sales, path) for _ in range(ROUNDS)]
    seconds, bare = map(median, zip(*rounds, strict=True))
    command, withdrawal = _commands(bench, sales, path)
    return [
        Result.at_most(f"Reconcile a gateway file of {sales.count:,} lines", seconds, bare, 4, unit="s"),
        Result.under("Peak memory of the same as a command", command.peak_mb, 300, "MB"),
        Result.at_most(
            "Propose and approve its withdrawal, against that command",
            sum(step.seconds for step in withdrawal),
            command.seconds,
            2,
            unit="s",
        ),
        Result.under("Peak memory of the withdrawal", max(step.peak_mb for step in withdrawal), 500, "MB"),
    ]


def _write(bench: Bench, sales: Sales) -> Path:
    path = bench.folder / f"gateway-{sales.count}.csv"
    with path.open("w") as file:
        file.write("order_id,kind,amount,fee,currency,occurred_at\n")
        for n in range(sales.count):
            amount, second = sales.amount(n) - (n % FAULT_EVERY == 0), n * 86_400 // sales.count
            at = f"{sales.first_day}T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}+09:00"
            file.write(f"{sales.order_id(n)},charge,{amount},{amount * 3 // 100},KRW,{at}\n")
    return path


def _round(bench: Bench, sales: Sales, path: Path) -> tuple[float, float]:
    """Our seconds and the baseline's, on one copy of the books."""
    with bench.container(sales) as app:
        bare = _bare(app.core.database().url, sales, path)
        service, options = app.reconciliation.service(), ReadOptions(timezone=app.core.clock().zone)
        seconds = timed(lambda: service.import_report_file(BENCH, path, options))
        _check(
            sales, [(d.kind, d.order_id, d.difference) for d in service.each_discrepancy(BENCH, Selection())]
        )
    return seconds, bare


def _commands(bench: Bench, sales: Sales, path: Path):
    printed = bench.folder / "discrepancies.json"
    with bench.database(sales) as url:
        usage = bench.command(url, "reconcile", "gateway", path, "--format", "json", stdout=printed, expect=1)
        withdrawal = _withdraw(bench, url)
    _check(
        sales, [(row["kind"], row["order_id"], row["difference"]) for row in json.loads(printed.read_text())]
    )
    return usage, withdrawal


def _withdraw(bench: Bench, url: str):
    key = bench.folder / "approver.key"
    bench.command(url, "keys", "create", "--name", "approver", "--role", "finance", stdout=key)
    with psycopg.connect(url, autocommit=True) as connection:
        (id,) = connection.execute("select max(id) from imports").fetchone()
        steps = [bench.command(url, "imports", "withdraw", id, "--propose", "--reason", "not ours")]
        (id,) = connection.execute("select max(id) from proposals").fetchone()
        steps.append(bench.command(url, "proposals", "approve", id, api_key=key.read_text().strip()))
        if connection.execute(_LEFT).fetchone() != (0,):
            raise AssertionError("the withdrawal left lines, discrepancies or fees behind")
    return steps


def _check(sales: Sales, found: list[tuple[str, str, int]]) -> None:
    if sorted(found) != [
        ("amount_differs", sales.order_id(n), -1) for n in range(0, sales.count, FAULT_EVERY)
    ]:
        raise AssertionError(f"the {len(found)} discrepancies are not the planted ones")


def _bare(url: str, sales: Sales, path: Path) -> float:
    with psycopg.connect(url) as connection:
        connection.execute(_TABLE)
        connection.commit()

        def copy_and_join() -> None:
            statement = "copy report from stdin (format csv, header)"
            with connection.cursor().copy(statement) as copy, path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    copy.write(chunk)
            if connection.execute(_JOIN).fetchone() != (len(range(0, sales.count, FAULT_EVERY)),):
                raise AssertionError("the baseline did not find the planted faults")
            connection.commit()

        return timed(copy_and_join)
