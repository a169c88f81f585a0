"""The steps of an order. Each takes the locked order as it stands, and returns it as it then is."""

from collections.abc import Collection, Mapping
from datetime import datetime

from settlement.application.checkout.orders.changes import OrderChanges
from settlement.domain.checkout.buyer_money import (
    all_that_is_left,
    cash_left,
    completed,
    prepaid_left,
    refund_shares,
    refunds_of,
    sale_of,
    taken_by,
)
from settlement.domain.checkout.events import ORDER_CANCELLED, ORDER_PAID, LinesNews, OrderNews
from settlement.domain.checkout.orders import (
    Bearer,
    Order,
    OrderStatus,
    RefundTerms,
    Repayment,
    RepaymentKind,
    RepaymentStatus,
)
from settlement.domain.checkout.payments import SANDBOX, Payment, RefundRequest
from settlement.domain.copying import replace
from settlement.domain.payouts.sellers import BankAccount
from settlement.domain.settling.sales import Origin

CANCELLATION_REFUND = "cancellation:1"


def pay(changes: OrderChanges, order: Order, payment: Payment) -> Order:
    changes.tell(ORDER_PAID, order, OrderNews(order.order_id, order.total, order.currency))
    paid_at = payment.approved_at or changes.now
    paid = replace(
        order,
        status=OrderStatus.PAID,
        paid_at=paid_at,
        payment_attempt_id=payment.attempt_id,
        payment_method=payment.method,
        origin=Origin.SANDBOX if payment.gateway == SANDBOX else Origin.CHECKOUT,
        due_at=paid_at + changes.policy.complete_after,
    )
    paid = rescheduled(changes, paid)
    return changes.book(paid, "prepaid_payment", "", paid_at) if order.prepaid else changes.put(paid)


def undo_payment(changes: OrderChanges, order: Order, reason: str) -> Order:
    """The money never came, so nothing was sold. What has been refunded of it is written off."""
    changes.void([sale for line in order.lines if (sale := sale_of(order, line))])
    lines = tuple(replace(line, completed_at=None, sold=0, sold_prepaid=0) for line in order.lines)
    unpaid = replace(order, lines=lines, paid_at=None, payment_attempt_id=None, payment_method=None)
    order = changes.book(unpaid, "payment_reversal", "", changes.now)
    return order if order.status is OrderStatus.CANCELLED else cancel(changes, order, reason)


def cancel(changes: OrderChanges, order: Order, reason: str, account: BankAccount | None = None) -> Order:
    changes.tell(ORDER_CANCELLED, order, OrderNews(order.order_id, order.total, order.currency, reason))
    if cash_left(order) or prepaid_left(order):
        left, terms = all_that_is_left(order)
        order = start_refund(changes, order, CANCELLATION_REFUND, left, Bearer.SELLER, reason, account, terms)
    return changes.put(
        replace(
            order, status=OrderStatus.CANCELLED, cancelled_at=changes.now, cancel_reason=reason, due_at=None
        )
    )


def start_refund(
    changes: OrderChanges,
    order: Order,
    refund_id: str,
    amounts: Mapping[str, int],
    borne_by: Bearer,
    reason: str,
    account: BankAccount | None,
    terms: Mapping[str, RefundTerms],
) -> Order:
    shares = refund_shares(order, amounts, borne_by, terms, changes.policy.refund_rule)
    payment = next(p for p in changes.payments[order.order_id] if p.attempt_id == order.payment_attempt_id)
    refund = Repayment(
        kind=RepaymentKind.REFUND,
        id=refund_id,
        attempt_id=payment.attempt_id,
        status=RepaymentStatus.PENDING,
        borne_by=borne_by,
        cash=sum(share.cash for share in shares),
        shares=shares,
        reason=reason,
        requested_at=changes.now,
    )
    tax_free = sum(share.tax_free for share in shares)
    changes.refund_requests.append(RefundRequest(payment, refund_id, refund.cash, tax_free, account=account))
    return changes.put_repayment(order, refund)


def confirm(changes: OrderChanges, order: Order, line_ids: Collection[str]) -> Order:
    lines = tuple(replace(line, confirmed=True) if line.line_id in line_ids else line for line in order.lines)
    return complete_confirmed(changes, changes.put(rescheduled(changes, replace(order, lines=lines))))


def rescheduled(changes: OrderChanges, order: Order) -> Order:
    """Due when the first of its open lines is."""
    due = completion_times(changes, order).values()
    return replace(order, due_at=min(due, default=None))


def completion_times(changes: OrderChanges, order: Order) -> dict[str, datetime]:
    """When each open line of a paid order completes by itself. One that awaits delivery has no time yet."""
    times, taken = {}, taken_by(r for r in order.repayments if r.stands)
    for line in order.lines:
        nothing_to_deliver = line.amount and taken[line.line_id].unsold == line.amount
        if not line.wait_for_delivery:
            due = order.due_at  # as fixed at payment, whatever the setting has become
        elif start := line.delivered_at or (order.paid_at if nothing_to_deliver else None):
            due = start + changes.policy.complete_after
        else:
            continue
        if due and not line.confirmed:
            times[line.line_id] = due
    return times


def complete_confirmed(changes: OrderChanges, order: Order) -> Order:
    """Record what is left of each confirmed line that no refund is pending on."""
    waiting = [line for line in order.lines if line.confirmed and not line.completed_at]
    if not waiting or order.status is not OrderStatus.PAID:
        return order
    pending = {s.line_id for r in order.repayments if r.status is RepaymentStatus.PENDING for s in r.shares}
    done = completed(order, [line for line in waiting if line.line_id not in pending], changes.now)
    if not done:
        return order
    lines, first = tuple(done.get(line.line_id, line) for line in order.lines), next(iter(done))
    status = OrderStatus.COMPLETED if all(line.completed_at for line in lines) else OrderStatus.PAID
    order = changes.book(replace(order, lines=lines, status=status), "completion", first, changes.now)
    changes.record([sale for line in done.values() if (sale := sale_of(order, line))])
    changes.record([refund for r in order.repayments if r.stands for refund in refunds_of(order, done, r)])
    changes.tell("order.lines.completed", order, LinesNews(order.order_id, tuple(done)), first)
    return order
