"""Concurrent requests share a transaction. Each must fare as it would have alone."""

from datetime import timedelta

import psycopg
import pytest

from settlement.adapters.postgres import unit_of_work
from settlement.application.checkout.views import Completion, NewOrder, PaymentRequest
from settlement.domain.access import SCHEDULER
from settlement.domain.errors import Refusal
from tests.support.samples import a_sale
from tests.support.shop import a_line


def an_order(id, amount=10_000, **line):
    return NewOrder(id, "KRW", [a_line(amount, **line)])


def outcomes(answers):
    return [
        answer.code if isinstance(answer, Refusal) else getattr(answer, "order", answer).status
        for answer in answers
    ]


def test_each_order_of_a_batch_is_placed_or_refused_for_its_own_reason(shop, world):
    shop.stock("mug", 2)
    shop.place(order="earlier")
    world.record(a_sale(order="reported"))
    asked = [
        (an_order("a", sku="mug"), "PLACED"),
        (an_order("a", sku="mug"), "PLACED"),
        (an_order("a", 9, sku="mug"), "order_differs"),
        (an_order("earlier"), "PLACED"),
        (an_order("reported", sku="mug"), "order_id_reported"),
        (an_order("b", sku="mgu"), "sku_not_stocked"),
        (an_order("c", sku="mug", quantity=2), "out_of_stock"),
        (an_order("d", sku="mug"), "PLACED"),
        (an_order("e", sku="mug"), "out_of_stock"),
    ]
    answers = shop.service.place_orders(SCHEDULER, [order for order, _ in asked])
    assert outcomes(answers) == [expected for _, expected in asked]
    assert shop.level("mug") == (2, 2)
    assert sorted(world.do(lambda uow: uow.orders.read({o.order_id for o, _ in asked}))) == [
        "a",
        "d",
        "earlier",
    ]


def test_the_order_that_took_the_last_unit_can_be_repeated_among_those_that_came_too_late(shop):
    shop.stock("mug", 1)
    shop.place(a_line(sku="mug"), order="won")
    asked = [an_order("007", sku="mug"), an_order("won", sku="mug"), an_order("other")]
    assert outcomes(shop.service.place_orders(SCHEDULER, asked)) == ["out_of_stock", "PLACED", "PLACED"]
    assert shop.place(order="7").status == "PLACED"  # the refused id was not kept


def test_two_attempts_for_one_order_in_one_batch_charge_its_buyer_once(shop):
    for id in "abc":
        shop.place(order=id)
    asked = [
        (PaymentRequest("a-1", "a", "approve"), "PENDING"),
        (PaymentRequest("a-1", "a", "approve"), "PENDING"),
        (PaymentRequest("a-2", "a", "approve"), "attempt_unresolved"),
        (PaymentRequest("a-1", "a", "decline"), "attempt_method_differs"),
        (PaymentRequest("a-1", "b", "approve"), "attempt_of_other_order"),
        (PaymentRequest("x-1", "x", "approve"), "order_not_found"),
        (PaymentRequest("c-1", "c", "approve"), "PENDING"),
    ]
    answers = shop.service.request_payments(SCHEDULER, [request for request, _ in asked])
    assert outcomes(answers) == [expected for _, expected in asked]
    shop.run()
    assert shop.charges() == [(10_000, 0)] * 2
    assert [shop.order(id).status for id in "abc"] == ["PAID", "PLACED", "PAID"]


@pytest.mark.parametrize("strangers", [[], [Completion("unpaid"), Completion("none")]])
def test_an_order_that_is_completed_twice_in_one_batch_is_sold_once(shop, world, strangers):
    shop.buy(a_line(id="1"), a_line(id="2"))
    shop.place(order="unpaid")
    asked = [Completion("o-1", ["1"]), Completion("o-1"), Completion("o-1"), *strangers]
    assert outcomes(shop.service.complete_orders(SCHEDULER, asked)) == [
        *("PAID", "COMPLETED", "COMPLETED"),
        *["order_not_paid", "order_not_found"][: len(strangers)],
    ]
    shop.run()
    assert (world.owed(), shop.held()) == (18_000, 0)


def test_a_lock_that_stays_held_turns_its_requests_away_and_holds_up_nobody_else(
    client, database_url, monkeypatch
):
    def order(id, **line):
        lines = [{"seller_id": "s-1", "amount": 10_000, **line}]
        return client.post("/v1/orders", json={"order_id": id, "currency": "KRW", "lines": lines}).status_code

    monkeypatch.setattr(unit_of_work, "LOCK_WAIT_MILLISECONDS", 20)
    client.put("/v1/stock/mug", json={"on_hand": 1}).raise_for_status()
    with psycopg.connect(database_url) as holder:
        holder.execute("select from stock for update")
        assert [order("waits", sku="mug"), order("other")] == [503, 201]
    assert order("waits", sku="mug") == 201


def test_a_gateway_that_cannot_prepare_one_charge_holds_up_no_other(shop):
    prepare = shop.sandbox.prepare
    shop.sandbox.prepare = lambda charge, method: (
        prepare(charge, method) if method.token == "approve" else 1 / 0
    )
    for id, token in ("a", "decline"), ("b", "approve"):
        shop.place(order=id)
        shop.pay(token, id, id)
    shop.run()
    assert [shop.order(id).status for id in "ab"] == ["PLACED", "PAID"]


def test_a_worker_whose_clock_is_a_little_behind_charges_at_once(shop):
    shop.place()
    shop.pay()
    shop.clock.advance(timedelta(seconds=-1))
    shop.run()
    assert shop.order().status == "PAID"
