"""`settlement serve --demo`: a scratch database that has lived through last month, and up to today."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from dependency_injector import providers

from settlement.application.checkout.views import Completion, NewOrder, PaymentRequest
from settlement.application.ports.event_bus import Message
from settlement.application.ports.gateway import Charge, PaymentMethod
from settlement.application.ports.inbox import Parked
from settlement.application.settling.recording import settlement_request
from settlement.application.transactions import sole, transact
from settlement.domain.access import SCHEDULER, Role
from settlement.domain.adjustments.adjustments import Adjustment, AdjustmentType, AdjustmentVat, Direction
from settlement.domain.approval import ApprovalRule
from settlement.domain.checkout.orders import OrderLine
from settlement.domain.money import Money
from settlement.entrypoints.container import Container
from settlement.entrypoints.tools.demo.stage import ACTOR, CURRENCY, Stage, scratch_stage
from settlement.entrypoints.tools.example.month import (
    DRAFTER,
    SHOP,
    ExampleMonth,
    TravellingClock,
    days_since_last_month_began,
)
from settlement.entrypoints.workers.catalogue import inline_runner

ORDERS = 1500
PEOPLE = {
    "admin": Role.ADMIN,
    "finance-1": Role.FINANCE,
    "finance-2": Role.FINANCE,
    "operator": Role.OPERATOR,
    "viewer": Role.VIEWER,
}
BASKET = (
    OrderLine(line_id="1", seller_id="hanok-tea", amount=48_000, seller_discount=3000, product="우전 녹차"),
    OrderLine(line_id="2", seller_id="mapo-audio", amount=129_000, platform_discount=5000, product="헤드폰"),
)


class Example(NamedTuple):
    app: Container
    passwords: dict[str, str]


@contextmanager
def example_marketplace() -> Iterator[Example]:
    """It is deleted on leaving. None of the user's data or settings is used."""
    with scratch_stage(ORDERS, seed=1) as stage:
        passwords = fill(stage)
        logging.disable(logging.NOTSET)
        yield Example(stage.app, passwords)


def fill(stage: Stage, days: int | None = None) -> dict[str, str]:
    """Nothing of the container but its clock may have been used. Returns each person's new password.

    By default it starts on the first of last month, so that there is a whole month to close.
    """
    app = stage.app
    clock = TravellingClock(app.core.clock())
    app.core.clock.override(providers.Object(clock))
    app.core.approval_rule.override(providers.Object(ApprovalRule(one_person_allowed=False)))
    month = ExampleMonth(stage, clock, days or days_since_last_month_began(clock.today()))
    month.open_shop()
    passwords = {name: secrets.token_urlsafe(12) for name in PEOPLE}
    for name, role in PEOPLE.items():
        app.access.service().add_person(ACTOR, name, role, partial(str, passwords[name]))
    month.live_through()
    _leave_work_to_do(month)
    return passwords


def _leave_work_to_do(month: ExampleMonth) -> None:
    """A few checkouts, and one of each thing that needs a person."""
    app = month.app
    month.go_to(month.days[-1], 23, 10)
    _check_out(month)
    adjustment = Adjustment(
        adjustment_id="ad-banner-1",
        seller_id="seoul-shoes",
        type=AdjustmentType.ADVERTISING,
        direction=Direction.CHARGE,
        amount=150_000,
        currency=CURRENCY,
        vat=AdjustmentVat.ON_TOP,
        reason="홈 배너 광고 1주",
    )
    app.adjustments.service().propose(DRAFTER, adjustment)
    _park_a_message(month)
    month.clock.moment = None
    with inline_runner(app, "scheduler") as runner:
        runner.drain()
    month.stage.run_workers()
    app.operations.service().verify(ACTOR)


def _check_out(month: ExampleMonth) -> None:
    """Orders through our own checkout: completed and partly refunded, paid, declined, and in doubt."""
    app, checkout = month.app, month.app.checkout.service()
    # The gateway will answer that it has another amount for this attempt.
    app.gateways.sandbox().charge(
        Charge("pay-web-4", "web-4", Money(16_900, CURRENCY)), PaymentMethod("approve")
    )
    for number, token in enumerate(("approve", "approve", "decline", "approve"), 1):
        sole(checkout.place_orders(SHOP, [NewOrder(f"web-{number}", CURRENCY, BASKET)]))
        sole(checkout.request_payments(SHOP, [PaymentRequest(f"pay-web-{number}", f"web-{number}", token)]))
    _let_time_pass(month)
    sole(checkout.complete_orders(SHOP, [Completion("web-1")]))
    _let_time_pass(month)
    checkout.refund_order(SHOP, "web-1", "rf-web-1", {"1": 16_000})
    _let_time_pass(month)
    app.reconciliation.service().pull(
        SCHEDULER, month.days[-1], month.days[-1], source=app.gateways.sandbox()
    )


def _let_time_pass(month: ExampleMonth) -> None:
    for _ in ("prepare", "send"):
        month.stage.run_workers()
        # Closing the runner waits for the gateway's answers.
        with inline_runner(month.app, "payment-calls") as runner:
            runner.turn()
    month.stage.run_workers()
    month.clock.moment = month.clock.now() + timedelta(minutes=10)


def _park_a_message(month: ExampleMonth) -> None:
    """As if a release, since rolled back, had failed on it. A retry settles the sale."""
    today = month.days[-1] + timedelta(1)  # which no report covers yet
    sale = replace(month.sales[-1], order_id=f"{today:%y%m%d}-9001", completed_at=month.clock.start_of(today))
    event = settlement_request(sale)
    message = Message(event.type, event.aggregate_id, month.app.core.codec().encode(event))
    letter = Parked("settling", message, "KeyError: 'category'")
    # The fault is planted behind the services, which offer no way to do so.
    transact(month.app.core.begin, lambda uow: uow.dead_letters.park([letter]))
