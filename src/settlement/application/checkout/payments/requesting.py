"""Asking for a charge or a refund. Nothing here calls the gateway."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from hashlib import sha256

from settlement.application.checkout.payments.notices import close_unpaid
from settlement.application.checkout.payments.outcomes import Outcomes
from settlement.application.checkout.payments.ports import PaymentDependencies, PaymentsUnitOfWork, U
from settlement.application.messaging.consumer import Consumer
from settlement.application.ports.gateway import Charge, PaymentMethod
from settlement.application.ports.operations import GRACE, Finding
from settlement.domain.checkout.events import APPROVAL_REQUESTED, ORDER_CANCELLED
from settlement.domain.checkout.orders import Order, OrderStatus, no_such_order
from settlement.domain.checkout.payment_returns import plan_return
from settlement.domain.checkout.payments import (
    NO_GATEWAY,
    Action,
    GatewayRefund,
    Payment,
    PaymentStatus,
    RefundRequest,
    mask_account,
)
from settlement.domain.copying import replace
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.events import Event, key_of
from settlement.domain.fields import check_id
from settlement.domain.money import Money
from settlement.domain.payouts.sellers import BankAccount


def request_payment(
    uow: U, deps: PaymentDependencies[U], attempt_id: str, order_id: str, method: PaymentMethod | None
) -> Payment:
    """A repeat returns the attempt as it now stands. The amount is always the order's, and nothing needs no method."""
    check_id("payment_attempt_id", attempt_id)
    if method and deps.gateway is None:
        raise Conflict("no payment gateway is configured", code="no_payment_gateway")
    token, customer = (method.token, method.customer) if method else ("", "")
    digest = sha256(key_of(attempt_id, token, customer).encode()).hexdigest()
    order = uow.orders.lock([order_id]).get(order_id)
    if earlier := uow.payments.read([attempt_id]).get(attempt_id):
        if earlier.order_id != order_id:
            raise Conflict(
                "payment attempt {attempt} is already used for order {order}",
                code="attempt_of_other_order",
                attempt=attempt_id,
                order=earlier.order_id,
            )
        if earlier.method_digest != digest:
            raise Conflict(
                "payment attempt {attempt} was already made with another method",
                code="attempt_method_differs",
                attempt=attempt_id,
            )
        uow.monitor.absorbed("natural_key", 1)
        return earlier
    if order is None:
        raise no_such_order(order_id)
    attempts = uow.payments.of_orders([order_id])
    _check_payable(order, attempts)
    if order.total and not method:
        due = Money(order.total, order.currency)
        raise Invalid("method", "is needed, since order {order} has {due} to charge", order=order_id, due=due)
    if order.total and method and deps.gateway:
        deps.gateway.check(Charge(attempt_id, order_id, Money(order.total, order.currency)), method)
    outcomes = Outcomes(uow)
    payment = Payment(
        order_id=order_id,
        attempt_id=attempt_id,
        amount=order.total,
        tax_free=order.tax_free,
        currency=order.currency,
        gateway=deps.gateway.name if deps.gateway else NO_GATEWAY,
        requested_at=outcomes.now,
        is_last=len(attempts) + 1 >= deps.policy.max_attempts,
        method_digest=digest,
        token=token,
        customer=customer,
    )
    if not uow.payments.add([payment]):
        raise Conflict(
            "payment attempt {attempt} is already used for another order",
            code="attempt_id_taken",
            attempt=attempt_id,
        )
    outcomes.tell("approval.requested", payment)
    if not method:
        outcomes.succeed(payment)
    outcomes.save()
    return outcomes.latest(payment)


def _check_payable(order: Order, attempts: Sequence[Payment]) -> None:
    id = order.order_id
    if order.status is OrderStatus.CANCELLED:
        raise Conflict(
            "order {order} is cancelled ({reason}), and cannot be paid",
            code="order_cancelled",
            order=id,
            reason=order.cancel_reason,
        )
    for attempt in attempts:
        if attempt.unresolved:
            raise Conflict(
                "order {order} has an unresolved payment attempt, {attempt}: wait for it",
                code="attempt_unresolved",
                order=id,
                attempt=attempt.attempt_id,
            )
        if attempt.status is PaymentStatus.APPROVED:
            raise Conflict(
                "order {order} is already paid, by attempt {attempt}",
                code="order_already_paid",
                order=id,
                attempt=attempt.attempt_id,
            )
    if any(attempt.is_last for attempt in attempts):
        raise Conflict(
            "order {order} has had its last payment attempt, and is being cancelled",
            code="no_attempt_left",
            order=id,
        )


