"""What a person decides, having looked at the gateway's own records. Each may be repeated.

A decision covers what its maker saw: the `version` that they name, or else one with no outcome yet.
"""

from dataclasses import replace

from settlement.application.checkout.payments.outcomes import Outcomes
from settlement.application.checkout.payments.ports import PaymentDependencies, PaymentsUnitOfWork, U
from settlement.domain.checkout.orders import RepaymentKind, no_such_repayment
from settlement.domain.checkout.payments import (
    Action,
    GatewayOperation,
    Payment,
    PaymentStatus,
    no_such_payment,
)
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.events import key_of
from settlement.domain.fields import check_amount, check_reason

_OUTCOMES = {
    PaymentStatus.APPROVED: Phrase("approved"),
    PaymentStatus.SUCCEEDED: Phrase("succeeded"),
    PaymentStatus.FAILED: Phrase("failed"),
}


def resolve_payment(
    uow: PaymentsUnitOfWork,
    attempt_id: str,
    charged: bool,
    actor: str,
    reason: str,
    version: int | None = None,
) -> None:
    """If an attempt declared failed proves charged after all, it is refunded."""
    check_reason(reason)
    payment = uow.payments.lock([attempt_id]).get(attempt_id)
    if payment is None:
        raise no_such_payment(attempt_id)
    agrees = charged == bool(payment.approved_at) and not payment.unresolved
    _check_seen(payment, Phrase("payment attempt {id}", id=attempt_id), agrees, version)
    if agrees:
        _confirm(uow, payment, actor, reason)
        return
    if payment.approved_at:
        raise Conflict(
            "payment attempt {id} was charged: refund it instead", code="attempt_charged", id=attempt_id
        )
    _resolve(uow, payment, charged, actor, reason, "payment.resolved", {"payment_attempt_id": attempt_id})


