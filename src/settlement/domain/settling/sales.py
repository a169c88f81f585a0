"""What settlement is told: a sale is one order line, and a refund gives part of one back."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, tzinfo
from enum import StrEnum
from typing import Literal, NamedTuple

from settlement.domain.errors import Invalid, Phrase, joined
from settlement.domain.events import key_of
from settlement.domain.fields import (
    check_id,
    check_line_amount,
    check_not_ahead,
    check_parts,
    check_text,
    check_time,
)
from settlement.domain.money import decimals_of

FIRST_LINE = "1"
# A refund may leave its line out; it gets one as soon as the seller's only line is known.
UNNAMED_LINE = ""
# Each new refund is checked against all of its sale's earlier ones.
MAX_REFUNDS_OF_A_SALE = 1000

# Which tender a refund returns, unless it says so itself.
RefundRule = Literal["pro_rata", "cash_first", "points_first"]


class SaleKey(NamedTuple):
    order_id: str
    seller_id: str
    line_id: str

    @property
    def ledger_prefix(self) -> str:
        """What the source key of every ledger entry about this sale starts with."""
        return key_of("order", self.order_id, "sale", self.seller_id, self.line_id) + "/"

    def __str__(self) -> str:
        line = f", line {self.line_id}" if self.line_id else ""
        return f"order {self.order_id}, seller {self.seller_id}{line}"


class Origin(StrEnum):
    REPORTED = "reported"  # the buyer paid through somebody else's checkout
    CHECKOUT = "checkout"  # through ours
    SANDBOX = "sandbox"  # through ours, with no real money
    PAID_ELSEWHERE = "paid_elsewhere"  # the seller was paid before these books were opened

    @property
    def is_ours(self) -> bool:
        return self in _OUR_ORIGINS


_OUR_ORIGINS = Origin.CHECKOUT, Origin.SANDBOX


@dataclass(frozen=True, kw_only=True)
class Sale:
    kind: Literal["sale"] = "sale"
    order_id: str
    seller_id: str
    line_id: str = FIRST_LINE
    amount: int
    currency: str
    completed_at: datetime
    category: str | None = None
    seller_discount: int = 0
    platform_discount: int = 0
    product: str | None = None
    tax_free_amount: int = 0
    payment_method: str | None = None
    paid_at: datetime | None = None
    prepaid: int = 0  # paid with the marketplace's own points or gift card, and not through the gateway
    origin: Origin = field(default=Origin.REPORTED, compare=False)
    # As set when a sale with a prepaid part was recorded.
    refund_rule: RefundRule | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        _check_shared_fields(self)
        check_id("line_id", self.line_id)
        check_parts(
            self.amount, self.seller_discount, self.platform_discount, self.tax_free_amount, self.prepaid
        )
        if self.category is not None:
            check_text("category", self.category)
        if self.product is not None:
            check_text("product", self.product)
        if self.payment_method is not None:
            check_text("payment_method", self.payment_method)
        if self.paid_at is not None:
            check_time("paid_at", self.paid_at)

    @classmethod
    def restored(cls, values: Iterable[tuple[str, object]], origin: Origin) -> "Sale":
        """A stored sale from its fields' names and values. It was checked when it was recorded."""
        sale = object.__new__(cls)
        sale.__dict__.update(values, kind="sale", origin=origin)
        return sale

    @property
    def key(self) -> SaleKey:
        # At half the cost of the constructor, since every step asks for it.
        return tuple.__new__(SaleKey, (self.order_id, self.seller_id, self.line_id))


@dataclass(frozen=True, kw_only=True)
class Refund:
    """`amount` is stated before discounts, like the sale's."""

    kind: Literal["refund"] = "refund"
    order_id: str
    seller_id: str
    line_id: str = UNNAMED_LINE
    refund_id: str
    amount: int
    currency: str
    completed_at: datetime
    prepaid: int | None = None  # what the buyer gets as points; None leaves it to the sale's rule
    return_shipping: int = 0  # kept back from the buyer, for the seller

    def __post_init__(self) -> None:
        _check_shared_fields(self)
        check_id("refund_id", self.refund_id)
        if not 0 <= self.return_shipping <= self.amount:
            raise Invalid("return_shipping", "must be between zero and the amount")
        if not 0 <= (self.prepaid or 0) <= self.amount - self.return_shipping:
            raise Invalid("prepaid", "must be between zero and the amount less return_shipping")
        if self.line_id != UNNAMED_LINE:
            check_id("line_id", self.line_id)

    @property
    def key(self) -> SaleKey:
        return SaleKey(self.order_id, self.seller_id, self.line_id)


SaleOrRefund = Sale | Refund


def under_rule(item: SaleOrRefund, rule: RefundRule) -> SaleOrRefund:
    """A sale keeps the rule that it has, so that a change of the setting changes nothing stored."""
    if isinstance(item, Sale) and item.prepaid and not item.refund_rule:
        return replace(item, refund_rule=rule)
    return item


def _check_shared_fields(item: SaleOrRefund) -> None:
    check_id("order_id", item.order_id)
    check_id("seller_id", item.seller_id)
    check_line_amount("amount", item.amount)
    decimals_of(item.currency)
    check_time("completed_at", item.completed_at)


def check_happened(item: SaleOrRefund, now: datetime) -> None:
    check_not_ahead("completed_at", item.completed_at, now)
    if isinstance(item, Sale) and item.paid_at:
        check_not_ahead("paid_at", item.paid_at, now)


def changed_fields(recorded: SaleOrRefund, sent: SaleOrRefund) -> list[str]:
    return [
        f.name
        for f in fields(recorded)
        if f.compare and f.name != "line_id" and getattr(recorded, f.name) != getattr(sent, f.name)
    ]


def differences(recorded: SaleOrRefund, sent: SaleOrRefund, zone: tzinfo) -> str:
    """Say how two reports of one sale or refund disagree; empty if they agree."""

    def shown(value: object) -> object:
        if isinstance(value, datetime):
            return value.astimezone(zone).isoformat(" ")
        return Phrase("empty") if value is None else value

    return joined(
        ", ",
        (
            Phrase(
                "{field} {was} (now {now})",
                field=name,
                was=shown(getattr(recorded, name)),
                now=shown(getattr(sent, name)),
            )
            for name in changed_fields(recorded, sent)
        ),
    )
