"""Asking for a charge or a refund. Nothing here calls the gateway."""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

from settlement.application.checkout.payments.notices import close_unpaid
from settlement.application.checkout.payments.outcomes import Outcomes
from settlement.application.checkout.payments.ports import PaymentDependencies, PaymentsUnitOfWork, U
from settlement.application.checkout.views import PaymentRequest
from settlement.application.messaging.consumer import Consumer
from settlement.application.ports.gateway import Charge
from settlement.domain.checkout.events import ORDER_CANCELLED
from settlement.domain.checkout.orders import Order, OrderStatus, no_such_order
from settlement.domain.checkout.payment_returns import plan_return
from settlement.domain.checkout.payments import (
    NO_GATEWAY,
    Action,
    GatewayRefund,
    Payment,
    PaymentStatus,
    RefundRequest,
    by_order,
    mask_account,
)
from settlement.domain.copying import replace
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.events import Event, key_of
from settlement.domain.fields import check_id
from settlement.domain.money import Money
from settlement.domain.payouts.sellers import BankAccount


def request_payments(uow: U, deps: PaymentDependencies[U], asked: Sequence[PaymentRequest]) -> list[Payment]:
    """A repeat returns the attempt as it now stands. The amount is always the order's, and nothing needs no method."""
    for request in asked:
        check_id("payment_attempt_id", request.attempt_id)
        if request.method() and deps.gateway is None:
            raise Conflict("no payment gateway is configured", code="no_payment_gateway")
    orders = uow.orders.lock({request.order_id for request in asked})
    known = uow.payments.read({request.attempt_id for request in asked})
    attempts = by_order(uow.payments.of_orders(orders))
    outcomes, new = Outcomes(uow), []
    for request in asked:
        if earlier := known.get(request.attempt_id):
            _check_repeat(request, earlier)
        elif order := orders.get(request.order_id):
            _check_payable(order, attempts[order.order_id])
            payment = _new_attempt(deps, request, order, len(attempts[order.order_id]), outcomes.now)
            known[payment.attempt_id] = payment
            attempts[order.order_id].append(payment)
            new.append(payment)
            outcomes.tell("approval.requested", payment)
            if request.token is None:
                outcomes.succeed(payment)
        else:
            raise no_such_order(request.order_id)
    if new and (taken := {payment.attempt_id for payment in new} - uow.payments.add(new)):
        raise Conflict(
            "payment attempt {attempt} is already used for another order",
            code="attempt_id_taken",
            attempt=min(taken),
        )
    uow.monitor.absorbed("natural_key", len(asked) - len(new))
    outcomes.save()
    return [outcomes.latest(known[request.attempt_id]) for request in asked]


def _method_digest(request: PaymentRequest) -> str:
    return sha256(key_of(request.attempt_id, request.token or "", request.customer).encode()).hexdigest()


def _check_repeat(request: PaymentRequest, earlier: Payment) -> None:
    if earlier.order_id != request.order_id:
        raise Conflict(
            "payment attempt {attempt} is already used for order {order}",
            code="attempt_of_other_order",
            attempt=request.attempt_id,
            order=earlier.order_id,
        )
    if earlier.method_digest != _method_digest(request):
        raise Conflict(
            "payment attempt {attempt} was already made with another method",
            code="attempt_method_differs",
            attempt=request.attempt_id,
        )


def _new_attempt(
    deps: PaymentDependencies[U], request: PaymentRequest, order: Order, attempts_made: int, now: datetime
) -> Payment:
    due, id = Money(order.total, order.currency), order.order_id
    if order.total and request.token is None:
        raise Invalid("method", "is needed, since order {order} has {due} to charge", order=id, due=due)
    if order.total and deps.gateway and (method := request.method()):
        deps.gateway.check(Charge(request.attempt_id, id, due), method)
    return Payment(
        order_id=id,
        attempt_id=request.attempt_id,
        amount=order.total,
        tax_free=order.tax_free,
        currency=order.currency,
        gateway=deps.gateway.name if deps.gateway else NO_GATEWAY,
        requested_at=now,
        due_at=now,
        is_last=attempts_made + 1 >= deps.policy.max_attempts,
        method_digest=_method_digest(request),
        token=request.token or "",
        customer=request.customer,
    )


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
    refunds = by_order(uow.payment_refunds.lock(keys).values())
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


def _follow_orders(uow: PaymentsUnitOfWork, events: Sequence[Event]) -> None:
    close_unpaid(uow, {event.aggregate_id for event in events if event.type == ORDER_CANCELLED})


PAYMENTS = Consumer("payments", (ORDER_CANCELLED,), _follow_orders)
