"""Stripe. A charge is one payment intent, created and then confirmed; its id is the reference."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from settlement.adapters.gateways.replies import CONNECT_SECONDS, FOUND, NoAnswer, as_reply
from settlement.adapters.gateways.stripe import answers
from settlement.adapters.gateways.stripe.api import (
    PAGE_SIZE,
    BadRequest,
    Declined,
    StoredError,
    StripeApi,
    Unauthorised,
    every,
    one,
)
from settlement.adapters.gateways.stripe.shapes import Intent, StripeDispute, StripeRefund, to_stripe
from settlement.adapters.gateways.stripe.webhooks import notices_in
from settlement.application.ports.gateway import (
    Answer,
    Charge,
    Dispute,
    GatewayOutcome,
    Notice,
    PaymentMethod,
    RefundCall,
    idempotency_key,
)
from settlement.domain.errors import Invalid

_REFUND_DECLINES = {
    "amount_too_large",
    "charge_already_refunded",
    "charge_disputed",
    "charge_not_refundable",
    "refund_disputed_payment",
}

_WITH_METHOD = {"expand": ["latest_charge"]}
_UNPAID = "requires_payment_method", "requires_confirmation", "requires_action"

log = logging.getLogger(__name__)


class StripeGateway:
    name = "stripe"
    prepares_remotely = True
    resend_window = timedelta(hours=23)  # Stripe keeps a key for 24

    def __init__(self, api: StripeApi, webhook_secret: str) -> None:
        self._api = api
        self._webhook_secret = webhook_secret
        # A send, and after a decline a look-up and a cancel.
        self.longest_call = timedelta(seconds=api.timeout + 2 * api.look_up_seconds + 3 * CONNECT_SECONDS)

    def check(self, charge: Charge, method: PaymentMethod) -> None:
        to_stripe(charge.amount)
        if not re.fullmatch(r"(pm|card|src)_\w+", method.token):
            raise Invalid("method.token", "must be the id of a Stripe payment method, which starts with pm_")
        if method.customer and not re.fullmatch(r"[\w-]+", method.customer):
            raise Invalid("method.customer", "must be the id of a Stripe customer")

    def prepare(self, charge: Charge, method: PaymentMethod) -> Answer:
        try:
            self.check(charge, method)
            parameters: Any = {
                "amount": to_stripe(charge.amount),
                "currency": charge.amount.currency.lower(),
                "payment_method": method.token,
                "automatic_payment_methods": {"enabled": True, "allow_redirects": "never"},
                "metadata": _labels(charge),
            } | ({"customer": method.customer} if method.customer else {})
            # No key of ours: a spare intent is harmless, while a stored 500 would be replayed for a day.
            intent = one(Intent, lambda: self._api.patient.payment_intents.create(parameters))
        except (Invalid, Declined, BadRequest) as error:
            return Answer(GatewayOutcome.DECLINED, str(error))
        except NoAnswer as error:
            return error.answer
        return Answer(GatewayOutcome.PREPARED, reference=intent.id)

    def charge(self, charge: Charge, method: PaymentMethod) -> Answer:
        parameters: Any = (
            _WITH_METHOD | {"use_stripe_sdk": True} | ({"off_session": True} if method.customer else {})
        )
        key = idempotency_key(charge.attempt_id, "charge")
        confirm = self._api.patient.payment_intents.confirm
        try:
            intent = one(Intent, lambda: confirm(charge.reference, parameters, {"idempotency_key": key}))
        except StoredError as error:
            # No resend would get through. Once the intent is cancelled, none ever can.
            return _because(str(error), self.cancel(charge))
        except (Declined, BadRequest) as error:
            # An intent is paid at most once, so its state speaks for every send.
            found = self.find_charge(charge)
            if found.outcome in FOUND:
                return found
            moved_on = str(error) == "payment_intent_unexpected_state"
            return error.answer if moved_on else Answer(GatewayOutcome.REFUSED, str(error))
        except Unauthorised as error:
            return Answer(GatewayOutcome.REFUSED, str(error))
        except NoAnswer as error:
            return error.answer
        return as_reply(self._state(intent, charge, closing=False))

    def find_charge(self, charge: Charge) -> Answer:
        return self._look_up(charge, closing=False)

    def cancel(self, charge: Charge) -> Answer:
        return self._look_up(charge, closing=True)

    def refund(self, refund: RefundCall) -> Answer:
        key = refund.idempotency_key
        try:
            parameters: Any = {
                "payment_intent": refund.charge.reference,
                "amount": to_stripe(refund.amount),
                "metadata": _labels(refund.charge) | {"refund_id": refund.refund_id},
            }
            made = one(
                StripeRefund, lambda: self._api.patient.refunds.create(parameters, {"idempotency_key": key})
            )
        except Invalid as error:
            return Answer(GatewayOutcome.DECLINED, str(error))
        except (Declined, BadRequest, StoredError) as error:
            found = self.find_refund(refund)
            return found if found.outcome in FOUND else Answer(_after_error(error, found), str(error))
        except Unauthorised as error:
            return Answer(GatewayOutcome.REFUSED, str(error))
        except NoAnswer as error:
            return error.answer
        return as_reply(answers.of_refund([made], refund))

    def find_refund(self, refund: RefundCall) -> Answer:
        query: Any = {"payment_intent": refund.charge.reference, "limit": PAGE_SIZE}
        try:
            return answers.of_refund(
                list(every(StripeRefund, lambda: self._api.quick.refunds.list(query))), refund
            )
        except NoAnswer as error:
            return error.answer

    def find_disputes(self, charge: Charge) -> Sequence[Dispute] | None:
        query: Any = {"payment_intent": charge.reference, "limit": PAGE_SIZE}
        try:
            found = every(StripeDispute, lambda: self._api.quick.disputes.list(query))
            return [dispute for dispute in map(answers.of_dispute, found) if dispute]
        except (NoAnswer, Invalid) as error:
            log.warning("The disputes of %s are unknown: %s", charge.reference, error)
            return None

    def notices(self, body: bytes, headers: Mapping[str, str]) -> Sequence[Notice]:
        return notices_in(body, headers, self._webhook_secret)

    def _look_up(self, charge: Charge, *, closing: bool) -> Answer:
        if not charge.reference:
            return Answer(GatewayOutcome.NOT_FOUND)
        query: Any = _WITH_METHOD
        try:
            # A 404 is unknown too: the intent existed, so the key must now be another account's.
            intent = one(Intent, lambda: self._api.quick.payment_intents.retrieve(charge.reference, query))
        except NoAnswer as error:
            return error.answer
        return self._state(intent, charge, closing=closing)

    def _state(self, intent: Intent, charge: Charge, *, closing: bool) -> Answer:
        """A failed intent can still be paid from the browser, so it is cancelled before it counts as declined."""
        answer = answers.of_charge(intent, charge)
        failed = answers.has_failed(intent)
        if answer.outcome is GatewayOutcome.MISMATCH or not (
            failed or (closing and intent.status in _UNPAID)
        ):
            return answer
        try:
            closed = answers.of_charge(
                one(Intent, lambda: self._api.quick.payment_intents.cancel(intent.id)), charge
            )
        except NoAnswer as error:
            return error.answer
        return _because(answer.reason, closed) if failed else closed


def _labels(charge: Charge) -> dict[str, str]:
    return {"order_id": charge.order_id, "payment_attempt_id": charge.attempt_id}


def _because(reason: str, answer: Answer) -> Answer:
    """A cancelled intent no longer says what went wrong."""
    return replace(answer, reason=reason) if answer.outcome is GatewayOutcome.DECLINED else answer


def _after_error(error: Declined | BadRequest | StoredError, found: Answer) -> GatewayOutcome:
    """Of a refund that the look-up did not show."""
    if isinstance(error, StoredError):
        return GatewayOutcome.STORED_ERROR
    if found.outcome is not GatewayOutcome.NOT_FOUND:
        return GatewayOutcome.REFUSED
    if isinstance(error, Declined) or error.code in _REFUND_DECLINES or error.parameter == "amount":
        return GatewayOutcome.DECLINED
    return GatewayOutcome.KEY_SPENT if error.replayed else GatewayOutcome.REFUSED


class StripeTestMode:
    """Pays with no browser."""

    def __init__(self, api: StripeApi) -> None:
        self.is_on = api.has_test_key

    def sample_method(self) -> PaymentMethod:
        return PaymentMethod("pm_card_visa")
