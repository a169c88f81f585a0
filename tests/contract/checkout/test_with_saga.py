"""The payment saga against the stand-ins for Toss and Stripe."""

import pytest

from settlement.application.checkout.payments.requesting import give_refund_account
from settlement.application.ports.gateway import PaymentMethod
from tests.support import stripe, toss
from tests.support.gateways import ATTEMPT, VENDORS, VendorShop, vendor_rig
from tests.support.one_order import request_payment
from tests.support.shop import a_line

toss_only = pytest.mark.parametrize("shop", ["toss"], indirect=True)
stripe_only = pytest.mark.parametrize("shop", ["stripe"], indirect=True)


@pytest.fixture(params=VENDORS)
def shop(request, memory_world):
    with vendor_rig(request.param, memory_world.clock) as rig:
        yield VendorShop(memory_world, rig)


def test_a_decline_cancels_the_order(shop):
    shop.ask(declined=True)
    assert (shop.payment(ATTEMPT).status, shop.order().status) == ("FAILED", "CANCELLED")
    assert shop.rig.charged() == []


@pytest.mark.parametrize(("arrives", "sends"), [(True, 1), (False, 2)])
def test_a_charge_and_a_refund_without_replies_each_happen_once(shop, arrives, sends):
    shop.vendor.spoil_next(path_has=shop.rig.charge_path, acts=arrives)
    shop.ask(50_000)
    assert shop.order().status == "PLACED"
    shop.wait(3, seconds=5)
    assert (shop.order().status, len(shop.vendor.posts(shop.rig.charge_path))) == ("PAID", sends)

    shop.complete()
    shop.vendor.spoil_next(path_has=shop.rig.refund_path, acts=arrives)
    shop.refund(10_000)
    shop.wait(4, seconds=5)
    assert len(shop.vendor.posts(shop.rig.refund_path)) == sends
    assert (shop.rig.charged(), shop.books()) == ([(50_000, 10_000)], (40_000, 36_000))


@pytest.mark.parametrize("arrives", [True, False])
def test_nothing_is_resent_once_the_gateway_has_forgotten_its_key(shop, arrives):
    shop.sell(50_000)
    shop.vendor.spoil_next(path_has=shop.rig.refund_path, acts=arrives)
    shop.refund(10_000)
    shop.run()
    shop.clock.advance(shop.vendor.key_lifetime)
    shop.wait(3, minutes=10)
    assert len(shop.vendor.posts(shop.rig.refund_path)) == 1
    assert shop.rig.charged() == [(50_000, 10_000 * arrives)]
    (refund,) = shop.world.do(lambda uow: uow.payment_refunds.of_orders(["o-1"]))
    assert (refund.status, refund.needs_person) == (("SUCCEEDED", False) if arrives else ("PROCESSING", True))


def test_a_webhook_finishes_a_payment_once_and_a_stale_one_undoes_nothing(shop):
    shop.vendor.spoil_next(path_has=shop.rig.charge_path, acts=True)
    shop.ask(70_000)
    body, headers = paid = shop.rig.webhook(shop.payment(ATTEMPT))
    failed = body.replace(b"DONE", b"ABORTED"), headers
    if shop.rig.gateway.name == "stripe":
        failed = shop.vendor.webhook("payment_intent.payment_failed", {"id": shop.payment(ATTEMPT).reference})
    shop.hear(failed, paid, paid, failed)
    assert shop.order().status == "PAID"
    assert (shop.rig.charged(), shop.held()) == ([(70_000, 0)], 70_000)


@toss_only
def test_an_unsigned_webhook_that_claims_a_payment_pays_for_nothing(shop):
    shop.vendor.spoil_next(acts=False)
    shop.ask()
    body, headers = shop.vendor.webhook(ATTEMPT)
    shop.hear((body.replace(b"IN_PROGRESS", b"DONE"), headers))
    assert (shop.order().status, shop.held()) == ("PLACED", 0)