def send_refunds(uow: PaymentsUnitOfWork, requests: Sequence[RefundRequest]) -> None:
    """Makes each refund claimable, once."""
    outcomes = Outcomes(uow)
    refunds = [
        GatewayRefund(
            order_id=request.payment.order_id,
            attempt_id=request.payment.attempt_id,
            refund_id=request.refund_id,
            amount=request.amount,
            tax_free=request.tax_free,
            charged=request.payment.amount,
            currency=request.payment.currency,
            gateway=request.payment.gateway,
            reference=request.payment.reference,
            unwanted=request.unwanted,
            account=(account := request.account if request.payment.by_deposit else None),
            masked_account=mask_account(account) if account else None,
            requested_at=outcomes.now,
            due_at=outcomes.now,
        )
        for request in requests
    ]
    added = uow.payment_refunds.add(refunds)
    for request, refund in zip(requests, refunds, strict=True):
        outcomes.tell("requested", refund)
        if refund.key in added and request.payment.by_deposit and refund.amount and not refund.account:
            outcomes.await_account(refund)
        elif refund.key in added and not refund.charged:  # no gateway has a part in it
            outcomes.succeed(refund)
    outcomes.save()


def return_payments(uow: PaymentsUnitOfWork, unwanted: Sequence[tuple[Order, Payment]]) -> None:
    """The orders are locked. Their refunds are locked here, so that none is sent while it is being ended."""
    outcomes, requests = Outcomes(uow), []
    keys = [r.key for r in uow.payment_refunds.of_orders({order.order_id for order, _ in unwanted})]
    refunds = defaultdict(list)
    for refund in uow.payment_refunds.lock(keys).values():
        refunds[refund.order_id].append(refund)
    for order, payment in unwanted:
        plan = plan_return(order, payment, refunds[order.order_id])
        for refund in plan.excessive:
            outcomes.end_return(refund)
        if plan.request:
            requests.append(plan.request)
    outcomes.save()
    if requests:
        send_refunds(uow, requests)


def give_refund_account(
    uow: PaymentsUnitOfWork, order_id: str, account: BankAccount, actor: str, refund_id: str | None = None
) -> None:
    """Sends on the order's refunds that wait for an account, or only the one named. It may be repeated."""
    keys = [r.key for r in uow.payment_refunds.of_orders([order_id]) if refund_id in (None, r.refund_id)]
    refunds, shown = uow.payment_refunds.lock(keys).values(), mask_account(account)
    waiting = [refund for refund in refunds if refund.needs_account]
    if not waiting:
        taken = sorted({refund.masked_account for refund in refunds if refund.masked_account})
        if shown in taken or (refund_id and not taken):  # a repeat, or a card's refund, which needs none
            return
        if taken:
            raise Conflict(
                "order {order} has no refund that waits for an account: it was given {accounts}",
                code="refund_account_given",
                order=order_id,
                accounts=", ".join(taken),
            )
        raise Conflict(
            "order {order} has no refund that waits for an account", code="no_account_needed", order=order_id
        )
    outcomes = Outcomes(uow)
    for refund in waiting:
        ready = replace(
            refund,
            account=account,
            masked_account=shown,
            needs_account=False,
            needs_person=False,
            failure=None,
            expected_by=outcomes.now,
            action=Action.SEND,
            due_at=outcomes.now,
            first_sent_at=None,  # its key is a new one
            retry_count=0,
            fencing_token=refund.fencing_token + 1,
            version=refund.version + 1,
        )
        outcomes.tell("account_given", outcomes.put(ready), shown, str(refund.spent_keys))
    outcomes.save()
    details = {"refund_ids": [refund.refund_id for refund in waiting], "account": shown}
    uow.audit.write(actor, "refund.account_given", key_of("order", order_id), "", details)


def make_claimable(uow: PaymentsUnitOfWork, attempt_ids: Collection[str]) -> list[Payment]:
    now = uow.clock.now()
    waiting = [replace(p, due_at=now) for p in uow.payments.lock(attempt_ids).values() if _unannounced(p)]
    if waiting:
        uow.payments.save(waiting)
    return waiting


def repair_payments(uow: PaymentsUnitOfWork, order_ids: Sequence[str]) -> tuple[list[Finding], int]:
    lost = make_claimable(uow, [p.attempt_id for p in uow.payments.of_orders(order_ids) if _unannounced(p)])
    detail = Phrase("it was never taken up")
    findings = [
        Finding("payment_stalled", p.order_id, f"payment {p.attempt_id}", detail, repaired=True)
        for p in lost
        if p.requested_at < uow.clock.now() - GRACE
    ]
    return findings, len(lost) - len(findings)


def _unannounced(payment: Payment) -> bool:
    return payment.status is PaymentStatus.PENDING and payment.due_at is None


def _follow_orders(uow: PaymentsUnitOfWork, events: Sequence[Event]) -> None:
    make_claimable(uow, {e.data.payment_attempt_id for e in events if e.type == APPROVAL_REQUESTED})
    if cancelled := {event.aggregate_id for event in events if event.type == ORDER_CANCELLED}:
        close_unpaid(uow, cancelled)


PAYMENTS = Consumer("payments", (APPROVAL_REQUESTED, ORDER_CANCELLED), _follow_orders)
