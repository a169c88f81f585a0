"""Accepting single sales over HTTP."""

from functools import partial

from benchmarks.harness import Bench, Result, interleaved, timed
from benchmarks.load import one_by_one, send, service_key
from benchmarks.processes import OURS, TEXTBOOK, answers, free_port, started, wait_until

CONNECTIONS = 16
WARM_UP = 200


def run(bench: Bench) -> list[Result]:
    count = bench.scaled(3000, 200)
    ours, bare = interleaved(
        partial(_accepted_per_second, bench, (*OURS, "api", "--port"), count),
        partial(_accepted_per_second, bench, (*TEXTBOOK, "api"), count),
        rounds=2,
    )
    return [Result.at_least("POST /v1/sales: beside a bare ORM route", ours, bare, 2)]


def _accepted_per_second(bench: Bench, server: tuple, count: int) -> float:
    port = free_port()
    with (
        bench.container() as app,
        started({"api": (*server, port)}, bench.environment(app.core.database_url())),
    ):
        requests = one_by_one(range(WARM_UP + count), service_key(app))
        wait_until(lambda: answers(port))
        send(port, requests[:WARM_UP], CONNECTIONS)
        seconds = timed(lambda: send(port, requests[WARM_UP:], CONNECTIONS))
        with app.core.begin() as uow:
            stored = uow.tx.row("select (select count(*) from sales), (select count(*) from outbox)")
    if tuple(stored) != (len(requests), len(requests)):
        raise AssertionError(f"{len(requests)} were accepted, but {tuple(stored)} stored")
    return count / seconds
