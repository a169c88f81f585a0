"""The payment saga's topics, and the dataclass of each one's data. None holds a payment token."""

from dataclasses import dataclass

ORDER_PLACED = "order.placed"
ORDER_PAID = "order.paid"
ORDER_CANCELLED = "order.cancelled"
APPROVAL_REQUESTED = "payment.approval.requested"
PAYMENT_APPROVED = "payment.approved"
PAYMENT_FAILED = "payment.failed"
PAYMENT_REVERSED = "payment.reversed"
REFUND_SUCCEEDED = "payment.refund.succeeded"
REFUND_FAILED = "payment.refund.failed"
DISPUTE_REPORTED = "payment.dispute.reported"


@dataclass(frozen=True)
class OrderNews:
    order_id: str
    amount: int
    currency: str
    reason: str | None = None


@dataclass(frozen=True)
class PaymentNews:
    order_id: str
    payment_attempt_id: str
    amount: int
    currency: str
    reason: str | None = None


@dataclass(frozen=True)
class RefundNews:
    order_id: str
    refund_id: str
    amount: int  # what the buyer gets
    currency: str
    reason: str | None = None


@dataclass(frozen=True)
class PrepaidNews:
    order_id: str
    refund_id: str
    prepaid: int
    currency: str


@dataclass(frozen=True)
class ChargebackNews:
    order_id: str
    payment_attempt_id: str
    chargeback_id: str
    amount: int
    currency: str
    status: str


@dataclass(frozen=True)
class LinesNews:
    order_id: str
    line_ids: tuple[str, ...]


@dataclass(frozen=True)
class StockNews:
    order_id: str
    quantities: dict[str, int]


SAGA_EVENTS: dict[str, type] = {
    ORDER_PLACED: OrderNews,
    ORDER_PAID: OrderNews,
    ORDER_CANCELLED: OrderNews,
    APPROVAL_REQUESTED: PaymentNews,
    PAYMENT_APPROVED: PaymentNews,
    PAYMENT_FAILED: PaymentNews,
    PAYMENT_REVERSED: PaymentNews,
    REFUND_SUCCEEDED: RefundNews,
    REFUND_FAILED: RefundNews,
    DISPUTE_REPORTED: ChargebackNews,
}
