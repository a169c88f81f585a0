"""Speed comes from sending few statements. A count that grows with the batch would undo it."""

from datetime import timedelta

import pytest

from settlement.adapters.postgres.database import Transaction
from settlement.application.ports.operations import Days
from settlement.application.settling.nightly import reconcile_sales
from settlement.application.settling.recording import record
from tests.support.samples import NOON, a_contract, a_refund, a_sale


@pytest.fixture
def statements(monkeypatch):
    """Runs a function, and counts what it sends apart from transaction control."""
    sent = []

    def counting(original):
        def send(self, statement, *arguments, **parameters):
            sent.append(statement)
            return original(self, statement, *arguments, **parameters)

        return send

    for method in ("_run", "head_of_queue", "stream", "copy"):
        monkeypatch.setattr(Transaction, method, counting(getattr(Transaction, method)))

    def count(work):
        sent.clear()
        work()
        return len(sent)

    return count


@pytest.mark.parametrize("size", [1, 400])
def test_each_stage_sends_the_same_statements_whatever_the_batch_size(postgres_world, statements, size):
    world = postgres_world
    world.agree(a_contract())
    world.settle(a_sale(order="warm-up"))
    sales = [a_sale(order=f"o-{n}", seller=f"s-{n}", at=NOON - timedelta(days=n)) for n in range(size)]
    refunds = [a_refund(1000, order=f"o-{n}", seller=f"s-{n}", line_id="1") for n in range(size)]
    relay, consumer = world.relay, world.workers["settling"]

    counts = {
        "record sales": statements(lambda: world.record(*sales)),
        "relay": statements(lambda: relay.step(0)),
        "settle sales": statements(lambda: consumer.step(0)),
        "record refunds": statements(lambda: world.record(*refunds)),
        "relay again": statements(lambda: relay.step(0)),
        "settle refunds": statements(lambda: consumer.step(0)),
        "reconcile": statements(lambda: reconcile_sales(world.begin, 1, Days(None, NOON.date()))),
    }

    assert world.owed(f"s-{size - 1}") == 8100
    assert counts == {
        "record sales": 3,
        "relay": 3,
        "settle sales": 13,
        "record refunds": 6,
        "relay again": 3,
        "settle refunds": 11,
        "reconcile": 3,
    }


@pytest.mark.parametrize("size", [1, 400])
def test_a_report_of_new_orders_needs_no_look_at_the_checkout(postgres_world, statements, size):
    postgres_world.agree(a_contract())
    postgres_world.settle(a_sale(order="warm-up"))

    def report(line_id):
        sales = [a_sale(order=f"o-{n}", seller=f"s-{n}", line_id=line_id) for n in range(size)]
        return statements(lambda: postgres_world.do(record, sales, "shop", from_outside=True))

    assert {"new orders": report("1"), "further lines": report("2")} == {"new orders": 4, "further lines": 6}
