"""The saga's real use cases in a `World`, with the sandbox gateway, stepped by the test."""

from concurrent.futures import Executor, Future
from datetime import timedelta

from dependency_injector import providers

from settlement.adapters.gateways.sandbox import MemorySandboxBooks, SandboxGateway
from settlement.adapters.memory.messaging import NoWakeup
from settlement.application.checkout.inventory import set_stock
from settlement.application.checkout.orders.ordering import cancel_order, refund_order
from settlement.application.checkout.payments.notices import take_notices
from settlement.application.operations.nightly import NightlyReconciliation
from settlement.application.ports.gateway import Notice, PaymentMethod
from settlement.application.ports.invariants import verify
from settlement.application.settling.consumers import SETTLING
from settlement.domain.checkout.orders import OrderLine
from settlement.domain.ledger import Account
from settlement.entrypoints.container.checkout import CheckoutContainer
from settlement.entrypoints.settings import Settings
from tests.support.one_order import complete_order, place_order, request_payment
from tests.support.samples import a_contract


class InlineExecutor(Executor):
    """Makes each call at once, on the caller's thread."""

    def submit(self, fn, /, *args, **kwargs):
        future = Future()
        future.set_result(fn(*args, **kwargs))
        return future


def a_line(amount=10_000, id="1", seller="s-1", **more):
    return OrderLine(line_id=id, seller_id=seller, amount=amount, **more)


def checkout_container(settings, begin, clock, alarms, gateway, executor=None):
    """The product's own wiring, on what a test gives it."""
    container = CheckoutContainer()
    container.config.from_dict(dict(settings))
    container.core.begin.override(providers.Callable(begin))
    container.core.clock.override(clock)
    container.core.alarms.override(alarms)
    container.gateways.gateway.override(providers.Object(gateway))
    container.executor.override(executor or InlineExecutor())
    container.core.database.override(providers.Object(None))
    container.call_wakeup.override(NoWakeup())
    container.recovery_wakeup.override(NoWakeup())
    container.gauges.override([])
    return container


class Tapped:
    """A gateway whose calls are listed. `before` and `after` can take one over, once."""

    def __init__(self, gateway):
        self._gateway = gateway
        self.calls, self.before, self.after = [], {}, {}

    def __getattr__(self, name):
        real = getattr(self._gateway, name)
        if name not in (
            "prepare",
            "charge",
            "find_charge",
            "cancel",
            "refund",
            "find_refund",
            "find_disputes",
        ):
            return real

        def call(*arguments):
            if name in self.before and (instead := self.before.pop(name)()):
                return instead
            self.calls.append(name)
            answer = real(*arguments)
            return (self.after.pop(name)() or answer) if name in self.after else answer

        return call


class Shop:
    def __init__(self, world, settings=None, **sandbox):
        self.world, self.clock = world, world.clock
        self.sandbox = SandboxGateway(MemorySandboxBooks(), world.clock, **sandbox)
        self.gateway = Tapped(self.sandbox)
        settings = Settings(**settings or {})
        checkout = checkout_container(settings, lambda: world.begin(), self.clock, world.alarms, self.gateway)
        self.orders, self.payments = checkout.orders(), checkout.payments()
        checkout.payments.override(providers.Callable(lambda: self.payments))
        self.service = checkout.service()
        self.parts = checkout.registrations()
        world.use_consumers(SETTLING, *self.parts.consumers)
        world.agree(a_contract())
        self.restart()

    def restart(self):
        self.workers = {name: build() for name, build in self.parts.workers.items()}

    def run(self):
        """Until nothing more happens at this instant."""
        self.world.deliver()
        while sum(worker.step(0) for worker in self.workers.values()):
            self.world.deliver()

    def wait(self, times=1, **duration):
        for _ in range(times):
            self.clock.advance(timedelta(**duration))
            for job in self.parts.jobs:
                job.run_if_due()
            self.run()

    def place(self, *lines, order="o-1"):
        return self.world.do(place_order, self.orders, order, "KRW", lines or [a_line()])

    def pay(self, token="approve", attempt="a-1", order="o-1"):
        return self.world.do(request_payment, self.payments, attempt, order, PaymentMethod(token))

    def buy(self, *lines, order="o-1", attempt="a-1"):
        self.place(*lines, order=order)
        self.pay(attempt=attempt, order=order)
        self.run()

    def complete(self, line_ids=None, order="o-1"):
        return self.world.do(complete_order, self.orders, order, "tester", line_ids)

    def sell(self, *lines):
        self.buy(*lines)
        self.complete()
        self.run()

    def cancel(self, order="o-1", **more):
        return self.world.do(cancel_order, self.orders, order, "tester", **more)

    def refund(self, amount, id="r-1", line="1", order="o-1", **more):
        return self.world.do(refund_order, self.orders, order, id, {line: amount}, "tester", **more)

    def notify(self, topic, attempt="a-1"):
        self.world.do(take_notices, "sandbox", [Notice(topic, attempt)])

    def stock(self, sku, on_hand, **more):
        return self.world.do(set_stock, sku, on_hand, "tester", **more)

    def level(self, sku):
        level = self.world.do(lambda uow: uow.stock.lock([sku]))[sku]
        return level.on_hand, level.reserved

    def order(self, id="o-1"):
        return self.world.do(lambda uow: uow.orders.read([id]))[id]

    def payment(self, attempt="a-1"):
        return self.world.do(lambda uow: uow.payments.read([attempt]))[attempt]

    def refunds(self, order="o-1"):
        return self.world.do(lambda uow: uow.payment_refunds.of_orders([order]))

    def alarms(self):
        return [name for name, _ in self.world.alarms.sounded]

    def charges(self):
        return [(charge.amount, charge.refunded) for charge in self.sandbox.charges()]

    def held(self):
        return -self.world.balance(Account.BUYER_FUNDS)

    def reconcile(self):
        run = NightlyReconciliation(self.world.begin, self.parts.checks, self.world.alarms).catch_up("tester")
        return [f.kind for f in self.world.do(lambda uow: uow.nightly_runs.findings_of(run.id, 100))]

    def broken_invariants(self):
        """They are SQL, so in memory there are none to break."""
        with self.world.begin() as uow:
            invariants = self.parts.invariants if hasattr(uow, "saga_reports") else []
            return [name for name, violations in verify(uow, invariants) if violations]
