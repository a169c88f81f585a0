"""The whole pipeline on real Kafka, a process for each part: API, outbox, relay, consumer, ledger."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from threading import Event

from benchmarks.databases import execute
from benchmarks.harness import Bench, Result, interleaved, timed
from benchmarks.load import in_batches, one_by_one, send, service_key
from benchmarks.processes import OURS, TEXTBOOK, answers, cpu_seconds, free_port, peak_mb, started, wait_until
from benchmarks.seeding import ScatteredSales
from benchmarks.workload import agree_contract, check_settled, order_id
from settlement.application.scheduling import Every
from settlement.entrypoints.container import Container
from settlement.entrypoints.workers.runner import JobWorker, running

AIM_PER_MINUTE = 200_000
STEADY_PER_SECOND = 100
# Kafka hands out partitions in rounds, at most one for each heartbeat.
SETTLING_DOWN_SECONDS = 7
_TABLES_KEPT = {
    "for good": "sales known_ids settlements ledger_entries postings audit_records batches seals",
    "until pruned": "outbox processed_events",
}


@dataclass
class Pipeline:
    app: Container
    port: int
    key: str
    pids: dict[str, int]
    sent: int = 0

    def settle(
        self, count: int, requests_for: Callable, connections: int, per_second: int | None = None
    ) -> float:
        """Seconds from the first request to the last settlement."""
        requests = requests_for(range(self.sent, self.sent + count), self.key)
        self.sent += count

        def work() -> None:
            send(self.port, requests, connections, per_second)
            wait_until(lambda: self._settled() == self.sent)

        return timed(work)

    def rate(self, count: int, requests_for: Callable, connections: int) -> float:
        return count / self.settle(count, requests_for, connections)

    def latency_p99(self, count: int) -> float:
        """In milliseconds, from the commit of a sale to the commit of its settlement."""
        orders = [order_id(n) for n in range(self.sent, self.sent + count)]
        self.settle(count, one_by_one, 4, STEADY_PER_SECOND)
        with self.app.core.begin() as uow:
            return uow.tx.value(
                """
                select 1000 * percentile_disc(0.99) within group (order by
                    extract(epoch from pg_xact_commit_timestamp(t.xmin) - pg_xact_commit_timestamp(s.xmin)))::float
                from sales s join settlements t using (order_id, seller_id, line_id)
                where order_id = any(%(orders)s)
                """,
                orders=orders,
            )

    def bytes_for_each_sale(self, tables: str) -> float:
        sql = "select sum(pg_total_relation_size(name::regclass))::bigint from string_to_table(%(names)s, ' ') name"
        with self.app.core.begin() as uow:
            return uow.tx.value(sql, names=tables) / self.sent

    def _settled(self) -> int:
        """From the audit log, which is far cheaper to ask than a count of the rows."""
        with self.app.core.begin() as uow:
            sql = "select sum(coalesce((details->>'rows')::int, 1)) from audit_records where action = 'sales.settled'"
            return uow.tx.value(sql)


def run(bench: Bench) -> list[Result]:
    many, few, steady = bench.scaled(30_000, 2000), bench.scaled(500, 100), bench.scaled(1000, 100)
    stored = ScatteredSales(bench.scaled(5_000_000), days=28)
    with _pipeline(bench, _textbook_processes) as textbook:
        textbook_p99, textbook_rate = textbook.latency_p99(steady), textbook.rate(few, one_by_one, 16)
    with (
        _pipeline(bench, _our_processes, stored) as full,
        _pipeline(bench, _our_processes) as ours,
        _sealing(full, ours),
    ):
        our_p99 = ours.latency_p99(steady)
        with_history, our_rate = interleaved(
            *(partial(p.rate, many, in_batches, 2) for p in (full, ours)), rounds=2
        )
        costs = _cpu_per_sale(bench, ours, many)
        sizes = {span: ours.bytes_for_each_sale(tables) for span, tables in _TABLES_KEPT.items()}
        peak = max(map(peak_mb, ours.pids.values()))
    return [
        Result.at_least("pipeline on Kafka: beside the textbook pipeline", our_rate, textbook_rate, 15),
        Result.at_least("pipeline on Kafka: beside the aim", our_rate * 60, AIM_PER_MINUTE, 1, "/min"),
        Result.at_least(f"pipeline: {stored.count:,} sales stored, beside none", with_history, our_rate, 0.7),
        Result.at_most(
            "accepted to settled at 100/s, p99: beside the textbook", our_p99, textbook_p99, 0.1, "ms"
        ),
        Result.under("pipeline: peak memory of any process of ours", peak, 300, "MB"),
        *(Result.reported(f"CPU for each sale: {name}", cost, None, "µs") for name, cost in costs.items()),
        *(Result.reported(f"stored for each sale, {span}", n, None, "bytes") for span, n in sizes.items()),
    ]


def _sealing(*pipelines: Pipeline) -> AbstractContextManager[None]:
    """In place of a scheduler, whose first nightly run would check every stored sale meanwhile."""
    jobs = (
        Every("sealer", timedelta(seconds=1), p.app.ledger.seal_batches, p.app.core.clock())
        for p in pipelines
    )
    return running({str(n): JobWorker(job) for n, job in enumerate(jobs)}, Event())


def _cpu_per_sale(bench: Bench, pipeline: Pipeline, count: int) -> dict[str, float]:
    with pipeline.app.core.begin() as uow:
        postmaster = int(uow.tx.value("select pg_read_file('postmaster.pid')").split()[0])
    pids = pipeline.pids | {"Postgres": postmaster, "Kafka": bench.kafka.pid}
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    pipeline.settle(count, in_batches, 2)
    return {name: (cpu_seconds(pid) - before[name]) / count * 1e6 for name, pid in pids.items()}


def _our_processes(port: int) -> dict[str, tuple]:
    workers = {name: (*OURS, "worker", name) for name in ("relay", "settling")}
    return {"api": (*OURS, "api", "--port", port), **workers}


def _textbook_processes(port: int) -> dict[str, tuple]:
    return {
        "api": (*TEXTBOOK, "api", port),
        "relay": (*TEXTBOOK, "relay"),
        "consumer": (*TEXTBOOK, "consumer"),
    }


@contextmanager
def _pipeline(
    bench: Bench, processes: Callable[[int], dict[str, tuple]], stored: ScatteredSales | None = None
) -> Iterator[Pipeline]:
    """Millions of `stored` sales would take too long to copy from a template, or to verify."""
    kafka, port = bench.kafka_settings(), free_port()
    with bench.container(agree_contract, **kafka) as app:
        if stored:
            stored(app)
            execute(app.core.database_url(), "vacuum analyze")
            execute(app.core.database_url(), "checkpoint")
        app.messaging.bus().prepare()
        with started(processes(port), bench.environment(app.core.database_url(), **kafka)) as pids:
            pipeline = Pipeline(app, port, service_key(app), pids)
            wait_until(lambda: answers(port))
            pipeline.settle(100, one_by_one, 4)
            time.sleep(SETTLING_DOWN_SECONDS)
            yield pipeline
        check_settled(app, pipeline.sent)
        if not stored:
            bench.check_books(app)
