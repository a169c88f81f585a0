"""A charge or a credit to a seller that is no part of a sale's split."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from fractions import Fraction

from settlement.domain.errors import UNUSUAL, Conflict, Invalid, Phrase, joined
from settlement.domain.events import key_of
from settlement.domain.fields import check_amount, check_day, check_id, check_reason
from settlement.domain.ledger import NO_SELLER, Account, Entry, Posting, without_zeros
from settlement.domain.money import decimals_of
from settlement.domain.secrecy import kept_reason
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.split import divide_fee

STANDARD_VAT_RATE = Fraction(1, 10)


class AdjustmentType(StrEnum):
    PENALTY = "penalty"
    RETURN_SHIPPING = "return_shipping"
    ADVERTISING = "advertising"
    SERVICE = "service"
    COMPENSATION = "compensation"
    PROMOTION = "promotion"
    OPENING = "opening"  # puts right an opening balance
    OTHER = "other"


class Direction(StrEnum):
    CHARGE = "charge"  # the seller is paid less
    CREDIT = "credit"


class AdjustmentVat(StrEnum):
    NONE = "none"
    INCLUDED = "included"
    ON_TOP = "on_top"


_EITHER_WAY = AdjustmentType.OPENING, AdjustmentType.OTHER


def parse_vat_rate(text: str) -> Fraction:
    if not (found := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,4})?) ?%", text)):
        raise Invalid("vat_rate", "{text!r} is not a rate such as 10%", text=text[:20])
    return Fraction(found[1]) / 100


def usual_direction(type: AdjustmentType) -> Direction:
    if type in _EITHER_WAY:
        raise Invalid("direction", "is needed for the type {type}: charge or credit", type=type)
    credited = type in (AdjustmentType.COMPENSATION, AdjustmentType.PROMOTION)
    return Direction.CREDIT if credited else Direction.CHARGE


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    adjustment_id: str
    seller_id: str
    type: AdjustmentType
    direction: Direction
    amount: int
    currency: str
    vat: AdjustmentVat
    vat_rate: Fraction = STANDARD_VAT_RATE
    reason: str
    order_id: str | None = None
    due_on: date | None = None  # if none, the day of its approval
    occurred_on: date | None = None  # the day on which it is booked; if none, that of its approval

    def __post_init__(self) -> None:
        check_id("adjustment_id", self.adjustment_id)
        check_id("seller_id", self.seller_id)
        if self.amount < 0:
            raise Invalid("amount", "must be more than zero; the direction says who pays, charge or credit")
        check_amount("amount", self.amount)
        decimals_of(self.currency)
        check_reason(self.reason)
        object.__setattr__(self, "reason", kept_reason(self.reason))
        if self.order_id is not None:
            check_id("order_id", self.order_id)
        for field, day in (("due_on", self.due_on), ("occurred_on", self.occurred_on)):
            if day is not None:
                check_day(field, day)
        if not 0 <= self.vat_rate <= 1:
            raise Invalid("vat_rate", "must be between 0% and 100%")
        if self.type is AdjustmentType.OPENING and self.vat is not AdjustmentVat.NONE:
            raise Invalid("vat", "must be none, since an opening balance is no supply")

    @property
    def source_key(self) -> str:
        about = ("order", self.order_id) if self.order_id else ()
        return key_of(*about, "adjustment", self.adjustment_id)

    @property
    def net_and_tax(self) -> tuple[int, int]:
        """VAT is worked out as it is on a fee, rounded down."""
        return divide_fee(
            self.amount, Terms(fee_rate=Fraction(0), vat=self.vat.value, vat_rate=self.vat_rate)
        )

    @property
    def seller_amount(self) -> int:
        """What it adds to the seller's balance."""
        return sum(self.net_and_tax) * (1 if self.direction is Direction.CREDIT else -1)

    def check_usual(self, currencies: Collection[str]) -> None:
        """`currencies` are those of the seller's balances."""
        doubts = []
        if self.type not in _EITHER_WAY and self.direction is not usual_direction(self.type):
            doubts.append(
                Phrase("this type is usually a charge, but here the seller is paid more")
                if self.direction is Direction.CREDIT
                else Phrase("this type is usually a credit, but here the seller is paid less")
            )
        if currencies and self.currency not in currencies:
            doubts.append(
                Phrase(
                    "the seller's balance is in {theirs}, and an amount in {currency} is never set against it",
                    theirs=", ".join(sorted(currencies)),
                    currency=self.currency,
                )
            )
        if doubts:
            raise Conflict(joined("; ", doubts), code=UNUSUAL)

    def check_date(self, first_open: date, today: date) -> None:
        if self.occurred_on and self.occurred_on > today:
            raise Invalid("occurred_on", "{day} is in the future", day=self.occurred_on)
        if self.occurred_on and self.occurred_on < first_open:
            raise Conflict(
                "adjustment {id} is dated {day}, but the books are open only from {first}",
                code="adjustment_in_closed_month",
                id=self.adjustment_id,
                day=self.occurred_on,
                first=first_open,
            )

    def entry(self, at: datetime, today: date) -> Entry:
        sign = 1 if self.direction is Direction.CREDIT else -1
        net, tax = self.net_and_tax
        if self.type is AdjustmentType.OPENING:
            other_side = Posting(Account.OPENING_BALANCES, sign * net, NO_SELLER)
        else:
            # What bears VAT is a supply to the seller, and goes on the fee invoice with the fees.
            account = Account.ADJUSTMENTS if self.vat is AdjustmentVat.NONE else Account.FEE_REVENUE
            other_side = Posting(account, sign * net, self.seller_id)
        postings = without_zeros(
            Posting(Account.SELLER_PAYABLE, -self.seller_amount, self.seller_id, self.due_on or today),
            other_side,
            Posting(Account.VAT_PAYABLE, sign * tax, self.seller_id),
        )
        return Entry(self.source_key, "adjustment", self.currency, at, postings)
