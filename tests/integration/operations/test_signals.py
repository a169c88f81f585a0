"""Hints between processes, and what an idle process holds and asks."""

from contextlib import ExitStack, closing
from threading import Event

import pytest
from sqlalchemy import literal, select

from settlement.adapters.postgres import database as statements
from settlement.adapters.postgres import pool
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.messaging.bus import PostgresEventBus
from settlement.adapters.postgres.messaging.wakeup import PostgresWakeup
from settlement.application.ports.event_bus import Message
from tests.support.patience import PATIENCE_SECONDS, eventually

OURS = "from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database


def value(database, sql):
    with database.transaction() as tx:
        return tx.value(sql)


def watching(database, name):
    heard = Event()
    database.signals.watch(name, heard.set)
    assert heard.wait(PATIENCE_SECONDS)  # the listener tells everybody to look, once it listens
    heard.clear()
    return heard


def test_a_signal_goes_out_with_the_commit_and_never_without(database):
    heard = watching(database, "news")
    with database.transaction() as tx:
        tx.signal("news")
    with database.transaction() as tx:
        tx.signal("other news")
        tx.commit()
        tx.signal("news")
        assert not heard.is_set()
        tx.commit()
    assert heard.is_set()


def test_another_process_hears_of_thousands_though_the_sender_exits_at_once(database, database_url):
    heard = watching(database, "order/주문 '2999'")
    with closing(Database(database_url)) as command:
        command.signals.send([f"order/주문 '{n}'" for n in range(3000)])
    assert heard.wait(PATIENCE_SECONDS)


def test_everybody_looks_again_after_the_listener_was_cut_off(database):
    heard = watching(database, "news")
    assert value(database, f"select pg_terminate_backend(pid) {OURS} and query like 'listen%%'")
    assert heard.wait(PATIENCE_SECONDS)


def test_a_worker_looks_when_signalled_or_when_it_is_time_and_not_otherwise(database):
    watching(database, "anything")
    patient, impatient = (
        PostgresWakeup(database, "work", poll=3600),
        PostgresWakeup(database, "work", poll=0.01),
    )
    assert [patient.wait(0), patient.wait(0.02)] == [True, False]
    database.signals.send(["work"])
    assert [patient.wait(0), patient.wait(0)] == [True, False]
    patient.interrupt()
    assert not patient.wait(3600)
    assert [impatient.wait(3600), impatient.wait(3600)] == [True, True]


def test_only_the_consumer_that_has_a_message_is_woken(database):
    settling, orders = watching(database, "deliveries/settling"), Event()
    database.signals.watch("deliveries/orders", orders.set)
    PostgresEventBus(database, {"settling": ["sales"], "orders": ["payments"]}).publish(
        [Message("sales", "", b"")]
    )
    assert (settling.is_set(), orders.is_set()) == (True, False)


def test_the_connections_of_a_rush_are_closed_once_idle_and_opened_for_the_next(database, monkeypatch):
    def rush():
        with ExitStack() as stack:
            return {
                stack.enter_context(database.transaction()).value("select pg_backend_pid()") for _ in range(9)
            }

    first = rush()
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    eventually(lambda: value(database, f"select count(*) {OURS} and pid in {tuple(first)}") == 0)
    assert len(rush() - first) == 8


def test_sql_and_core_give_the_same_rows(database):
    core = select(literal(1).label("amount"), literal(2).label("not paid"), literal(3).label("from"))
    with database.transaction() as tx:
        for query in core, 'select 1 as amount, 2 as "not paid", 3 as "from"':
            row = tx.row(query)
            assert (tuple(row), row.amount) == ((1, 2, 3), 1)
            assert row._asdict() == row._mapping == {"amount": 1, "not paid": 2, "from": 3}


PREPARED = "select count(*) from pg_prepared_statements where statement like 'select length%%'"


@pytest.mark.parametrize(("size", "prepared"), [(10, 1), (statements.MAX_PREPARED_PARAMETER + 1, 0)])
def test_a_small_statement_that_repeats_is_prepared_and_stays_so_through_rollbacks(database, size, prepared):
    for _ in range(statements.PREPARE_AFTER + 1):
        with database.transaction() as tx:
            tx.value("select length(%(text)s)", text="x" * size)
    assert value(database, PREPARED) == prepared


def test_a_plan_for_an_empty_table_does_not_outlive_it(database, monkeypatch):
    def rows_read():
        with database.transaction() as tx:
            read = "select pg_stat_get_xact_tuples_returned('grows'::regclass)"
            before = tx.value(read)
            tx.value("select id from grows where id = %(id)s", id=1)
            return tx.value(read) - before

    def run(sql):
        with database.transaction() as tx:
            tx.execute(sql)
            tx.commit()

    monkeypatch.setattr(statements, "PLAN_SECONDS", 3600)
    run("create table grows (id int primary key, filler text) with (autovacuum_enabled = false)")
    run("analyze grows")
    for _ in range(20):
        rows_read()
    run("insert into grows select generate_series(2, 20001)")
    assert rows_read() == 20_000
    monkeypatch.setattr(statements, "PLAN_SECONDS", 0)
    assert rows_read() == 0
