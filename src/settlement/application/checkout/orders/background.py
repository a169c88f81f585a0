"""What orders do unasked: their consumer, their timer, and their part of the nightly reconciliation."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Generic

from settlement.application.checkout.orders.catching_up import catch_up, lock_orders
from settlement.application.checkout.orders.changes import OrderChanges
from settlement.application.checkout.orders.chargebacks import follow_dispute
from settlement.application.checkout.orders.ordering import act_on_due
from settlement.application.checkout.orders.ports import OrderDependencies, OrdersUnitOfWork, U
from settlement.application.messaging.consumer import Consumer
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.operations import GRACE, RECONCILER, Finding
from settlement.application.transactions import BATCH_SIZE, isolating_failures, transact
from settlement.domain.checkout import events as topics
from settlement.domain.checkout.buyer_money import owed_back, refunds_of, sale_of
from settlement.domain.checkout.orders import Order
from settlement.domain.errors import Phrase
from settlement.domain.events import Event
from settlement.domain.money import Money
from settlement.domain.settling.sales import Refund, Sale

log = logging.getLogger(__name__)

RETRY_AFTER_FAILURE = timedelta(hours=1)
_TOPICS = (
    *(topics.PAYMENT_APPROVED, topics.PAYMENT_FAILED),
    *(topics.REFUND_SUCCEEDED, topics.REFUND_FAILED, topics.DISPUTE_REPORTED),
)


def orders_consumer(deps: OrderDependencies[U]) -> Consumer[U]:
    def handle(uow: U, events: Sequence[Event]) -> None:
        changes = lock_orders(uow, deps, {event.data.order_id for event in events})
        for event in events:
            changes.order(event.data.order_id)  # refuses news of an unknown order
            if event.type == topics.DISPUTE_REPORTED:
                follow_dispute(changes, event.data)
        changes.save("consumer:orders")

    return Consumer("orders", _TOPICS, handle)


@dataclass(frozen=True)
class PaymentFollower(Generic[U]):
    """For news that cannot wait for its event."""

    deps: OrderDependencies[U]

    def catch_up(self, uow: U, held: Collection[str]) -> None:
        changes = OrderChanges(uow, self.deps, uow.orders.read(held))
        catch_up(changes)
        changes.save("worker:payments")


def run_timers(begin: Callable[[], U], deps: OrderDependencies[U], alarms: Alarms) -> bool:
    """Say whether more orders may be due."""

    def put_off(uow: OrdersUnitOfWork, order_id: str) -> None:
        order = uow.orders.lock([order_id])[order_id]
        if order.due_at:
            uow.orders.save([replace(order, due_at=uow.clock.now() + RETRY_AFTER_FAILURE)])

    def set_aside(order_id: str, error: Exception) -> None:
        log.error("a due order is put off", exc_info=error, extra={"order_id": order_id})
        transact(begin, put_off, order_id)
        alarms.sound("order_stuck", f"Order {order_id} could not expire or complete: {error}")

    if due := transact(begin, lambda uow: uow.orders.due(uow.clock.now(), BATCH_SIZE)):
        isolating_failures(due, lambda order_ids: transact(begin, act_on_due, deps, order_ids), set_aside)
    return len(due) == BATCH_SIZE


def repair_orders(deps: OrderDependencies[U], uow: U, order_ids: Sequence[str]) -> tuple[list[Finding], int]:
    """Every approved payment has its paid order or its refund, and every completed line its sale."""
    changes = OrderChanges(uow, deps, uow.orders.lock(order_ids))
    missing = changes.sales.unrecorded([r for order in changes.orders.values() for r in _records_of(order)])
    changes.record(missing)
    lags = catch_up(changes)
    changes.save(RECONCILER)
    findings = [
        Finding("order_behind", order_id, f"order {order_id}", what, repaired=True)
        for order_id, what, since in lags
        if since < changes.now - GRACE
    ]
    in_flight = len(lags) - len(findings)
    for record in missing:
        detail = Phrase("the {kind} was not recorded", kind=record.kind)
        findings.append(Finding("missing_sale", record.order_id, str(record.key), detail, repaired=True))
    for id, order in changes.orders.items():
        if owed := owed_back(order):
            money = Money(owed, order.currency)
            detail = Phrase("{amount} is the buyer's, and no refund is under way", amount=money)
            findings.append(Finding("owed_to_buyer", id, f"order {id}", detail, repaired=False))
    return findings, in_flight


def _records_of(order: Order) -> list[Sale | Refund]:
    lines = {line.line_id: line for line in order.lines}
    sales = [sale for line in order.lines if (sale := sale_of(order, line))]
    return [*sales, *(refund for r in order.repayments if r.stands for refund in refunds_of(order, lines, r))]
