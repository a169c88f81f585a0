"""Toss Payments. Its orderId is our attempt id, which is also the charge's reference."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from settlement.adapters.gateways.replies import CONNECT_SECONDS, FOUND, LOOK_UP_SECONDS, NoAnswer, as_reply
from settlement.adapters.gateways.toss import answers, codes
from settlement.adapters.gateways.toss.api import Rejected, TossApi
from settlement.adapters.gateways.toss.shapes import ORDER_ID, Payment, Webhook
from settlement.application.ports.gateway import (
    Answer,
    Charge,
    Dispute,
    Notice,
    Outcome,
    PaymentMethod,
    Refund,
    Topic,
    idempotency_key,
)
from settlement.domain.errors import Invalid

MAX_ORDER_NAME_LENGTH = 100
_PAYMENT = TypeAdapter(Payment)


class TossGateway:
    name = "toss"
    resend_window = timedelta(days=14)  # Toss keeps a key for 15

    def __init__(self, api: TossApi) -> None:
        self._api = api
        self._look_up_seconds = min(api.timeout, LOOK_UP_SECONDS)
        # A refund is the longest: a look-up, the cancel, and after an error another look-up.
        self.longest_call = timedelta(seconds=api.timeout + 2 * self._look_up_seconds + 3 * CONNECT_SECONDS)

    def check(self, charge: Charge, method: PaymentMethod) -> None:
        if not re.fullmatch(ORDER_ID, charge.attempt_id):
            raise Invalid("payment_attempt_id", "is Toss's orderId, so it must be 6 to 64 of A-Z a-z 0-9 - _")
        if charge.amount.currency != "KRW":
            raise Invalid("currency", f"Toss Payments is used for KRW only, not {charge.amount.currency}")
        if not method.token.strip("."):  # in a URL, dots alone would name another path
            raise Invalid("method.token", "must be a paymentKey or a billingKey")

    def prepare(self, charge: Charge, method: PaymentMethod) -> Answer:
        try:
            self.check(charge, method)
        except Invalid as refusal:
            return Answer(Outcome.DECLINED, str(refusal))
        return Answer(Outcome.PREPARED, reference=charge.attempt_id)

    def charge(self, charge: Charge, method: PaymentMethod) -> Answer:
        body: dict[str, str | int]
        if method.customer:
            path = f"/v1/billing/{quote(method.token, safe='')}"
            body = {"customerKey": method.customer, "orderName": charge.order_id[:MAX_ORDER_NAME_LENGTH]}
            body["taxFreeAmount"] = charge.tax_free
        else:  # the payment window has fixed the tax-free part
            path, body = "/v1/payments/confirm", {"paymentKey": method.token}
        key = idempotency_key(charge.attempt_id, "charge")
        try:
            payment = self._api.post(
                _PAYMENT, path, key, orderId=charge.attempt_id, amount=charge.amount.amount, **body
            )
        except Rejected as error:
            if error.code in codes.BUSY:
                return error.answer
            return _after_error(error.code, self.find_charge(charge, method), codes.DECLINES)
        except NoAnswer as error:
            return error.answer
        return as_reply(answers.of_charge(payment, charge, method))

    def find_charge(self, charge: Charge, method: PaymentMethod | None = None) -> Answer:
        try:
            return answers.of_charge(self._payment_of(charge), charge, method)
        except NoAnswer as error:
            return error.answer

    def refund(self, refund: Refund) -> Answer:
        try:
            # The paymentKey is a token, so we keep none. This look-up also stops a second cancel
            # after a change of secret key, which makes Toss forget every idempotency key.
            payment = self._payment_of(refund.charge)
        except NoAnswer as error:
            return error.answer
        before = answers.of_refund(payment, refund)
        if payment is None or before.outcome is not Outcome.NOT_FOUND:
            return before
        try:
            payment = self._api.post(
                _PAYMENT,
                f"/v1/payments/{quote(payment.payment_key, safe='')}/cancel",
                idempotency_key(refund.charge.attempt_id, "refund", refund.refund_id),
                cancelReason=answers.reason_for(refund),
                cancelAmount=refund.amount.amount,
                taxFreeAmount=_tax_free_part(refund, payment),
            )
        except Rejected as error:
            if error.code in codes.BUSY:
                return error.answer
            return _after_error(error.code, self.find_refund(refund), codes.CANCEL_DECLINES)
        except NoAnswer as error:
            return error.answer
        return as_reply(answers.of_refund(payment, refund))

    def find_refund(self, refund: Refund) -> Answer:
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

    def _payment_of(self, charge: Charge) -> Payment | None:
        path = f"/v1/payments/orders/{quote(charge.attempt_id, safe='')}"
        try:
            return self._api.get(_PAYMENT, path, self._look_up_seconds)
        except Rejected as error:
            if error.code == codes.NOT_FOUND:
                return None
            raise


def _tax_free_part(refund: Refund, payment: Payment) -> int:
    """Ours, as far as it fits Toss's figures, which the payment window may have set otherwise."""
    amount, taxed_left = refund.amount.amount, payment.balance_amount - payment.tax_free_amount
    return min(max(refund.tax_free, amount - taxed_left), payment.tax_free_amount)


def _after_error(code: str, found: Answer, declines: set[str]) -> Answer:
    """A decline is final only once a look-up has shown that no earlier send went through."""
    if found.outcome in FOUND:
        return found
    if code in declines and found.outcome is Outcome.NOT_FOUND:
        return Answer(Outcome.DECLINED, code)
    if code in codes.OUR_FAULT or code in declines:
        return Answer(Outcome.REFUSED, code)
    return Answer(Outcome.UNKNOWN, code)
