"""Taking a lease on what is due, and making the call that it is due for."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from settlement.application.checkout.payments.outcomes import Outcomes
from settlement.application.checkout.payments.ports import PaymentPolicy, PaymentsUnitOfWork
from settlement.application.ports.gateway import (
    Answer,
    Charge,
    Dispute,
    Gateway,
    GatewayOutcome,
    PaymentMethod,
    RefundCall,
)
from settlement.domain.checkout.orders import OrderStatus
from settlement.domain.checkout.payments import (
    Action,
    GatewayOperation,
    GatewayRefund,
    Payment,
    PaymentStatus,
)
from settlement.domain.copying import replace
from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.secrecy import is_locked

LEASE_MARGIN = timedelta(seconds=5)
# A first call is due at once, but by the clock of the process that asked for it.
CLOCK_LEEWAY = timedelta(seconds=2)
# After its lease. Far less than the time for which an attempt that was declared failed is still watched.
LATEST_SEND = timedelta(hours=1)


class Call(NamedTuple):
    action: Action
    operation: GatewayOperation  # as claimed


class GatewayReply(NamedTuple):
    call: Call
    answer: Answer
    disputes: Sequence[Dispute] | None = None


def claim(
    uow: PaymentsUnitOfWork, policy: PaymentPolicy, gateway: Gateway, recovering: bool, limit: int
) -> tuple[list[Call], int]:
    """The calls to make once this is committed, and a count of all that was taken up.

    A send is counted before it is made, and what follows it is always a look-up.
    """
    outcomes = Outcomes(uow)
    now = outcomes.now
    seconds = policy.lease_seconds
    lease = timedelta(seconds=seconds) if seconds else gateway.longest_call + LEASE_MARGIN
    due_by = now if recovering else now + CLOCK_LEEWAY
    # Refunds are few, and go first so that a rush of payments cannot starve them.
    due: list[GatewayOperation] = [*uow.payment_refunds.lock_due(gateway.name, recovering, due_by, limit)]
    due += uow.payments.lock_due(gateway.name, recovering, due_by, limit - len(due))
    paying = {e.order_id for e in due if isinstance(e, Payment) and e.unresolved}
    orders = uow.orders.read(paying) if paying else {}
    cancelled = {id for id, order in orders.items() if order.status is OrderStatus.CANCELLED}
    calls = []
    for operation in due:
        if isinstance(operation, GatewayRefund) and operation.account and is_locked(operation.account.number):
            outcomes.put(replace(operation, due_at=now + lease))  # for a process that has the key
            continue
        called_off = isinstance(operation, Payment) and operation.order_id in cancelled
        if operation.unresolved and not operation.sends:
            if called_off:
                outcomes.fail(operation, Phrase("the order was cancelled before the charge was sent"))
                continue
            if not operation.amount:  # discounts cover all of it
                outcomes.succeed(operation)
                continue
        if operation.action is Action.PREPARE and not gateway.prepares_remotely:
            operation = _prepared(operation, gateway, now)
        action = operation.action
        if action is Action.SEND and (called_off or not may_send(operation, gateway, now)):
            action = Action.LOOK_UP
        sending = action is Action.SEND
        claimed = replace(
            operation,
            status=PaymentStatus.PROCESSING if operation.unresolved else operation.status,
            action=Action.LOOK_UP if sending else action,
            due_at=now + lease,
            recovering=True,
            fencing_token=operation.fencing_token + 1,
            sends=operation.sends + sending,
            first_sent_at=operation.first_sent_at or (now if sending else None),
        )
        if sending:
            outcomes.tell("sent", claimed, None, str(claimed.sends))
        if _is_given_up(operation, called_off, now):
            action = Action.CANCEL
        calls.append(Call(action, outcomes.put(claimed)))
    outcomes.save()
    return calls, len(due)


def _prepared(payment: GatewayOperation, gateway: Gateway, now: datetime) -> GatewayOperation:
    """One that is declined, or raises, stays as it is. It then fails alone, as a call like any other."""
    with suppress(Exception):
        answer = make_call(gateway, Call(Action.PREPARE, payment), now).answer
        if answer.outcome is GatewayOutcome.PREPARED:
            return replace(payment, reference=answer.reference, action=Action.SEND)
    return payment


def may_send(operation: GatewayOperation, gateway: Gateway, now: datetime) -> bool:
    """A second send is safe only if it ends while the gateway still knows the first one's key."""
    if operation.resend_barred:
        return False
    first, window = operation.first_sent_at, gateway.resend_window
    return first is None or (bool(window) and now + gateway.longest_call < first + window)


def _is_given_up(it: GatewayOperation, called_off: bool, now: datetime) -> bool:
    """The gateway still waits for the buyer, and we no longer do."""
    waits = isinstance(it, Payment) and it.open_to_buyer
    return waits and (called_off or not it.unresolved or now >= (it.expected_by or now))


def _too_late(claimed: GatewayOperation, gateway: Gateway, now: datetime) -> bool:
    """Even for a first send: while its worker was paused, another may have sent, or a person given up."""
    lease_end = claimed.due_at or now
    key_may_be_gone = bool(gateway.resend_window) and not may_send(claimed, gateway, now)
    return key_may_be_gone or now > lease_end + LATEST_SEND


def make_call(gateway: Gateway, call: Call, now: datetime) -> GatewayReply:
    action, it = call
    if action is Action.SEND and _too_late(it, gateway, now):
        return GatewayReply(
            call, Answer(GatewayOutcome.UNKNOWN, Phrase("the worker was paused until sending was unsafe"))
        )
    money = Money(it.amount, it.currency)
    if isinstance(it, GatewayRefund):
        charge = Charge(it.attempt_id, it.order_id, Money(it.charged, it.currency), it.reference)
        ask = gateway.refund if action is Action.SEND else gateway.find_refund
        return GatewayReply(
            call, ask(RefundCall(it.refund_id, charge, money, it.tax_free, it.account, it.spent_keys))
        )
    charge = Charge(it.attempt_id, it.order_id, money, it.reference, it.tax_free)
    if action is Action.FIND_DISPUTES:
        return GatewayReply(call, Answer(GatewayOutcome.UNKNOWN), gateway.find_disputes(charge))
    if action is Action.CANCEL:
        return GatewayReply(call, gateway.cancel(charge))
    if isinstance(it, Payment) and action is not Action.LOOK_UP:
        send = gateway.prepare if action is Action.PREPARE else gateway.charge
        return GatewayReply(call, send(charge, PaymentMethod(it.token, it.customer)))
    return GatewayReply(call, gateway.find_charge(charge))
