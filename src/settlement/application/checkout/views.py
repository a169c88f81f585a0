"""What the checkout service is asked with, and answers with."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from settlement.application.ports.gateway import PaymentMethod
from settlement.domain.checkout.orders import Order, OrderLine, Repayment, RepaymentStatus
from settlement.domain.checkout.payments import GatewayRefund, Payment
from settlement.domain.errors import Phrase
from settlement.domain.money import Money

SAMPLE_AMOUNT = Money(10_000, "KRW")  # what the gateway check charges
OWED_BACK = Phrase("the buyer has not got this back: refund the order again")
UNDELIVERED = Phrase("no delivery is reported: report it, or refund the line")


class NewOrder(NamedTuple):
    order_id: str
    currency: str
    lines: Sequence[OrderLine]


class Completion(NamedTuple):
    order_id: str
    line_ids: Sequence[str] | None = None  # by default, all


class PaymentRequest(NamedTuple):
    attempt_id: str
    order_id: str
    token: str | None  # None if there is nothing to charge
    customer: str = ""

    def method(self) -> PaymentMethod | None:
        """Raises for what may be a card number."""
        return None if self.token is None else PaymentMethod(self.token, self.customer)

    def __repr__(self) -> str:
        return f"PaymentRequest({self.attempt_id!r}, {self.order_id!r})"


class PaymentProgress(NamedTuple):
    payment: Payment
    answered: bool  # whether a caller who waits for the outcome has it


class OrderState(NamedTuple):
    order: Order
    refunds: Sequence[GatewayRefund]  # the order's, as the gateway is asked for them


class RepaymentState(NamedTuple):
    order: Order
    repayment: Repayment
    sent: GatewayRefund | None = None

    @property
    def awaits_gateway(self) -> bool:
        return self.repayment.status is RepaymentStatus.PENDING and not (
            self.sent and self.sent.needs_account
        )


class OrderHistory(NamedTuple):
    order: Order | None  # None if its sales were only reported
    payments: Sequence[Payment]
    refunds: Sequence[GatewayRefund]


class TimelineStep(NamedTuple):
    id: str
    type: str
    order_id: str
    occurred_at: datetime
    data: dict[str, Any]


class Unresolved(NamedTuple):
    kind: str  # payment, refund, owed_back or undelivered
    order_id: str
    id: str  # the attempt's, the refund's or the line's
    status: str
    amount: int
    currency: str
    reference: str
    since: datetime
    needs_person: bool
    reason: str | None
    version: int
    needs_refund_account: bool

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.order_id, self.id


class ChargebackRow(NamedTuple):
    order_id: str
    chargeback_id: str
    status: str
    amount: int
    currency: str
    borne_by: str
    opened_at: datetime
    won_at: datetime | None


class RefundRow(NamedTuple):
    order_id: str
    seller_id: str  # empty for our checkout's, which may span lines
    line_id: str
    refund_id: str
    status: str
    amount: int  # what the buyer gets or, of a reported sale, the amount before discounts
    currency: str
    at: datetime

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.order_id, self.seller_id, self.line_id, self.refund_id


class SandboxCharge(NamedTuple):
    order_id: str
    attempt_id: str
    amount: int
    refunded: int
    currency: str
    charged_at: datetime


class SandboxMove(StrEnum):
    PAY = "pay"
    PAY_LATE = "pay-late"
    REVERSE = "reverse"
