"""Draining a backlog from the outbox to real Kafka: the polling relay beside Debezium."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from confluent_kafka import Consumer, TopicPartition

from benchmarks.harness import Bench, Result, interleaved, timed
from benchmarks.processes import wait_until
from benchmarks.workload import record_sales
from settlement.domain.events import SETTLEMENT_REQUESTED
from settlement.entrypoints.container import Container
from settlement.entrypoints.interpreter import tune_for_batches
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.connect import Connect, logical_postgres

# The tests' JVM is set to start quickly. A baseline deserves the optimising compiler and more heap.
FULL_SPEED = {"_JAVA_OPTIONS": "-XX:TieredStopAtLevel=4 -Xmx2g"}


def run(bench: Bench) -> list[Result]:
    tune_for_batches()
    count = bench.scaled(40_000, 2000)
    with bench.container(**bench.kafka_settings()) as app, _debezium(bench) as (captured, connect):
        app.messaging.bus().prepare()
        contenders = partial(_by_relay, app, count), partial(_by_debezium, captured, connect, count)
        interleaved(*contenders, rounds=1)  # warms the JVMs up
        ours, debezium = interleaved(*contenders, rounds=2)
    return [Result.at_least("relay draining a backlog: beside Debezium", ours, debezium, 1)]


def _by_relay(app: Container, count: int) -> float:
    """It also marks every row published, which Debezium leaves to a confirmer."""
    target = _add_backlog(app, count)
    with inline_runner(app, "relay") as runner:
        seconds = timed(runner.drain)
    with _watching(app) as on_broker:
        if on_broker() != target:
            raise AssertionError(f"the broker holds {on_broker()} events, not {target}")
    return count / seconds


def _by_debezium(app: Container, connect: Connect, count: int) -> float:
    """Paused while the backlog builds up, so that its start-up is not counted."""
    with _watching(app) as on_broker:
        on_broker()  # connects
        os.kill(connect.pid, signal.SIGSTOP)
        try:
            target = _add_backlog(app, count)
        finally:
            os.kill(connect.pid, signal.SIGCONT)
        return count / timed(lambda: wait_until(lambda: on_broker() >= target))


def _add_backlog(app: Container, count: int) -> int:
    with app.core.begin() as uow:
        before = uow.tx.value("select count(*) from sales")
    record_sales(app, range(before, before + count))
    return before + count


@contextmanager
def _watching(app: Container) -> Iterator[Callable[[], int]]:
    """Yields a quick count of the events that the broker holds."""
    kafka = app.core.kafka()
    partitions = [TopicPartition(kafka.topic(SETTLEMENT_REQUESTED), n) for n in range(kafka.partitions)]
    with Consumer({"bootstrap.servers": kafka.bootstrap_servers, "group.id": "watcher"}) as client:
        yield lambda: sum(client.get_watermark_offsets(partition)[1] for partition in partitions)


@contextmanager
def _debezium(bench: Bench) -> Iterator[tuple[Container, Connect]]:
    kafka = bench.kafka_settings()
    with logical_postgres(bench.folder / "logical") as postgres, patch.dict(os.environ, FULL_SPEED):
        bench.command(postgres.url, "migrate", **kafka, outbox_mode="debezium")
        with (
            bench.container_on(postgres.url, **kafka) as app,
            Connect(bench.folder / "connect", bench.kafka, postgres.url, kafka["kafka_prefix"]) as connect,
        ):
            yield app, connect
