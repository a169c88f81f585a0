"""Paying in Toss's test mode with no browser, which only billing allows."""

from uuid import uuid4

from pydantic import TypeAdapter

from settlement.adapters.gateways.replies import NoAnswer
from settlement.adapters.gateways.toss.api import Rejected, TossApi, path_of
from settlement.adapters.gateways.toss.codes import ErrorClass
from settlement.adapters.gateways.toss.shapes import Billing
from settlement.application.errors import Unavailable
from settlement.application.ports.gateway import NeedsBrowser, PaymentMethod
from settlement.domain.errors import Phrase

# Toss publishes no test card. Its test mode reads only the issuer's digits, so the rest is nobody's.
_CARD = {
    "cardNumber": "9410001234567890",
    "cardExpirationYear": "35",
    "cardExpirationMonth": "12",
    "customerIdentityNumber": "900101",
}


class TossTestMode:
    def __init__(self, api: TossApi, store_api: TossApi) -> None:
        self._api = api
        self.is_on = api.has_test_key and store_api.has_test_key

    def sample_method(self) -> PaymentMethod:
        if self._api.has_widget_key:
            raise NeedsBrowser(
                Phrase("a widget key takes no payment without its widget", code="needs_browser")
            )
        customer, path = f"check-{uuid4().hex}", path_of("billing", "authorizations", "card")
        try:
            billing = self._api.post(TypeAdapter(Billing), path, None, customerKey=customer, **_CARD)
        except NoAnswer as error:
            if (
                isinstance(error, Rejected)
                and not error.outage
                and error.error_class is not ErrorClass.BAD_KEY
            ):
                raise NeedsBrowser(
                    Phrase(
                        "Toss would not register a card for billing ({cause})",
                        cause=error,
                        code="needs_browser",
                    )
                ) from None
            raise Unavailable(Phrase("a test card could not be registered: {cause}", cause=error)) from None
        return PaymentMethod(billing.billing_key, customer)
