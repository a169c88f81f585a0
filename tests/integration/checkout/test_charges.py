from datetime import timedelta

import pytest

from settlement.application.checkout.payments.resolving import refund_again, resolve_payment, resolve_refund
from settlement.application.ports.gateway import Answer, GatewayOutcome, Topic
from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from tests.support.shop import a_line


def no_answer():
    return Answer(GatewayOutcome.UNKNOWN, "timed out")


def test_the_ledger_holds_the_buyers_money_from_approval_to_completion(shop, world):
    shop.buy(a_line(10_000, seller_discount=1_000, platform_discount=1_000))
    assert (shop.order().status, shop.held(), world.owed()) == ("PAID", 8_000, 0)
    assert shop.payment().token == ""
    shop.complete()
    shop.run()
    assert (shop.order().status, shop.held(), world.owed()) == ("COMPLETED", 0, 8_000)
    assert world.balance(Account.GATEWAY_RECEIVABLE) == 8_000


def test_an_unknown_outcome_blocks_a_second_attempt_until_a_look_up_settles_it(open_shop, world):
    shop = open_shop({"payment_max_attempts": 2})
    shop.place(a_line(50_000))
    shop.pay("approve_then_time_out")
    shop.run()
    with pytest.raises(Conflict, match="unresolved"):
        shop.pay(attempt="a-2")
    shop.wait(seconds=1)
    shop.complete()
    shop.run()
    assert shop.gateway.calls == ["prepare", "charge", "find_charge"]
    assert (shop.charges(), world.owed(), world.balance(Account.FEE_REVENUE)) == (
        [(50_000, 0)],
        45_000,
        -5_000,
    )


@pytest.mark.parametrize("webhook_first", [True, False])
def test_a_reply_and_a_webhook_finish_a_payment_once(shop, world, webhook_first):
    def webhook():
        shop.notify(Topic.CHARGE)
        while shop.workers["payment-recovery"].step(0):
            world.deliver()

    if webhook_first:
        shop.gateway.after["charge"] = webhook
    shop.sell(a_line(40_000, "1", "A"), a_line(30_000, "2", "B"))
    webhook()
    assert (world.owed("A"), world.owed("B"), shop.charges()) == (36_000, 27_000, [(70_000, 0)])
    assert world.balance(Account.GATEWAY_RECEIVABLE) == 70_000


def test_a_stale_failure_leaves_an_order_paid_by_its_second_attempt(open_shop, world):
    shop = open_shop({"payment_max_attempts": 2})
    shop.place(a_line(20_000))
    shop.pay("decline")
    shop.run()
    shop.pay(attempt="a-2")
    shop.run()
    shop.notify(Topic.CHARGE, "a-1")
    shop.run()
    shop.complete()
    shop.run()
    assert (shop.payment().status, world.owed(), shop.charges()) == ("FAILED", 18_000, [(20_000, 0)])


def test_without_idempotency_keys_a_charge_is_sent_once_and_then_only_looked_up(open_shop, world):
    shop = open_shop(key_lifetime=None)
    shop.gateway.before["charge"] = no_answer
    shop.buy()
    shop.wait(6, minutes=10)
    assert set(shop.gateway.calls) == {"prepare", "find_charge"}
    assert (shop.payment().status, shop.payment().needs_person) == ("PROCESSING", True)
    assert shop.order().status == "PLACED"
    assert [name for name, _ in world.alarms.sounded] == ["payment_unresolved"]


def test_a_lost_charge_is_looked_up_and_then_sent_again(shop):
    shop.gateway.before["charge"] = no_answer
    shop.buy()
    shop.wait(2, seconds=2)
    assert (shop.gateway.calls, shop.order().status) == (["prepare", "find_charge", "charge"], "PAID")


def test_no_charge_is_sent_again_once_the_gateway_may_have_forgotten_its_key(shop):
    shop.gateway.before["charge"] = no_answer
    shop.buy()
    shop.wait(seconds=1)  # the look-up finds nothing, and then the workers are away
    shop.wait(3, days=2)
    assert "charge" not in shop.gateway.calls


def test_a_refusal_fails_only_a_first_send(shop):
    shop.gateway.before["charge"] = no_answer
    shop.buy()
    shop.gateway.before["charge"] = lambda: Answer(GatewayOutcome.REFUSED, "bad key")
    shop.wait(2, seconds=1)
    assert (shop.payment().sends, shop.payment().status) == (2, "PROCESSING")
    shop.gateway.before["charge"] = lambda: Answer(GatewayOutcome.REFUSED, "bad key")
    shop.buy(order="o-2", attempt="a-2")
    assert (shop.payment("a-2").failure, shop.order("o-2").status) == ("bad key", "CANCELLED")


def test_an_order_cancelled_before_the_send_is_never_charged(shop):
    shop.place()
    shop.pay()
    shop.cancel()
    shop.run()
    assert (shop.payment().status, shop.gateway.calls) == ("FAILED", [])


def test_an_approval_for_a_cancelled_order_is_refunded_once(shop, world):
    shop.gateway.after["charge"] = lambda: shop.cancel() and None
    shop.buy()
    shop.notify(Topic.CHARGE)
    assert shop.reconcile() == []
    shop.run()
    assert (shop.order().status, shop.charges(), shop.held()) == ("CANCELLED", [(10_000, 10_000)], 0)
    assert shop.gateway.calls.count("refund") == 1


