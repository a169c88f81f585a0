"""What one of Toss's payments says about our charge or refund."""

from settlement.adapters.gateways.replies import safe_code
from settlement.adapters.gateways.toss.shapes import Payment
from settlement.application.ports.gateway import Answer, Charge, Outcome, PaymentMethod, Refund

_CANCEL_OUTCOMES = {"DONE": Outcome.APPROVED, "IN_PROGRESS": Outcome.PENDING, "ABORTED": Outcome.DECLINED}


def reason_for(refund: Refund) -> str:
    """A cancel has no field for our id, so we find it again by its reason."""
    return f"refund {refund.refund_id}"


def of_charge(payment: Payment | None, charge: Charge, method: PaymentMethod | None = None) -> Answer:
    if payment is None or payment.status in ("READY", "IN_PROGRESS"):
        return Answer(Outcome.NOT_FOUND)
    # A buyer can open the payment window twice for one orderId, and each time has its own paymentKey.
    confirms = method is not None and not method.customer
    same_key = method is not None and method.token == payment.payment_key
    if payment.status in ("ABORTED", "EXPIRED"):
        if not (same_key or payment.type == "BILLING" or payment.virtual_account):
            return Answer(Outcome.NOT_FOUND)
        return Answer(Outcome.DECLINED, safe_code(payment.failure and payment.failure.code, payment.status))
    if mismatch := _mismatch(payment, charge):
        return mismatch
    if confirms and not same_key:
        return Answer(Outcome.MISMATCH, "Toss has another payment under this attempt's id")
    match payment.status:
        case "WAITING_FOR_DEPOSIT":
            return Answer(Outcome.PENDING, payment.status)
        case "CANCELED" if payment.virtual_account and not payment.approved_at:
            return Answer(Outcome.DECLINED, "the virtual account was closed before any deposit")
        case "DONE" | "PARTIAL_CANCELED" | "CANCELED":
            return Answer(Outcome.APPROVED)
    return Answer(Outcome.UNKNOWN, f"Toss gave the status {safe_code(payment.status, '?')}")


def of_refund(payment: Payment | None, refund: Refund) -> Answer:
    if payment is None:
        return Answer(Outcome.UNKNOWN, "Toss does not know the payment; is the secret key another store's?")
    if mismatch := _mismatch(payment, refund.charge):
        return mismatch
    ours = [cancel for cancel in payment.cancels or () if cancel.cancel_reason == reason_for(refund)]
    if not ours:
        return Answer(Outcome.NOT_FOUND)
    if (amounts := [cancel.cancel_amount for cancel in ours]) != [refund.amount.amount]:
        return Answer(Outcome.MISMATCH, f"Toss cancelled {amounts} for this refund of {refund.amount}")
    status = ours[0].cancel_status or "DONE"
    return Answer(
        _CANCEL_OUTCOMES.get(status, Outcome.UNKNOWN), "" if status == "DONE" else safe_code(status, "?")
    )


def _mismatch(payment: Payment, charge: Charge) -> Answer | None:
    if payment.order_id != charge.attempt_id:
        return Answer(Outcome.MISMATCH, "Toss answered about another orderId")
    if (payment.total_amount, payment.currency) != charge.amount:
        theirs = f"{payment.total_amount:,} {safe_code(payment.currency, '?')}"
        return Answer(Outcome.MISMATCH, f"Toss has {theirs}, and we asked for {charge.amount}")
    return None
