"""Each load with its targets, measured for ours and for the earlier release in turns."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from functools import partial
from itertools import product
from statistics import median
from typing import NamedTuple

from benchmarks.harness import Bench, Result
from benchmarks.processes import TEXTBOOK
from benchmarks.serve import loads
from benchmarks.serve.loads import CONNECTIONS, CORE, CPU, P99, RATE, TRANSACTIONS, Figure, Figures
from benchmarks.serve.server import Server, serving


class Row(NamedTuple):
    title: str
    load: Callable[[Bench, Server], Figures]
    at_most: Mapping[Figure, float]  # times the earlier release's


# In the order in which one server gets them.
ROWS = {
    "latency": Row("payment request to paid at 20 orders/s", loads.payment_latency, {P99: 1}),
    "single": Row("one sale a request, 16 connections", loads.single_sales, {CPU: 1 / 3}),
    "checkout": Row("checkout, 16 buyers", partial(loads.checkout, buyers=16, seconds=6), {CPU: 1 / 5}),
    "batches": Row("sales in batches of 1,000", loads.batches, {CPU: 1}),
    "flash": Row("flash sale, 20 buyers a unit, 200 at a time", loads.flash_sale, {P99: 1 / 5}),
    "crowd": Row(
        "checkout, 200 buyers", partial(loads.checkout, buyers=loads.CROWD, seconds=8), {CPU: 1 / 10}
    ),
    "idle": Row("idle", loads.idle, {CORE: 1 / 4, TRANSACTIONS: 1 / 4, CONNECTIONS: 1 / 4}),
}


class Contender(NamedTuple):
    serving: Callable[[], AbstractContextManager[Server]]
    rows: Collection[str]


def compare(bench: Bench, rows: Collection[str], beside: Collection[str], rounds: int = 1) -> list[Result]:
    """`beside` may hold "before" and "textbook"."""
    contenders = {"ours": Contender(partial(serving, bench.ours), rows)}
    if "before" in beside:
        contenders["before"] = Contender(partial(serving, bench.before), rows)
    if "textbook" in beside and "checkout" in rows:
        contenders["textbook"] = Contender(partial(serving, bench.ours, _textbook_processes), ["checkout"])
    taken = _in_turns(bench, contenders, rounds)
    results = [
        _result(ROWS[row], figure, ours, taken.get(("before", row, figure)))
        for (who, row, figure), ours in taken.items()
        if who == "ours"
    ]
    if "textbook" in contenders:
        rates = (taken[who, "checkout", RATE] for who in ("ours", "textbook"))
        results.append(
            Result.at_least("serve, checkout from order to settled: beside the textbook", *rates, 3)
        )
    return results


def _in_turns(
    bench: Bench, contenders: Mapping[str, Contender], rounds: int
) -> dict[tuple[str, str, Figure], float]:
    """Medians by contender, row and figure. One server runs at a time, since they share a Postgres."""
    taken = defaultdict(list)
    for _, (who, contender) in product(range(rounds), contenders.items()):
        with contender.serving() as server:
            for name, row in ROWS.items():
                if name in contender.rows:
                    for figure, value in row.load(bench, server).items():
                        taken[who, name, figure].append(value)
    return {key: median(values) for key, values in taken.items()}


def _textbook_processes(port: int) -> dict[str, tuple]:
    return {"api": (*TEXTBOOK, "checkout_api", port), "worker": (*TEXTBOOK, "checkout_worker")}


def _result(row: Row, figure: Figure, ours: float, before: float | None) -> Result:
    name = f"serve, {row.title}: {figure.name}"
    if before and figure in row.at_most:
        return Result.at_most(name, ours, before, row.at_most[figure], figure.unit)
    return Result.reported(name, ours, before, figure.unit)
