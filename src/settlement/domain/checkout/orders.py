"""An order, its lines, and what has gone back to the buyer."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.checkout.payments import MethodType
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.fields import check_amount, check_id, check_parts, check_text
from settlement.domain.money import decimals_of
from settlement.domain.settling.sales import Origin

MAX_LINES = 500
MAX_QUANTITY = 10**6
MAX_REPAYMENTS = 1000
# From payment. A line that still waits for its delivery then goes before a person.
DELIVERY_OVERDUE_AFTER = timedelta(days=30)


class OrderStatus(StrEnum):
    PLACED = "PLACED"
    PAID = "PAID"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"


class Bearer(StrEnum):
    SELLER = "seller"
    PLATFORM = "platform"


@dataclass(frozen=True, kw_only=True)
class OrderLine:
    """Lines are equal if they were ordered alike, whatever has become of them."""

    line_id: str
    seller_id: str
    amount: int  # for the whole quantity, before discounts
    seller_discount: int = 0
    platform_discount: int = 0
    tax_free_amount: int = 0
    prepaid: int = 0  # paid with the marketplace's own points or gift card
    sku: str | None = None
    quantity: int = 1
    category: str | None = None
    product: str | None = None
    payment_method: str | None = None
    wait_for_delivery: bool = False  # its automatic completion counts from delivery, not from payment
    delivered_at: datetime | None = field(default=None, compare=False)
    confirmed: bool = field(default=False, compare=False)  # it completes once no refund of it is pending
    completed_at: datetime | None = field(default=None, compare=False)
    sold: int = field(default=0, compare=False)  # the amount of its recorded sale
    sold_prepaid: int = field(default=0, compare=False)  # and that sale's prepaid part

    @property
    def price(self) -> int:
        return self.amount - self.seller_discount - self.platform_discount

    @property
    def paid(self) -> int:
        """Through the gateway."""
        return self.price - self.prepaid

    @property
    def paid_tax_free(self) -> int:
        """Discounts fall on the taxed and the tax-free part alike."""
        return self.tax_free_amount * self.paid // self.amount if self.amount else 0

    def check(self) -> None:
        check_id("line_id", self.line_id)
        check_id("seller_id", self.seller_id)
        if self.amount:  # or else it is a gift
            check_amount("amount", self.amount)
        check_parts(
            self.amount, self.seller_discount, self.platform_discount, self.tax_free_amount, self.prepaid
        )
        if not 1 <= self.quantity <= MAX_QUANTITY:
            raise Invalid("quantity", "must be between 1 and {limit:,}", limit=MAX_QUANTITY)
        if self.sku is not None:
            check_id("sku", self.sku)
        for name in "category", "product", "payment_method":
            check_text(name, getattr(self, name) or "")


@dataclass(frozen=True)
class Share:
    """One line's part of a repayment. The platform bears what is neither `unsold` nor `sold`."""

    line_id: str
    amount: int  # before discounts
    cash: int  # what the buyer gets through the gateway
    unsold: int  # of the amount: what never becomes a sale
    sold: int  # of the amount: what is taken out of the seller's sale
    tax_free: int  # of the cash
    prepaid: int = 0  # what the buyer gets as points
    return_shipping: int = 0  # kept back for the seller


class RefundTerms(NamedTuple):
    """What a refund may say of a line beyond its amount."""

    prepaid: int | None = None
    return_shipping: int = 0

    def fit(self, share: Share) -> bool:
        return self.prepaid in (None, share.prepaid) and self.return_shipping == share.return_shipping


class RepaymentKind(StrEnum):
    REFUND = "refund"
    CHARGEBACK = "chargeback"


class RepaymentStatus(StrEnum):
    PENDING = "PENDING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    OPEN = "OPEN"  # this and the next two are a chargeback's
    LOST = "LOST"
    WON = "WON"


_STANDING = frozenset({RepaymentStatus.SUCCEEDED, RepaymentStatus.OPEN, RepaymentStatus.LOST})


