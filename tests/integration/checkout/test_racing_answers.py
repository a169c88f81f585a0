"""An answer that waits for its order's lock must go by the order as the other transaction left it."""

from settlement.application.checkout.orders.ordering import cancel_order
from settlement.application.checkout.payments.answers import apply_replies
from settlement.application.checkout.payments.claiming import claim, make_call
from tests.support.racing import overtaken
from tests.support.shop import Shop


def test_an_approval_that_waited_for_a_cancellation_is_refunded(postgres_world):
    shop = Shop(postgres_world)
    shop.place()
    shop.pay()
    (call,), _ = postgres_world.do(claim, shop.payments.policy, shop.gateway, False, 1)
    approval = make_call(shop.gateway, call, shop.clock.now())

    overtaken(
        postgres_world,
        lambda uow: cancel_order(uow, shop.orders, "o-1", "tester"),
        lambda uow: apply_replies(uow, shop.payments, shop.gateway, [approval]),
    ).result()

    assert (shop.order().status, [refund.amount for refund in shop.refunds()]) == ("CANCELLED", [10_000])
    shop.run()
    assert (shop.charges(), shop.broken_invariants()) == ([(10_000, 10_000)], [])