@stripe_only
@pytest.mark.parametrize("pending", [True, False])
def test_a_refund_that_fails_later_is_undone_and_can_be_made_again(shop, pending):
    shop.sell(25_000)
    shop.vendor.pending_refunds = pending
    shop.refund(25_000)
    shop.run()
    (refund,) = shop.vendor.refunds
    created = shop.vendor.webhook("refund.created", refund)
    shop.wait(days=20)
    shop.vendor.decide_refund(refund, succeeds=False)
    failed = shop.vendor.webhook("refund.failed", refund)
    shop.hear(failed, failed, created)
    assert shop.books() == (25_000, 22_500)

    shop.vendor.pending_refunds = False
    shop.refund(25_000, id="r-2")
    shop.run()
    assert (shop.rig.charged(), shop.books()) == ([(25_000, 25_000)], (0, 0))


@stripe_only
@pytest.mark.parametrize(
    ("course", "books"),
    [
        (["won"], (50_000, 45_000)),
        (["lost"], (0, 0)),
        (["lost", "appeal_under_review", "won"], (50_000, 45_000)),
    ],
)
def test_a_dispute_is_booked_once_and_reversed_if_won(shop, course, books):
    shop.sell(50_000)
    dispute = shop.vendor.open_dispute(shop.payment(ATTEMPT).reference, 50_000)
    created = shop.vendor.webhook("charge.dispute.created", dispute)
    shop.hear(created, created)
    assert shop.books() == (0, 0)
    for status in course:
        shop.vendor.close_dispute(dispute, status)
        shop.hear(shop.vendor.webhook("charge.dispute.updated", dispute), created)
    assert shop.books() == books


@stripe_only
def test_a_dispute_first_heard_of_when_it_is_won_costs_nothing(shop):
    shop.sell(50_000)
    dispute = shop.vendor.open_dispute(shop.payment(ATTEMPT).reference, 50_000)
    created = shop.vendor.webhook("charge.dispute.created", dispute)
    shop.vendor.close_dispute(dispute, "won")
    shop.hear(shop.vendor.webhook("charge.dispute.closed", dispute), created)
    assert shop.books() == (50_000, 45_000)


@toss_only
def test_a_payment_under_our_id_with_another_key_stays_with_a_person(shop):
    shop.vendor.authenticate(ATTEMPT, 50_000)
    shop.vendor.deposit(ATTEMPT)
    shop.vendor.spoil_next(acts=False, reply=(400, {"code": "DUPLICATED_ORDER_ID"}))
    shop.ask(50_000)
    shop.wait(3, seconds=5)
    assert (shop.order().status, shop.payment(ATTEMPT).needs_person) == ("PLACED", True)


@pytest.mark.parametrize(
    ("shop", "in_window", "cancelled"),
    [
        ("toss-billing", None, [3_000, 0, 6_000]),
        ("toss", 9_000, [3_000, 0, 6_000]),
        ("toss", 0, [0, 0, 0]),
        ("toss", 29_000, [3_000, 20_000, 6_000]),
    ],
    indirect=["shop"],
)
def test_toss_is_told_the_tax_free_part_as_far_as_it_fits(shop, in_window, cancelled):
    shop.place(a_line(10_000, tax_free_amount=10_000, seller_discount=1_000), a_line(20_000, "2"))
    method = shop.rig.method(ATTEMPT, 29_000)
    if in_window is not None:
        shop.vendor.payment_of(ATTEMPT)["taxFreeAmount"] = in_window
    shop.world.do(request_payment, shop.payments, ATTEMPT, "o-1", method)
    for id, line, amount in ("r-1", "1", 3_333), ("r-2", "2", 20_000), ("r-3", "1", 6_667):
        shop.run()
        shop.refund(amount, id, line)
    shop.run()
    assert [cancel["taxFreeAmount"] for cancel in shop.vendor.payment_of(ATTEMPT)["cancels"]] == cancelled
    assert shop.rig.charged() == [(29_000, 29_000)]


@stripe_only
@pytest.mark.parametrize("in_time", [True, False])
def test_3d_secure_is_finished_in_the_browser_or_cancelled_at_expiry(shop, in_time):
    shop.ask(method=PaymentMethod(stripe.NEEDS_3DS))
    secret = shop.payment(ATTEMPT).next_action.client_secret
    shop.wait(2, minutes=1 if in_time else 60)
    shop.vendor.authenticate(secret)
    shop.wait(2, seconds=10)
    assert shop.order().status == ("PAID" if in_time else "CANCELLED")
    assert (shop.rig.charged(), shop.held()) == ([(50_000, 0)] * in_time, 50_000 * in_time)


