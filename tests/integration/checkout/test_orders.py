from datetime import timedelta

import pytest

from settlement.domain.errors import Conflict, Invalid
from settlement.entrypoints.container.checkout import SettlingSalesBook
from tests.support.shop import Shop, a_line


@pytest.mark.parametrize(
    ("fate", "status", "level"),
    [
        (lambda shop: None, "PLACED", (5, 3)),
        (lambda shop: shop.pay(), "PAID", (2, 0)),
        (lambda shop: shop.pay("decline"), "CANCELLED", (5, 0)),
        (lambda shop: shop.cancel(), "CANCELLED", (5, 0)),
        (lambda shop: shop.wait(minutes=30), "CANCELLED", (5, 0)),
        (lambda shop: (shop.pay(), shop.run(), shop.cancel()), "CANCELLED", (5, 0)),
    ],
    ids=["placed", "paid", "declined", "cancelled", "expired", "paid and cancelled"],
)
def test_stock_follows_its_order(shop, fate, status, level):
    shop.stock("mug", 5)
    for _ in range(2):
        shop.place(a_line(sku="mug", quantity=2), a_line(id="2", sku="mug"), a_line(id="shipping"))
    fate(shop)
    shop.run()
    assert (shop.order().status, shop.level("mug")) == (status, level)
    assert shop.held() == (30_000 if status == "PAID" else 0)


def test_an_order_that_cannot_have_all_its_stock_takes_none(shop):
    shop.stock("mug", 1)
    with pytest.raises(Conflict, match="SKU cup has no stock level"):
        shop.place(a_line(sku="mug"), a_line(id="2", sku="cup"))
    with pytest.raises(Conflict, match="2 wanted, 1 available"):
        shop.place(a_line(sku="mug", quantity=2))
    assert shop.level("mug") == (1, 0)


def test_a_repeated_count_does_not_undo_sales(shop):
    shop.stock("mug", 5, count_id="c-1")
    shop.buy(a_line(sku="mug"))
    shop.stock("mug", 5, count_id="c-1")
    assert shop.level("mug") == (4, 0)


def test_lines_complete_one_by_one_and_the_rest_in_time(shop, world):
    shop.buy(a_line(10_005, "1", "A"), a_line(10_005, "2", "B"))
    shop.complete(["1"])
    with pytest.raises(Conflict, match="refund it instead"):
        shop.cancel()
    shop.wait(days=13)
    assert (shop.order().status, world.owed("A"), world.owed("B")) == ("PAID", 9_005, 0)
    shop.wait(days=1)
    assert (shop.order().status, world.owed("B"), shop.held()) == ("COMPLETED", 9_005, 0)


def test_an_order_can_be_completed_before_the_event_of_its_approval_arrives(shop, world):
    shop.place()
    shop.pay()
    world.deliver()
    while shop.workers["payment-calls"].step(0):
        pass
    assert shop.complete().status == "COMPLETED"


def test_two_lines_cannot_share_an_id(shop):
    with pytest.raises(Invalid, match=r"lines\.1\.line_id"):
        shop.place(a_line(), a_line())


def test_a_completed_line_without_its_sale_is_caught_and_mended(postgres_world, monkeypatch):
    shop = Shop(postgres_world)
    with monkeypatch.context() as forgetful:
        forgetful.setattr(SettlingSalesBook, "record", lambda *_: None)
        shop.sell()
    assert len(shop.broken_invariants()) == 2
    assert shop.reconcile() == ["missing_sale"]
    shop.run()
    assert (postgres_world.owed(), shop.broken_invariants()) == (9_000, [])


@pytest.mark.parametrize(
    ("damage", "invariant"),
    [
        ("update payments set status = 'FAILED'", "Each paid order has one approved payment"),
        ("update payments set approved_at = null", "The gateway owes"),
        ("update orders set held = 1", "Buyer funds hold"),
        ("delete from payment_refunds", "Each refund of an order"),
        ("update repayments set shares = jsonb_set(shares, '{0,amount}', '10000')", "No line is refunded"),
        ("update stock set on_hand = 9", "Each stock level"),
    ],
)
def test_verify_notices_damage(postgres_world, damage, invariant):
    shop = Shop(postgres_world)
    shop.stock("mug", 1)
    shop.sell(a_line(sku="mug"))
    shop.refund(1_000)
    shop.run()
    postgres_world.do(lambda uow: uow.tx.execute(damage))
    assert any(name.startswith(invariant) for name in shop.broken_invariants())


def test_a_count_without_an_id_never_puts_back_what_was_sold(shop, world):
    shop.stock("mug", 20)
    world.clock.advance(timedelta(minutes=1))
    shop.stock("mug", 10)
    shop.buy(a_line(sku="mug", quantity=3))
    assert shop.stock("mug", 10).on_hand == 7
    with pytest.raises(Conflict, match="mug was counted as 20 before"):
        shop.stock("mug", 20)
    assert shop.level("mug") == (7, 0)
    assert [shop.stock("mug", figure).on_hand for figure in (0, 12, 0)] == [0, 12, 0]
    assert shop.stock("mug", 20, count_id="c-2").on_hand == 20
