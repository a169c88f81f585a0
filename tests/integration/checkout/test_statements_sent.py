"""A checkout's cost is in its transactions and statements, so neither may grow with the number of buyers."""

import pytest

from settlement.adapters.postgres.database import Transaction
from settlement.application.checkout.views import Completion, NewOrder, PaymentRequest
from settlement.domain.access import SCHEDULER
from tests.support.shop import Shop, a_line


@pytest.fixture
def sent(monkeypatch):
    """Runs a function, and counts its commits and its statements."""
    calls = []

    def counting(name):
        original = getattr(Transaction, name)
        return lambda *arguments, **named: calls.append(name) or original(*arguments, **named)

    for name in ("commit", "_run", "head_of_queue", "copy"):
        monkeypatch.setattr(Transaction, name, counting(name))

    def count(work, *arguments):
        calls.clear()
        work(*arguments)
        return calls.count("commit"), len(calls) - calls.count("commit")

    return count


@pytest.mark.parametrize("buyers", [1, 100])
def test_each_step_sends_the_same_whatever_the_number_of_buyers(postgres_world, sent, buyers):
    shop, ids = Shop(postgres_world), [f"order-{n}" for n in range(buyers)]
    service, calls = shop.service, shop.workers["payment-calls"]
    shop.stock("mug", buyers + 1)
    shop.sell(a_line(sku="mug"))
    orders = [NewOrder(id, "KRW", [a_line(sku="mug")]) for id in ids]

    counts = {
        "place": sent(service.place_orders, SCHEDULER, orders),
        "sold out": sent(service.place_orders, SCHEDULER, [o._replace(order_id=f"x{o[0]}") for o in orders]),
        "pay": sent(service.request_payments, SCHEDULER, [PaymentRequest(id, id, "approve") for id in ids]),
        "claim": sent(calls.step, 0),
        "record and claim": sent(calls.step, 0),
        "look": sent(service.payments_progress, SCHEDULER, ids),
        "complete": sent(service.complete_orders, SCHEDULER, [Completion(id) for id in ids]),
    }

    shop.run()
    assert postgres_world.owed() == 9000 * (buyers + 1)
    assert counts == {
        "place": (1, 15),
        "sold out": (1, 3),
        "pay": (1, 9),
        "claim": (1, 6),
        "record and claim": (2, 15),
        "look": (1, 2),
        "complete": (1, 11),
    }
