"""The shipped connector, on real Connect, Kafka and Postgres.

Connect is slow to start, so these tests share one, with its database and topics.
"""

import random
from collections import Counter
from itertools import count
from uuid import uuid4

import psycopg
import pytest

from settlement.adapters.postgres.migrate import migrate
from settlement.application.settling.contracts import load_contracts
from settlement.application.settling.recording import record
from settlement.application.transactions import transact
from settlement.domain.events import SETTLEMENT_REQUESTED
from settlement.entrypoints.container import open_container
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.connect import Connect, logical_postgres
from tests.support.databases import KEYRING, scratch_database, url_of
from tests.support.patience import eventually
from tests.support.samples import a_contract, a_sale

PREFIX = f"d{uuid4().hex[:12]}."
ORDERS = (f"주문-{number}" for number in count())
MEGABYTE = 2**20


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, kafka):
    with logical_postgres(tmp_path_factory.mktemp("logical")) as server:
        yield server


@pytest.fixture(scope="module")
def database_url(cluster):
    with scratch_database(cluster) as name:
        migrate(url_of(cluster, name), KEYRING)
        yield url_of(cluster, name)


@pytest.fixture(scope="module")
def shared_connect(tmp_path_factory, kafka, database_url):
    connect = Connect(tmp_path_factory.mktemp("connect"), kafka, database_url, PREFIX)
    yield connect
    connect.kill()
    connect.drop_slot()


@pytest.fixture
def environment(environment, kafka):
    kafka.start()
    environment.setenv("SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS", kafka.bootstrap_servers)
    environment.setenv("SETTLEMENT_KAFKA_PREFIX", PREFIX)
    environment.setenv("SETTLEMENT_KAFKA_PARTITIONS", "3")
    environment.setenv("SETTLEMENT_OUTBOX_MODE", "debezium")
    with open_container() as app:
        app.messaging.bus().prepare()
        transact(app.core.begin, lambda uow: load_contracts(uow, [a_contract()], "tester"))
    return environment


@pytest.fixture
def connect(shared_connect, environment):
    shared_connect.start()
    return shared_connect


def sell(app, seller, times):
    sales = [a_sale(order=next(ORDERS), seller=seller) for _ in range(times)]
    transact(app.core.begin, lambda uow: record(uow, sales, "tester"))


def ask(app, sql, **parameters):
    with app.core.begin() as uow:
        return uow.tx.value(sql, **parameters)


def backlog(app):
    return ask(app, "select count(*) from outbox where status = 'PENDING'")


def owed(app, seller):
    sql = "select -sum(amount) from balances where seller_id = %(seller)s and account = 'seller_payable'"
    return ask(app, sql, seller=seller) or 0


def work_until_owed(app, seller, amount):
    with inline_runner(app, "relay", "settling") as runner:
        runner.until(lambda: owed(app, seller) >= amount and not backlog(app))
    assert owed(app, seller) == amount


def copies_on_the_topic(app, seller):
    return Counter(
        (partition, message)
        for partition in range(3)
        for batch in app.messaging.history().read(SETTLEMENT_REQUESTED, partition=partition)
        for message in batch
        if f'"{seller}"'.encode() in message.value
    )


def gauge(app, name):
    (value,) = next(each for each in app.registrations().gauges if each.name == name).read().values()
    return value


def resend_alarms(app):
    return (
        app.core.monitor().registry.get_sample_value("settlement_alarms_total", {"name": "outbox_resent"})
        or 0
    )


def test_switching_to_debezium_sends_what_the_relay_left_and_nothing_else(app, environment, shared_connect):
    environment.setenv("SETTLEMENT_OUTBOX_MODE", "relay")
    sell(app, "switch", 5)
    work_until_owed(app, "switch", 45_000)
    sell(app, "switch", 5)

    environment.setenv("SETTLEMENT_OUTBOX_MODE", "debezium")
    shared_connect.start()
    sell(app, "switch", 5)
    work_until_owed(app, "switch", 135_000)
    assert list(copies_on_the_topic(app, "switch").values()) == [1] * 15
    assert not resend_alarms(app)


def test_debezium_and_the_relay_put_the_same_bytes_on_the_same_partitions(app, environment, connect):
    environment.setenv("SETTLEMENT_OUTBOX_MODE", "relay")
    sell(app, "both", 30)
    work_until_owed(app, "both", 270_000)
    eventually(lambda: copies_on_the_topic(app, "both").total() == 60)
    copies = copies_on_the_topic(app, "both")
    assert list(copies.values()) == [2] * 30
    assert {partition for partition, _ in copies} == {0, 1, 2}


def test_settle_prints_rows_that_only_debezium_published(app, connect, command, tmp_path):
    orders = tmp_path / "orders.csv"
    orders.write_text(
        "order_id,seller_id,amount,currency,completed_at\nf-1,file,10000,KRW,2026-03-10 12:00\n"
    )
    assert [row["seller_amount"] for row in command("settle", orders, "--format", "json").rows] == [9000]
    work_until_owed(app, "file", 9000)
    assert copies_on_the_topic(app, "file").total() == 1


def test_an_event_that_kafka_refuses_does_not_stop_the_connector(app, connect):
    with app.core.begin() as uow:
        uow.tx.execute(
            "insert into outbox (event_id, created_at, topic, aggregate_id, payload, status)"
            " values (gen_random_uuid(), now(), %(topic)s, 'huge', %(payload)s, 'DISCARDED')",
            topic=SETTLEMENT_REQUESTED,
            payload=random.Random(0).randbytes(MEGABYTE).hex(),
        )
        uow.commit()
    sell(app, "after-huge", 1)
    work_until_owed(app, "after-huge", 9000)
    assert not resend_alarms(app)


def test_an_idle_outbox_holds_no_wal_while_another_database_writes(app, cluster, connect):
    with psycopg.connect(cluster.url, autocommit=True) as elsewhere:
        elsewhere.execute(
            "select pg_logical_emit_message(true, 'x', repeat('x', 1048576)) from generate_series(1, 64)"
        )
        (written,) = elsewhere.execute("select pg_current_wal_lsn()").fetchone()

        def freed():
            elsewhere.execute("checkpoint")  # notes a point that decoding can restart from
            return ask(app, "select restart_lsn >= %(lsn)s::pg_lsn from pg_replication_slots", lsn=written)

        eventually(freed, pause=1)
    assert gauge(app, "debezium_retained_wal_bytes") < 16 * MEGABYTE
    assert gauge(app, "debezium_connector_lag_bytes") < 16 * MEGABYTE
    assert gauge(app, "debezium_connector_active") == 1


def test_with_connect_dead_the_relay_resends_with_an_alarm_and_can_take_over(app, environment, connect):
    connect.kill()
    lag = gauge(app, "debezium_connector_lag_bytes")
    sell(app, "dead", 5)
    assert gauge(app, "debezium_connector_lag_bytes") > lag
    assert gauge(app, "debezium_connector_active") == 0

    environment.setenv("SETTLEMENT_OUTBOX_RESEND_AFTER_SECONDS", "2")
    work_until_owed(app, "dead", 45_000)
    assert resend_alarms(app) == 1

    sell(app, "dead", 5)
    environment.setenv("SETTLEMENT_OUTBOX_MODE", "relay")
    work_until_owed(app, "dead", 90_000)


def test_a_lost_slot_loses_no_event(app, connect):
    connect.kill()
    connect.drop_slot()
    sell(app, "failover", 5)
    connect.start()
    work_until_owed(app, "failover", 45_000)
    assert not resend_alarms(app)
