"""Brings orders up to what has become of their payments and refunds.

An event only says when to look, so events may come twice or in any order. Every command looks
too: an order that has just been paid can be completed before its event arrives.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from settlement.application.checkout.orders.changes import OrderChanges
from settlement.application.checkout.orders.ports import OrderDependencies, U
from settlement.application.checkout.orders.transitions import (
    cancel,
    complete_confirmed,
    pay,
    rescheduled,
    undo_payment,
)
from settlement.domain.checkout.buyer_money import held_for_nobody
from settlement.domain.checkout.orders import Order, OrderStatus, RepaymentKind, RepaymentStatus
from settlement.domain.checkout.payment_returns import plan_return, recoverable, unwanted_payments
from settlement.domain.checkout.payments import PaymentStatus
from settlement.domain.copying import replace
from settlement.domain.errors import Phrase


class Lag(NamedTuple):
    order_id: str
    what: str
    since: datetime


def lock_orders(uow: U, deps: OrderDependencies[U], order_ids: Collection[str]) -> OrderChanges:
    changes = OrderChanges(uow, deps, uow.orders.lock(order_ids))
    catch_up(changes)
    return changes


def lock_order(uow: U, deps: OrderDependencies[U], order_id: str) -> tuple[OrderChanges, Order]:
    changes = lock_orders(uow, deps, [order_id])
    return changes, changes.order(order_id)


def catch_up(changes: OrderChanges) -> list[Lag]:
    lags: list[Lag] = []
    for order_id in list(changes.orders):
        lags += _follow_payments(changes, changes.orders[order_id])
        lags += _follow_refunds(changes, changes.orders[order_id])
        lags += follow_unwanted(changes, changes.orders[order_id])
        complete_confirmed(changes, changes.orders[order_id])
    return lags


def follow_unwanted(changes: OrderChanges, order: Order) -> list[Lag]:
    """A payment that the order did not take first makes good what its buyer already has. The rest goes back."""
    unwanted = unwanted_payments(order, changes.payments[order.order_id])
    refunds, lags = changes.refunds[order.order_id] if unwanted else [], []
    recovered = held_for_nobody(order) + sum(recoverable(order, payment, refunds) for payment in unwanted)
    if recovered != order.recovered:
        order = replace(order, recovered=recovered, recoveries=order.recoveries + 1)
        changes.book(order, "write_off_recovery", str(order.recoveries), changes.now)
    for payment in unwanted:
        plan = plan_return(order, payment, refunds)
        if plan.excessive or plan.request:
            changes.to_return[payment.attempt_id] = payment
        if plan.request and payment.approved_at:
            what = Phrase("payment {id} was not wanted, and not refunded", id=payment.attempt_id)
            lags.append(Lag(order.order_id, what, payment.approved_at))
    return lags


def _follow_payments(changes: OrderChanges, order: Order) -> Iterator[Lag]:
    for payment in changes.payments[order.order_id]:
        if payment.attempt_id == order.payment_attempt_id and payment.failed_at:
            order = undo_payment(changes, order, Phrase("its deposit was reversed"))
        elif order.status is OrderStatus.PLACED:
            if payment.status is PaymentStatus.APPROVED and payment.approved_at:
                order = pay(changes, order, payment)
                what = Phrase("payment {id} was approved, but the order unpaid", id=payment.attempt_id)
                yield Lag(order.order_id, what, payment.approved_at)
            elif payment.failed_at and payment.is_last:
                order = cancel(changes, order, Phrase("its payment failed"))
                what = Phrase("payment {id} had failed, but the order stood", id=payment.attempt_id)
                yield Lag(order.order_id, what, payment.failed_at)


def _follow_refunds(changes: OrderChanges, order: Order) -> Iterator[Lag]:
    if not order.repayments:
        return
    refunds = {refund.refund_id: refund for refund in changes.refunds[order.order_id]}
    for refund in order.repayments:
        if refund.kind is not RepaymentKind.REFUND or not (sent := refunds.get(refund.id)):
            continue
        if sent.succeeded_at and not sent.written_off and refund.status is RepaymentStatus.PENDING:
            refund = replace(refund, status=RepaymentStatus.SUCCEEDED, moved_at=sent.succeeded_at)
            order = changes.put_repayment(order, refund)
            if order.status is OrderStatus.PAID:  # it may have left a line with nothing to deliver
                order = changes.put(rescheduled(changes, order))
            what = Phrase("refund {id} had succeeded, unbooked", id=refund.id)
            yield Lag(order.order_id, what, sent.succeeded_at)
        if (sent.failed_at or sent.written_off) and refund.status is not RepaymentStatus.FAILED:
            failed_at = sent.failed_at or changes.now
            failed = replace(refund, status=RepaymentStatus.FAILED, undone_at=failed_at)
            order = changes.put_repayment(order, failed)
            what = Phrase("refund {id} had failed, but still counted", id=refund.id)
            yield Lag(order.order_id, what, failed_at)