@dataclass(frozen=True, kw_only=True)
class Repayment:
    """A refund or a chargeback."""

    kind: RepaymentKind
    id: str
    attempt_id: str
    status: RepaymentStatus
    borne_by: Bearer
    cash: int  # a chargeback's can exceed its shares', and the platform bears the excess
    shares: tuple[Share, ...]
    reason: str = ""
    requested_at: datetime
    moved_at: datetime | None = None
    undone_at: datetime | None = None

    @property
    def prepaid(self) -> int:
        return sum([share.prepaid for share in self.shares])

    @property
    def return_shipping(self) -> int:
        return sum([share.return_shipping for share in self.shares])

    @property
    def stands(self) -> bool:
        """The buyer has the money."""
        return self.status in _STANDING

    @property
    def counts(self) -> bool:
        """The buyer has the money, or may yet get it."""
        return self.stands or self.status is RepaymentStatus.PENDING


@dataclass(frozen=True, kw_only=True)
class Order:
    order_id: str
    currency: str
    lines: tuple[OrderLine, ...]
    placed_at: datetime
    status: OrderStatus = OrderStatus.PLACED
    due_at: datetime | None = None  # when it expires, or completes by itself
    paid_at: datetime | None = None
    payment_attempt_id: str | None = None
    payment_method: MethodType | None = None  # the gateway's word, which goes before a line's
    origin: Origin = Origin.CHECKOUT
    cancelled_at: datetime | None = None
    cancel_reason: str | None = None
    repayments: tuple[Repayment, ...] = ()
    recovered: int = 0  # of its write-offs, out of payments that it did not keep
    recoveries: int = 0  # how often that has changed, which names each entry

    @property
    def total(self) -> int:
        """What the buyer pays through the gateway."""
        return sum([line.paid for line in self.lines])

    @property
    def prepaid(self) -> int:
        return sum([line.prepaid for line in self.lines])

    @property
    def tax_free(self) -> int:
        return sum([line.paid_tax_free for line in self.lines])

    @property
    def quantities(self) -> dict[str, int]:
        wanted: Counter[str] = Counter()
        for line in self.lines:
            if line.sku is not None:
                wanted[line.sku] += line.quantity
        return dict(wanted)

    @property
    def handed_over(self) -> bool:
        """The buyer is known to have some of the goods."""
        return any(line.confirmed or line.delivered_at for line in self.lines)

    def repayment(self, kind: RepaymentKind, id: str) -> Repayment | None:
        return next((r for r in self.repayments if r.kind is kind and r.id == id), None)

    def existing(self, kind: RepaymentKind, id: str) -> Repayment:
        if repayment := self.repayment(kind, id):
            return repayment
        raise no_such_repayment(self.order_id, kind, id)

    def check(self) -> None:
        check_id("order_id", self.order_id)
        decimals_of(self.currency)
        if not 1 <= len(self.lines) <= MAX_LINES:
            raise Invalid("lines", "must number from 1 to {limit}", limit=MAX_LINES)
        seen = set()
        for position, line in enumerate(self.lines):
            try:
                line.check()
                if line.line_id in seen:
                    raise Invalid("line_id", "{line} is the id of an earlier line", line=line.line_id)
            except Invalid as error:
                raise Invalid(f"lines.{position}.{error.field}", error.reason) from None
            seen.add(line.line_id)
        if amount := sum([line.amount for line in self.lines]):
            check_amount("lines", amount)


def no_such_order(order_id: str) -> NotFound:
    return NotFound("there is no order {order}", code="order_not_found", order=order_id)


def no_such_repayment(order: str, kind: RepaymentKind, id: str) -> NotFound:
    if kind is RepaymentKind.REFUND:
        return NotFound("order {order} has no refund {id}", code="order_refund_not_found", order=order, id=id)
    return NotFound("order {order} has no chargeback {id}", code="chargeback_not_found", order=order, id=id)


def no_such_line(field: str, order: Order, line_id: str) -> Invalid:
    return Invalid(field, "order {order} has no line {line}", order=order.order_id, line=line_id)
