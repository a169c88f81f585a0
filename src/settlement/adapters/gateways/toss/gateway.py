"""Toss Payments. Its orderId is our attempt id.

A charge's reference is that id and, from the payment window or widget, a slash and the paymentKey.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta

from pydantic import ValidationError

from settlement.adapters.gateways.replies import CONNECT_SECONDS, FOUND, NoAnswer, as_reply
from settlement.adapters.gateways.toss import answers, codes
from settlement.adapters.gateways.toss.api import PAYMENT, Rejected, TossApi, path_of
from settlement.adapters.gateways.toss.codes import ErrorClass
from settlement.adapters.gateways.toss.shapes import CLOSING_REASON, ORDER_ID, TossPayment, Webhook
from settlement.application.ports.gateway import (
    Answer,
    Charge,
    Dispute,
    GatewayOutcome,
    Notice,
    PaymentMethod,
    RefundCall,
    Topic,
    idempotency_key,
)
from settlement.domain.errors import Invalid

MAX_ORDER_NAME_LENGTH = 100
# What an error means once a look-up has found nothing. Toss answers every resend with the same error.
_CHARGE_OUTCOMES = dict.fromkeys(ErrorClass, GatewayOutcome.DECLINED) | {
    ErrorClass.IN_DOUBT: GatewayOutcome.STORED_ERROR
}
_REFUND_OUTCOMES = _CHARGE_OUTCOMES | {
    ErrorClass.NOT_NOW: GatewayOutcome.KEY_SPENT,
    ErrorClass.BAD_ACCOUNT: GatewayOutcome.NEEDS_ACCOUNT,
}


class TossGateway:
    name = "toss"
    prepares_remotely = False
    resend_window = timedelta(days=14)  # Toss keeps a key for 15

    def __init__(self, api: TossApi, store_api: TossApi) -> None:
        """`api` has the key of the payment window or widget. Calls without a paymentKey need the store's own."""
        self._api = api
        self._store_api = store_api
        # A refund is the longest: a look-up, the cancel, and after an error another look-up.
        self.longest_call = timedelta(seconds=api.timeout + 2 * api.look_up_seconds + 3 * CONNECT_SECONDS)

    def check(self, charge: Charge, method: PaymentMethod) -> None:
        if not re.fullmatch(ORDER_ID, charge.attempt_id):
            raise Invalid("payment_attempt_id", "is Toss's orderId, so it must be 6 to 64 of A-Z a-z 0-9 - _")
        if charge.amount.currency != "KRW":
            raise Invalid(
                "currency",
                "Toss Payments is used for KRW only, not {currency}",
                currency=charge.amount.currency,
            )
        if not method.token.strip("."):  # in a URL, dots alone would name another path
            raise Invalid("method.token", "must be a paymentKey or a billingKey")

    def prepare(self, charge: Charge, method: PaymentMethod) -> Answer:
        try:
            self.check(charge, method)
        except Invalid as refusal:
            return Answer(GatewayOutcome.DECLINED, str(refusal))
        return Answer(GatewayOutcome.PREPARED, reference=_reference(charge, method))

    def charge(self, charge: Charge, method: PaymentMethod) -> Answer:
        charge = charge._replace(reference=_reference(charge, method))
        body: dict[str, object] = {"orderId": charge.attempt_id, "amount": charge.amount.amount}
        if method.customer:
            path = path_of("billing", method.token)
            body |= {"customerKey": method.customer, "orderName": charge.order_id[:MAX_ORDER_NAME_LENGTH]}
            body["taxFreeAmount"] = charge.tax_free
        else:  # the payment window has fixed the tax-free part
            path, body["paymentKey"] = path_of("payments", "confirm"), method.token
        try:
            payment = self._api_of(charge).post(
                PAYMENT, path, idempotency_key(charge.attempt_id, "charge"), **body
            )
        except Rejected as error:
            if error.error_class is ErrorClass.BUSY:
                return error.answer
            found = self.find_charge(charge)
            if found.outcome is GatewayOutcome.NOT_FOUND:
                if error.code == codes.ORDER_ID_TAKEN and _payment_key(charge):
                    return Answer(GatewayOutcome.MISMATCH, "Toss has another payment under this attempt's id")
                if error.outage:  # which may not be stored, and a resend cannot charge twice
                    return error.answer
            return _after_error(error, found, _CHARGE_OUTCOMES)
        except NoAnswer as error:
            return error.answer
        return as_reply(answers.of_charge(payment, charge, _payment_key(charge)))

    def find_charge(self, charge: Charge) -> Answer:
        try:
            return _state(self._payment_of(charge), charge)
        except NoAnswer as error:
            return error.answer

    def cancel(self, charge: Charge) -> Answer:
        try:
            payment = self._payment_of(charge)
            before = _state(payment, charge)
            if payment is None or before.outcome is not GatewayOutcome.PENDING:
                return before
            # If the deposit comes first, this fails for want of a refund account. It has no key, under
            # which a passing error would be stored.
            path = path_of("payments", payment.payment_key, "cancel")
            return _state(self._api_of(charge).post(PAYMENT, path, None, cancelReason=CLOSING_REASON), charge)
        except Rejected as error:
            return self._after_refusal_to_close(charge, error)
        except NoAnswer as error:
            return error.answer

    def refund(self, refund: RefundCall) -> Answer:
        try:
            # This stops a second cancel after a change of secret key, which makes Toss forget every
            # idempotency key.
            payment = self._payment_of(refund.charge)
        except NoAnswer as error:
            return error.answer
        before = answers.of_refund(payment, refund)
        if payment is None or before.outcome is not GatewayOutcome.NOT_FOUND:
            return before
        body: dict[str, object] = {
            "cancelReason": answers.reason_for(refund),
            "cancelAmount": refund.amount.amount,
            "taxFreeAmount": _tax_free_part(refund, payment),
        }
        if payment.virtual_account:
            if refund.account is None:
                return Answer(
                    GatewayOutcome.NEEDS_ACCOUNT, "a deposit can be refunded only to the buyer's bank account"
                )
            bank, number, holder = refund.account
            body["refundReceiveAccount"] = {"bank": bank, "accountNumber": number, "holderName": holder}
        path = path_of("payments", payment.payment_key, "cancel")
        try:
            payment = self._api_of(refund.charge).post(PAYMENT, path, refund.idempotency_key, **body)
        except Rejected as error:
            if error.error_class is ErrorClass.BUSY:
                return error.answer
            return _after_error(error, self.find_refund(refund), _REFUND_OUTCOMES)
        except NoAnswer as error:
            return error.answer
        return as_reply(answers.of_refund(payment, refund))

    def find_refund(self, refund: RefundCall) -> Answer:
        try:
            return answers.of_refund(self._payment_of(refund.charge), refund)
        except NoAnswer as error:
            return error.answer

    def find_disputes(self, charge: Charge) -> Sequence[Dispute]:
        """Toss's API does not report chargebacks."""
        return []

    def notices(self, body: bytes, headers: Mapping[str, str]) -> Sequence[Notice]:
        """Toss signs no payment event, so all that we take from one is where to look."""
        try:
            event = Webhook.model_validate_json(body)
        except ValidationError:
            raise Invalid("body", "is not a webhook of Toss Payments") from None
        subject = event.data or event
        if not (event.event_type or subject.order_id):
            raise Invalid("body", "has neither an eventType nor an orderId")
        if not (subject.order_id and re.fullmatch(ORDER_ID, subject.order_id)):
            return []
        cancels = "CANCEL" in f"{event.event_type} {subject.status}"
        return [Notice(topic, subject.order_id) for topic in [Topic.CHARGE] + [Topic.REFUND] * cancels]

    def _after_refusal_to_close(self, charge: Charge, error: Rejected) -> Answer:
        try:
            payment = self._payment_of(charge)
        except NoAnswer:
            return error.answer
        state = _state(payment, charge)
        expired = payment and payment.virtual_account and payment.virtual_account.expired
        if state.outcome is GatewayOutcome.PENDING and expired and error.error_class is ErrorClass.DECLINE:
            return Answer(GatewayOutcome.DECLINED, "the virtual account expired without a deposit")
        return state

    def _api_of(self, charge: Charge) -> TossApi:
        return self._api if _payment_key(charge) else self._store_api

    def _payment_of(self, charge: Charge) -> TossPayment | None:
        key = _payment_key(charge)
        return self._api.payment(key) if key else self._store_api.payment("orders", charge.attempt_id)


