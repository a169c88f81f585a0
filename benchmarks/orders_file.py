"""`settlement settle` on a large file: every step from the first byte to the printed rows."""

from pathlib import Path

import psycopg

from benchmarks.harness import Bench, Release, Result, Usage
from benchmarks.releases import load_contract
from benchmarks.workload import sale_fields
from settlement.adapters.files.writing import write_csv

# A million would take it five minutes. A line costs less in a shorter file, so this favours it.
MOST_LINES_FOR_BEFORE = 100_000


def run(bench: Bench) -> list[Result]:
    count, earlier = bench.scaled(1_000_000, 1000), bench.before
    fewer = min(count, MOST_LINES_FOR_BEFORE)
    ours = _settle(bench.ours, bench.folder / "orders.csv", count)
    before = _settle(earlier, bench.folder / "orders.csv", fewer)
    name = f"settling a file of {count:,} lines"
    return [
        Result.at_least(
            f"{name}: beside before, on {fewer:,}", count / ours.seconds, fewer / before.seconds, 2
        ),
        Result.under(f"{name}: peak memory", ours.peak_mb, 500, "MB"),
    ]


def _settle(release: Release, path: Path, count: int) -> Usage:
    with path.open("w", newline="") as file:
        write_csv(file, list(sale_fields(0)), (list(sale_fields(n).values()) for n in range(count)))
    gross = sum(sale_fields(n)["amount"] for n in range(count))
    with release.database(load_contract) as url:
        usage = release.command(url, "settle", path, "--format", "json")
        with psycopg.connect(url) as connection:
            found = connection.execute("select count(*), sum(gross) from settlements").fetchone()
    if found != (count, gross):
        raise AssertionError(f"{release.name} settled {found}, not {count, gross}")
    return usage