@toss_only
def test_a_virtual_account_goes_from_issue_to_refund(shop):
    shop.ask_for_account()
    shop.wait(2, days=1)
    assert (shop.order().status, shop.payment(ATTEMPT).virtual_account.bank_code) == ("PLACED", "20")
    shop.vendor.deposit(ATTEMPT)
    shop.hear(shop.vendor.deposit_callback(ATTEMPT))
    assert (shop.order().status, shop.payment(ATTEMPT).method) == ("PAID", "virtual_account")
    shop.refund(10_000, account=toss.REFUND_ACCOUNT._replace(holder="남"))
    shop.run()
    assert (shop.rig.charged(), shop.refunds()[0].needs_account) == ([(50_000, 0)], True)
    shop.world.do(give_refund_account, "o-1", toss.REFUND_ACCOUNT, "tester")
    shop.wait(minutes=1)
    assert (shop.rig.charged(), shop.held()) == ([(50_000, 10_000)], 40_000)


@toss_only
@pytest.mark.parametrize("transfer", ["COMPLETED", "FAILED"])
def test_a_refund_whose_transfer_fails_unannounced_goes_to_a_person(shop, transfer):
    shop.ask_for_account()
    shop.vendor.deposit(ATTEMPT)
    shop.hear(shop.vendor.deposit_callback(ATTEMPT))
    shop.refund(10_000, account=toss.REFUND_ACCOUNT)
    shop.run()
    shop.vendor.payment_of(ATTEMPT)["virtualAccount"]["refundStatus"] = transfer
    shop.wait(days=10)
    assert (shop.refunds()[0].needs_person, shop.refunds()[0].due_at) == (transfer == "FAILED", None)


@toss_only
def test_cancelling_an_order_closes_its_account(shop):
    shop.ask_for_account()
    shop.cancel()
    shop.wait(2, seconds=1)
    assert (shop.vendor.payment_of(ATTEMPT)["status"], shop.payment(ATTEMPT).status) == ("CANCELED", "FAILED")


@toss_only
def test_an_account_that_toss_leaves_waiting_ends_its_order_at_expiry_and_is_then_left_alone(shop):
    shop.ask_for_account()
    shop.wait(8, hours=25)
    assert (shop.order().status, shop.payment(ATTEMPT).needs_person) == ("CANCELLED", False)
    shop.wait(8, days=1)
    assert (shop.vendor.payment_of(ATTEMPT)["status"], shop.payment(ATTEMPT).due_at) == (
        "WAITING_FOR_DEPOSIT",
        None,
    )


@toss_only
@pytest.mark.parametrize("heard", [True, False])
def test_a_deposit_that_is_taken_back_stops_the_order_with_an_alarm(shop, heard):
    shop.ask_for_account()
    shop.vendor.deposit(ATTEMPT)
    shop.hear(shop.vendor.deposit_callback(ATTEMPT))
    shop.vendor.take_back_deposit(ATTEMPT)
    shop.hear(*[shop.vendor.deposit_callback(ATTEMPT)] * heard)
    shop.wait(3, seconds=1 if heard else 600)
    assert (shop.order().status, shop.books(), shop.held()) == ("CANCELLED", (0, 0), 0)
    assert (shop.vendor.payment_of(ATTEMPT)["status"], bool(shop.alarms())) == ("CANCELED", True)


@pytest.mark.parametrize(
    ("shop", "stored", "sends", "refunded"),
    [
        ("toss", toss.error("NOT_AVAILABLE_BANK", 403), 2, 10_000),
        ("toss", toss.error("PROVIDER_ERROR"), 1, 0),
        ("toss", toss.error("FAILED_REFUND_PROCESS", 500), 1, 0),
        ("stripe", stripe.error(500, type="api_error"), 2, 0),
    ],
    indirect=["shop"],
)
def test_after_a_stored_error_a_refund_goes_on_or_goes_to_a_person_at_once(shop, stored, sends, refunded):
    shop.sell(50_000)
    shop.vendor.fail_next(shop.rig.refund_path, stored)
    shop.refund(10_000)
    shop.wait(4, seconds=5)
    assert shop.refunds()[0].needs_person == (not refunded)
    shop.wait(6, minutes=10)
    assert (len(shop.vendor.posts(shop.rig.refund_path)), shop.rig.charged()) == (sends, [(50_000, refunded)])