def _reference(charge: Charge, method: PaymentMethod) -> str:
    """The paymentKey comes through a browser, so alone it might be the reference of another's charge."""
    return charge.attempt_id if method.customer else f"{charge.attempt_id}/{method.token}"


def _payment_key(charge: Charge) -> str:
    return charge.reference.partition("/")[2]


def _state(payment: TossPayment | None, charge: Charge) -> Answer:
    if payment and payment.payment_key == _payment_key(charge) and payment.order_id != charge.attempt_id:
        return Answer(GatewayOutcome.DECLINED, "the paymentKey is that of another orderId")
    return answers.of_charge(payment, charge, _payment_key(charge))


def _tax_free_part(refund: RefundCall, payment: TossPayment) -> int:
    """Ours, as far as it fits Toss's figures, which the payment window may have set otherwise."""
    amount, taxed_left = refund.amount.amount, payment.balance_amount - payment.tax_free_amount
    return min(max(refund.tax_free, amount - taxed_left), payment.tax_free_amount)


def _after_error(error: Rejected, found: Answer, outcomes: Mapping[ErrorClass, GatewayOutcome]) -> Answer:
    """An error is final only once a look-up has shown that no earlier send went through."""
    if found.outcome in FOUND:
        return found
    outcome = outcomes[error.error_class]
    if error.error_class is ErrorClass.BAD_KEY:
        outcome = GatewayOutcome.REFUSED
    elif found.outcome is not GatewayOutcome.NOT_FOUND:
        outcome = GatewayOutcome.REFUSED if outcome is GatewayOutcome.DECLINED else GatewayOutcome.UNKNOWN
    return Answer(outcome, str(error))
