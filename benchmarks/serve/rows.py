"""Each load with its targets, measured for ours and for the earlier release in turns."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks.harness import Bench, Release, Result
from benchmarks.serve import loads
from benchmarks.serve.loads import CONNECTIONS, CORE, CPU, P99, TRANSACTIONS, Figure, Figures
from benchmarks.serve.server import Server, serving


class Row(NamedTuple):
    title: str
    load: Callable[[Bench, Server], Figures]
    at_most: Mapping[Figure, float]  # times the earlier release's
    rounds: int = 1


_A_QUARTER = {CORE: 1 / 4, TRANSACTIONS: 1 / 4, CONNECTIONS: 1 / 4}

# In the order in which one server gets them.
ROWS = {
    "idle": Row("idle", loads.idle, _A_QUARTER),
    "latency": Row("payment request to paid at 20 orders/s", loads.payment_latency, {P99: 1}),
    "single": Row("one sale a request, 16 connections", loads.single_sales, {CPU: 1 / 3}, rounds=2),
    "checkout": Row(
        "checkout, 16 buyers", partial(loads.checkout, buyers=16, orders=192), {CPU: 1 / 5}, rounds=2
    ),
    "batches": Row("sales in batches of 1,000", loads.batches, {CPU: 1}, rounds=2),
    "flash": Row("flash sale, 20 buyers for each unit", loads.flash_sale, {P99: 1 / 5}),
    "crowd": Row("checkout, 200 buyers", partial(loads.checkout, buyers=200, orders=400), {CPU: 1 / 10}),
    "rested": Row("idle after a load", loads.idle, _A_QUARTER),
}


def measure(
    bench: Bench, names: Collection[str], releases: list[Release], most_rounds: int = 2
) -> list[dict[str, Figures]]:
    """The medians for each release. One server runs at a time, since they share a Postgres."""
    taken = [defaultdict(list) for _ in releases]
    for round in range(most_rounds):
        for release, figures in zip(releases, taken, strict=True):
            with serving(release) as server:
                for name, row in ROWS.items():
                    if name in names and round < row.rounds:
                        figures[name].append(row.load(bench, server))
    return [{name: _medians(rounds) for name, rounds in figures.items()} for figures in taken]


def results(ours: Mapping[str, Figures], before: Mapping[str, Figures] | None = None) -> list[Result]:
    return [
        _result(ROWS[name], figure, value, before and before[name][figure])
        for name, figures in ours.items()
        for figure, value in figures.items()
    ]


def _result(row: Row, figure: Figure, ours: float, before: float | None) -> Result:
    name = f"serve, {row.title}: {figure.name}"
    if before and figure in row.at_most:
        return Result.at_most(name, ours, before, row.at_most[figure], figure.unit)
    return Result.reported(name, ours, before, figure.unit)


def _medians(rounds: list[Figures]) -> Figures:
    return {figure: median(each[figure] for each in rounds) for figure in rounds[0]}