def resolve_other_amount(
    uow: PaymentsUnitOfWork, attempt_id: str, held: int, actor: str, reason: str, version: int | None = None
) -> None:
    """The gateway took another amount than was asked. That pays no order, so the attempt fails and it goes back."""
    check_reason(reason)
    check_amount("amount", held)
    payment = uow.payments.lock([attempt_id]).get(attempt_id)
    if payment is None:
        raise no_such_payment(attempt_id)
    if payment.approved_at and payment.failed_by and payment.amount == held:
        return
    _check_seen(payment, Phrase("payment attempt {id}", id=attempt_id), False, version)
    if not payment.may_hold_another_amount:
        raise Conflict(
            "the gateway has not said that it has other figures for payment attempt {id}",
            code="no_other_amount",
            id=attempt_id,
        )
    if held == payment.amount:
        raise Invalid("amount", "is the amount that was asked, so record the attempt as charged")
    outcomes = Outcomes(uow)
    failed = outcomes.fail(payment, Phrase("the gateway took another amount"), actor)
    taken = replace(failed, amount=held, tax_free=payment.tax_free * held // payment.amount, mismatched=False)
    outcomes.put(replace(outcomes.succeed(taken), decided_by=actor, decision_reason=reason))
    outcomes.save()
    details = {"payment_attempt_id": attempt_id, "asked": payment.amount, "held": held}
    uow.audit.write(actor, "payment.resolved", key_of("order", payment.order_id), reason, details)


def resolve_refund(
    uow: PaymentsUnitOfWork,
    order_id: str,
    refund_id: str,
    refunded: bool,
    actor: str,
    reason: str,
    version: int | None = None,
) -> None:
    """One that had succeeded can be declared failed, and is then undone in the books."""
    check_reason(reason)
    key = key_of(order_id, refund_id)
    refund = uow.payment_refunds.lock([key]).get(key)
    if refund is None:
        raise no_such_repayment(order_id, RepaymentKind.REFUND, refund_id)
    agrees = refund.status is (PaymentStatus.SUCCEEDED if refunded else PaymentStatus.FAILED)
    if agrees and refund.unwanted and not refunded:
        return  # the buyer is still charged, so it stays on the list
    _check_seen(refund, Phrase("refund {id}", id=refund_id), agrees, version)
    if agrees:
        _confirm(uow, refund, actor, reason)
        return
    if refund.status is PaymentStatus.FAILED:
        raise Conflict("refund {id} has failed: make a new one", code="refund_has_failed", id=refund_id)
    _resolve(uow, refund, refunded, actor, reason, "refund.resolved", {"refund_id": refund_id})


def refund_again(uow: U, deps: PaymentDependencies[U], attempt_id: str, actor: str, reason: str) -> None:
    """For a payment that its order did not take, and whose refund has failed. What is left of it is returned."""
    check_reason(reason)
    payment = uow.payments.read([attempt_id]).get(attempt_id)
    if payment is None:
        raise no_such_payment(attempt_id)
    uow.orders.hold([payment.order_id])
    keys = [r.key for r in uow.payment_refunds.of_orders([payment.order_id]) if r.attempt_id == attempt_id]
    tried = [refund for refund in uow.payment_refunds.lock(keys).values() if refund.returns_payment]
    if not tried:
        raise Conflict(
            "payment attempt {id} is not being returned: refund its order instead",
            code="payment_not_being_returned",
            id=attempt_id,
        )
    if failed := [
        refund for refund in tried if refund.status is PaymentStatus.FAILED and refund.needs_person
    ]:
        uow.payment_refunds.save([replace(refund, needs_person=False) for refund in failed])
        deps.orders.catch_up(uow, [payment.order_id])
        details = {"payment_attempt_id": attempt_id}
        uow.audit.write(actor, "payment.refunded_again", key_of("order", payment.order_id), reason, details)


def _check_seen(operation: GatewayOperation, name: str, agrees: bool, version: int | None) -> None:
    if version == operation.version or (version is None and (operation.unresolved or agrees)):
        return
    if agrees and not operation.needs_person:  # it would change nothing
        return
    if operation.unresolved:
        raise Conflict(
            "{name} has changed, and is now at version {version}: look at it again",
            code="outcome_changed",
            name=name,
            version=operation.version,
        )
    status = (
        PaymentStatus.APPROVED
        if isinstance(operation, Payment) and operation.approved_at
        else operation.status
    )
    who = Phrase("on the gateway's word")
    if not operation.version:  # from before decisions were kept with it
        who = Phrase("(see the audit log)")
    elif operation.decided_by:
        who = Phrase("by {person} ({reason})", person=operation.decided_by, reason=operation.decision_reason)
    raise Conflict(
        "{name} is already recorded as {status} {who}: that is version {version}",
        code="outcome_already_recorded",
        name=name,
        status=_OUTCOMES.get(status, status.lower()),
        who=who,
        version=operation.version,
    )


def _confirm(uow: PaymentsUnitOfWork, operation: GatewayOperation, actor: str, reason: str) -> None:
    """The outcome stands, although the gateway has since cast doubt on it."""
    if operation.needs_person:
        outcomes = Outcomes(uow)
        confirmed = replace(operation, needs_person=False, version=operation.version + 1)
        outcomes.put(replace(confirmed, decided_by=actor, decision_reason=reason))
        outcomes.save()
        details = {"subject": operation.key, "status": operation.status}
        uow.audit.write(actor, "outcome.confirmed", key_of("order", operation.order_id), reason, details)


def _resolve(
    uow: PaymentsUnitOfWork,
    operation: GatewayOperation,
    moved: bool,
    actor: str,
    reason: str,
    action: str,
    ids: dict[str, str],
) -> None:
    if moved and not operation.sends:
        raise Conflict(
            "it was never sent to the gateway, so no money can have moved", code="never_sent_to_gateway"
        )
    outcomes = Outcomes(uow)
    resolved = (
        outcomes.succeed(operation)
        if moved
        else outcomes.fail(operation, Phrase("an operator's decision"), actor)
    )
    if (
        isinstance(resolved, Payment)
        and moved
        and not (resolved.method or resolved.mismatched or resolved.disputed)
    ):
        # How it was paid is still unknown, and a deposit has to be watched.
        resolved = replace(resolved, action=Action.LOOK_UP, due_at=outcomes.now)
    outcomes.put(replace(resolved, decided_by=actor, decision_reason=reason))
    outcomes.save()
    details = {**ids, "was": operation.status, "now": resolved.status, "money_moved": moved}
    uow.audit.write(actor, action, key_of("order", operation.order_id), reason, details)
