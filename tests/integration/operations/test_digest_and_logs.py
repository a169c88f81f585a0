import json
import logging
from datetime import timedelta

import pytest

from settlement.adapters.memory.operations import ManualClock, MemoryAlarms
from settlement.adapters.postgres.operations.diagnostics import PostgresOpenItems
from settlement.application.messaging.consumer import Discarding
from settlement.application.ports.event_bus import Message
from settlement.domain.checkout.orders import Order, OrderStatus
from settlement.domain.events import SETTLEMENT_REQUESTED
from settlement.entrypoints.logs import configure_logging
from tests.support.samples import NOON, SEOUL, a_contract, a_sale
from tests.support.shop import a_line


@pytest.fixture
def json_logs(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("settlement"), "level", logging.NOTSET)

    def start(level):
        configure_logging(level, as_json=True)
        return lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]

    yield start
    logging.getLogger("settlement").setLevel(logging.NOTSET)


def test_the_digest_comes_once_a_day_while_something_is_open(app):
    clock, alarms = ManualClock(NOON, SEOUL), MemoryAlarms()
    app.core.clock.override(clock)
    app.core.alarms.override(alarms)
    digest = app.operations.digest_job()

    def over_a_day():
        alarms.sounded.clear()
        for _ in range(24):
            digest.run_if_due()
            clock.advance(timedelta(hours=1))
        return [text for _, text in alarms.sounded]

    assert over_a_day() == []
    app.messaging.inboxes()["settling"]().receive([Message(SETTLEMENT_REQUESTED, "o-1", b"not JSON")])
    for day in ("2026-03-12", "2026-03-13"):
        assert over_a_day() == [f"Still open on {day}:\nDead letters: 1 (`settlement dead-letters list`)"]
    app.messaging.dead_letters().discard(1, Discarding("tester", "sent by mistake"))
    assert over_a_day() == []

    with app.core.begin() as uow:
        uow.tx.execute(
            """
            insert into discrepancies (source, raised_by, key, kind, subject, currency, ours, theirs, difference,
                occurred_on, detail, seller_ids, our_evidence, their_evidence, opened_at)
            values ('bank', 'bank', 'k', 'amount', 's', 'KRW', 1, 2, 1, now(), '', '[]', '[]', '[]', now())
            """
        )
        uow.commit()
    assert over_a_day() == ["Still open on 2026-03-15:\nDiscrepancies: 1 (`settlement discrepancies list`)"]


def test_the_digest_counts_lines_whose_delivery_is_overdue(app):
    clock = ManualClock(NOON, SEOUL)
    with app.core.begin() as uow:
        lines = a_line(wait_for_delivery=True), a_line(id="2")
        paid = {"status": OrderStatus.PAID, "placed_at": NOON, "paid_at": NOON}
        uow.orders.add([Order(order_id="o-1", currency="KRW", lines=lines, **paid)])
        uow.commit()
    counter = PostgresOpenItems(app.core.database(), clock)
    for days, counted in (29, {}), (1, {"Lines whose delivery is overdue": 1}):
        clock.advance(timedelta(days=days))
        assert {kind.what: kind.number for kind in counter.count_now()} == counted


def test_a_log_line_about_an_event_carries_its_order_and_its_id(memory_world, json_logs):
    memory_world.agree(a_contract())
    memory_world.record(a_sale(order='주문 "1"'))
    (pending,) = memory_world.do(lambda uow: uow.outbox.pending(10))
    lines = json_logs("DEBUG")
    memory_world.deliver()
    (line,) = (line for line in lines() if line["event"] == "event handled")
    assert line["order_id"] == '주문 "1"'
    assert line["event_id"] == json.loads(pending.message.value)["eventId"]
    assert {"timestamp", "level", "consumer"} <= line.keys()


def test_a_traceback_stays_on_one_line(json_logs):
    lines = json_logs("INFO")
    try:
        raise ValueError("two\nlines")
    except ValueError:
        logging.getLogger("settlement.test").exception("failed", extra={"order_id": "o-1"})
    (line,) = lines()
    assert "ValueError: two\nlines" in line["exception"]
