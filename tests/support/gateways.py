"""Each gateway with the world behind it, under the same names, so that one test fits all."""

from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from settlement.adapters.files.gateway_reports.mapping import shipped_mapping
from settlement.adapters.gateways.sandbox import SandboxGateway
from settlement.adapters.gateways.stripe.api import StripeApi
from settlement.adapters.gateways.stripe.gateway import StripeGateway
from settlement.adapters.gateways.stripe.records import StripeRecords
from settlement.adapters.gateways.toss.api import TossApi
from settlement.adapters.gateways.toss.gateway import TossGateway
from settlement.adapters.gateways.toss.records import TossRecords
from settlement.application.checkout.payments.notices import take_notices
from settlement.application.ports.gateway import Charge, GatewayOutcome, Notice, PaymentMethod, Topic
from settlement.domain.ledger import Account
from settlement.domain.money import Money
from settlement.entrypoints.container.plugins import gateway_names
from tests.support import stripe, toss
from tests.support.one_order import request_payment
from tests.support.shop import Shop, a_line

ATTEMPT = "attempt-1"
SMALL_PAGE = 2
STRIPE_KINDS = shipped_mapping("stripe").kinds


class Rig:
    def prepared(
        self, amount=9900, *, attempt="attempt-1", order="o-1", currency="KRW", method=None, declined=False
    ):
        charge = Charge(attempt, order, Money(amount, currency))
        method = method or self.method(attempt, amount, declined=declined)
        self.gateway.check(charge, method)
        answer = self.gateway.prepare(charge, method)
        assert answer.outcome is GatewayOutcome.PREPARED, answer
        return charge._replace(reference=answer.reference), method

    def paid(self, amount=9900, **options):
        charge, method = self.prepared(amount, **options)
        assert self.gateway.charge(charge, method).outcome is GatewayOutcome.APPROVED
        return charge

    def charged(self):
        return self.vendor.charged()


class SandboxRig(Rig):
    def __init__(self, books, clock, **options):
        self.clock = clock
        self.gateway = self.records = SandboxGateway(books, clock, webhook_secret="a-secret", **options)

    def method(self, attempt, amount, declined=False):
        return PaymentMethod("decline" if declined else "approve")

    def charged(self):
        return [(charge.amount, charge.refunded) for charge in self.gateway.charges()]

    def hold_refunds(self):
        self.gateway.pending_refunds = True

    def decide_refund(self, refund, succeeds):
        outcome = GatewayOutcome.APPROVED if succeeds else GatewayOutcome.DECLINED
        self.gateway.decide_refund(refund.charge.attempt_id, refund.refund_id, outcome)

    def webhook(self, charge):
        return self.gateway.webhook(Notice(Topic.CHARGE, charge.reference))


class TossRig(Rig):
    charge_path, refund_path = "/v1/", "/cancel"

    def __init__(self, vendor, api, store_api, billing):
        self.vendor, self.clock, self.billing = vendor, vendor.clock, billing
        self.gateway, self.records = (
            TossGateway(api, store_api),
            TossRecords(store_api, vendor.clock, SMALL_PAGE),
        )

    def method(self, attempt, amount, declined=False):
        if self.billing:
            return PaymentMethod(
                toss.REJECTED_BILLING_KEY if declined else toss.GOOD_BILLING_KEY, toss.CUSTOMER
            )
        return PaymentMethod(self.vendor.authenticate(attempt, amount, rejected=declined))

    def hold_refunds(self):
        self.vendor.pending_cancels = True

    def decide_refund(self, refund, succeeds):
        self.vendor.decide_cancel(refund.charge.attempt_id, succeeds)

    def webhook(self, charge):
        return self.vendor.webhook(charge.attempt_id)


class StripeRig(Rig):
    charge_path, refund_path = "/confirm", "/refunds"

    def __init__(self, vendor, api):
        self.vendor, self.clock = vendor, vendor.clock
        self.gateway = StripeGateway(api, stripe.WEBHOOK_SECRET)
        self.records = StripeRecords(api, vendor.clock, STRIPE_KINDS, SMALL_PAGE)

    def method(self, attempt, amount, declined=False):
        return PaymentMethod(stripe.DECLINED if declined else stripe.GOOD, "cus_ofABuyer")

    def hold_refunds(self):
        self.vendor.pending_refunds = True

    def decide_refund(self, refund, succeeds):
        self.vendor.decide_refund(self.vendor.refunds[-1], succeeds)

    def webhook(self, charge):
        return self.vendor.webhook("payment_intent.succeeded", self.vendor.intents[charge.reference])


@contextmanager
def toss_rig(clock, key, timeout, billing=False):
    with (
        toss.TossStandIn(clock) as vendor,
        closing(TossApi(vendor.url, key or toss.WIDGET_KEY, timeout)) as api,
        closing(TossApi(vendor.url, key or toss.SECRET_KEY, timeout)) as store_api,
    ):
        yield TossRig(vendor, api, store_api, billing)


@contextmanager
def stripe_rig(clock, key, timeout):
    with stripe.StripeStandIn(clock) as vendor:
        yield StripeRig(vendor, StripeApi(vendor.url, key or stripe.SECRET_KEY, timeout))


RIGS = {"toss": toss_rig, "toss-billing": partial(toss_rig, billing=True), "stripe": stripe_rig}
# Every registered gateway but the sandbox, which is its own stand-in.
VENDORS = [*(name for name in gateway_names() if name != "sandbox"), "toss-billing"]


def vendor_rig(name, clock, *, key=None, timeout=30):
    assert name in RIGS, f"the gateway {name} is registered, and has no stand-in in RIGS"
    return RIGS[name](clock, key, timeout)


class VendorShop(Shop):
    """The saga with a vendor's stand-in for its gateway."""

    def __init__(self, world, rig):
        super().__init__(world)
        self.rig, self.vendor = rig, rig.vendor
        self.payments = replace(self.payments, gateway=rig.gateway)
        self.restart()

    def ask(self, amount=50_000, declined=False, method=None):
        self.place(a_line(amount))
        method = method or self.rig.method(ATTEMPT, amount, declined)
        self.world.do(request_payment, self.payments, ATTEMPT, "o-1", method)
        self.run()

    def ask_for_account(self):
        self.ask(method=PaymentMethod(self.vendor.authenticate(ATTEMPT, 50_000, virtual_account=True)))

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
