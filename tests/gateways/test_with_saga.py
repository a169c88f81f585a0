"""The payment saga against the stand-ins for Toss and Stripe."""

from dataclasses import replace

import pytest

from settlement.application.payments.notices import take_notices
from settlement.application.payments.requesting import request_payment
from settlement.domain.ledger import Account
from tests.support.gateways import VENDORS, vendor_rig
from tests.support.shop import Shop, a_line

ATTEMPT = "attempt-1"
stripe_only = pytest.mark.parametrize("shop", ["stripe"], indirect=True)


class VendorShop(Shop):
    def __init__(self, world, rig):
        super().__init__(world)
        self.rig, self.vendor = rig, rig.vendor
        self.payments = replace(self.payments, gateway=rig.gateway)
        self.restart()

    def ask(self, amount=50_000, declined=False):
        self.place(a_line(amount))
        method = self.rig.method(ATTEMPT, amount, declined)
        self.world.do(request_payment, self.payments, ATTEMPT, "o-1", method)
        self.run()

    def sell(self, amount):
        self.ask(amount)
        self.complete()
        self.run()

    def hear(self, *webhooks):
        for webhook in webhooks:
            self.world.do(take_notices, self.rig.gateway.name, self.rig.gateway.notices(*webhook))
            self.run()

    def books(self):
        """What the gateway owes us, and what we owe the seller."""
        return self.world.balance(Account.GATEWAY_RECEIVABLE), self.world.owed()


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


@pytest.mark.parametrize("shop", ["toss"], indirect=True)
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


@pytest.mark.parametrize("shop", ["toss"], indirect=True)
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