def test_a_charge_that_a_person_declared_failed_is_found_and_refunded(shop, world):
    shop.place()
    shop.pay("approve_then_time_out")
    shop.run()
    for _ in range(2):
        world.do(resolve_payment, "a-1", False, "kim", "not in the dashboard")
    shop.wait(minutes=10)
    assert (shop.payment().status, shop.order().status) == ("FAILED", "CANCELLED")
    assert (shop.charges(), shop.held()) == ([(10_000, 10_000)], 0)


def test_an_unwanted_payment_whose_refund_fails_goes_to_a_person(shop, world):
    shop.gateway.after["charge"] = lambda: shop.cancel() and None
    shop.gateway.before["refund"] = lambda: Answer(GatewayOutcome.DECLINED, "no balance")
    shop.buy()
    assert (shop.held(), len(world.alarms.sounded)) == (10_000, 1)
    for _ in range(2):
        world.do(refund_again, shop.payments, "a-1", "kim", "topped up")
    shop.run()
    assert (shop.charges(), shop.held()) == ([(10_000, 10_000)], 0)


def test_a_failed_return_leaves_the_list_with_no_third_refund_when_another_has_succeeded(shop, world):
    def listed():
        refunds = world.do(lambda uow: uow.payment_refunds.of_orders(["o-1"]))
        return [(refund.status, refund.needs_person) for refund in refunds]

    shop.gateway.after["charge"] = lambda: shop.cancel() and None
    shop.gateway.after["refund"] = no_answer
    shop.buy()
    world.do(resolve_refund, "o-1", "unwanted:1:a-1", False, "kim", "not in the dashboard")
    world.do(refund_again, shop.payments, "a-1", "kim", "the buyer is still charged")
    shop.wait(minutes=11)  # the first turns up, and the gateway has nothing left for the second
    assert listed() == [("SUCCEEDED", False), ("FAILED", False)]

    world.do(refund_again, shop.payments, "a-1", "kim", "from a stale page")
    shop.run()

    assert listed() == [("SUCCEEDED", False), ("FAILED", False)]
    assert (shop.charges(), shop.held()) == ([(10_000, 10_000)], 0)


def test_declaring_a_return_failed_can_be_repeated_and_leaves_it_on_the_list(shop, world):
    shop.gateway.after["charge"] = lambda: shop.cancel() and None
    shop.gateway.after["refund"] = no_answer
    shop.buy()

    for _ in range(2):
        world.do(resolve_refund, "o-1", "unwanted:1:a-1", False, "kim", "not in the dashboard", 0)

    [refund] = world.do(lambda uow: uow.payment_refunds.of_orders(["o-1"]))
    assert (refund.status, refund.needs_person, refund.version) == ("FAILED", True, 1)


def test_an_order_that_discounts_cover_is_paid_without_the_gateway(shop, world):
    shop.sell(a_line(10_000, platform_discount=10_000))
    assert world.owed() == 9_000
    shop.refund(10_000)
    shop.run()
    assert (world.owed(), shop.gateway.calls) == (0, [])


def test_the_nightly_check_mends_what_lost_events_left_undone(shop, world):
    def lose_events():
        world.do(lambda uow: uow.outbox.mark_published([event.id for event in uow.outbox.pending(100)]))
        world.clock.advance(timedelta(minutes=16))

    shop.stock("mug", 1)
    shop.place(a_line(sku="mug"))
    shop.gateway.after["charge"] = no_answer
    shop.pay()
    shop.run()
    world.do(resolve_payment, "a-1", True, "kim", "it is in the dashboard")
    lose_events()
    assert sorted(shop.reconcile()) == ["order_behind", "stock_behind"]
    assert (shop.order().status, shop.level("mug"), shop.reconcile()) == ("PAID", (0, 0), [])


def test_a_buyer_is_charged_and_the_order_paid_while_the_bus_is_away(shop):
    shop.place()
    shop.pay()
    while shop.workers["payment-calls"].step(0):
        pass
    assert (shop.order().status, shop.charges()) == ("PAID", [(10_000, 0)])


def test_a_lost_charge_is_not_sent_again_for_a_cancelled_order(shop):
    shop.gateway.before["charge"] = no_answer
    shop.buy()
    shop.cancel()
    shop.wait(4, minutes=10)
    assert (shop.charges(), shop.payment().needs_person) == ([], True)


def test_only_a_person_resolves_a_mismatch(shop, world):
    shop.gateway.after["charge"] = lambda: Answer(GatewayOutcome.MISMATCH, "another amount")
    shop.buy()
    shop.notify(Topic.CHARGE)
    shop.wait(2, minutes=10)
    assert (shop.order().status, shop.payment().needs_person) == ("PLACED", True)
    world.do(resolve_payment, "a-1", False, "kim", "it is another shop's")
    shop.wait(2, minutes=10)
    assert (shop.order().status, shop.charges(), shop.held()) == ("CANCELLED", [(10_000, 0)], 0)
