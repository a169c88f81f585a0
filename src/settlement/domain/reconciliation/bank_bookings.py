"""Bank lines that are neither a deposit nor a payout, and how a person's word on each is booked."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Invalid, Phrase
from settlement.domain.fields import check_id
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.reconciliation.bank_text import party_in
from settlement.domain.reconciliation.transfers import OpenLine


class BookingKind(StrEnum):
    FEE_SWEEP = "fee_sweep"
    VAT_PAYMENT = "vat_payment"
    WITHHOLDING_PAYMENT = "withholding_payment"
    SELLER_REPAYMENT = "seller_repayment"
    TOP_UP = "top_up"
    OWN_TRANSFER = "own_transfer"
    BANK_CHARGE = "bank_charge"
    INTEREST = "interest"
    OTHER = "other"

    @property
    def wording(self) -> Phrase:
        return _WORDINGS[self]

    def fits(self, amount: int) -> bool:
        return _TREATMENTS[self][1] * amount >= 0


_WORDINGS = {
    BookingKind.FEE_SWEEP: Phrase("a sweep of our fees"),
    BookingKind.VAT_PAYMENT: Phrase("a payment of VAT"),
    BookingKind.WITHHOLDING_PAYMENT: Phrase("a payment of withheld tax"),
    BookingKind.SELLER_REPAYMENT: Phrase("a seller's repayment"),
    BookingKind.TOP_UP: Phrase("a top-up"),
    BookingKind.OWN_TRANSFER: Phrase("a transfer between our accounts"),
    BookingKind.BANK_CHARGE: Phrase("a bank charge"),
    BookingKind.INTEREST: Phrase("interest"),
    BookingKind.OTHER: Phrase("other money of our own"),
}
_IN, _OUT, _EITHER = 1, -1, 0
# Fees became revenue when they were earned, so a sweep only moves money that is ours already.
_TREATMENTS = {
    BookingKind.FEE_SWEEP: (Account.OWN_FUNDS, _OUT),
    BookingKind.VAT_PAYMENT: (Account.VAT_PAYABLE, _OUT),
    BookingKind.WITHHOLDING_PAYMENT: (Account.WITHHOLDING_PAYABLE, _OUT),
    BookingKind.SELLER_REPAYMENT: (Account.SELLER_PAYABLE, _IN),
    BookingKind.TOP_UP: (Account.OWN_FUNDS, _IN),
    BookingKind.OWN_TRANSFER: (Account.OWN_TRANSFERS, _EITHER),
    BookingKind.BANK_CHARGE: (Account.BANK_CHARGES, _OUT),
    BookingKind.INTEREST: (Account.INTEREST_INCOME, _IN),
    BookingKind.OTHER: (Account.OWN_FUNDS, _EITHER),
}


@dataclass(frozen=True)
class LineBooking:
    line_id: int
    kind: BookingKind
    seller_id: str | None = None

    def __post_init__(self) -> None:
        if self.seller_id is not None:
            check_id("seller_id", self.seller_id)
        if self.kind is BookingKind.SELLER_REPAYMENT and not self.seller_id:
            raise Invalid("seller_id", "is needed for a repayment: say whose debt it pays")
        if self.kind is not BookingKind.SELLER_REPAYMENT and self.seller_id:
            raise Invalid("seller_id", "is only for a seller's repayment")

    def check_direction(self, line: OpenLine) -> None:
        if self.kind.fits(line.amount):
            return
        if line.amount > 0:
            raise Invalid(
                "kind",
                "bank line {id} is money in, and {kind} is money out",
                id=line.id,
                kind=self.kind.wording,
            )
        raise Invalid(
            "kind", "bank line {id} is money out, and {kind} is money in", id=line.id, kind=self.kind.wording
        )

    def entry(self, line: OpenLine) -> Entry:
        other = Posting(_TREATMENTS[self.kind][0], -line.amount)
        if self.seller_id:
            other = other._replace(seller_id=self.seller_id, due_on=line.day)
        postings = Posting(Account.BANK, line.amount), other
        return Entry(entry_key(line.id), self.kind.value, line.currency, line.booked_at, postings)


@dataclass(frozen=True)
class BookLines:
    """The change: all of these, or none."""

    bookings: tuple[LineBooking, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.bookings) == len({booking.line_id for booking in self.bookings}):
            raise Invalid("bookings", "must name some bank lines, each of them once")

    @classmethod
    def alike(cls, line_ids: Iterable[int], kind: BookingKind, seller_id: str | None = None) -> "BookLines":
        return cls(tuple(LineBooking(id, kind, seller_id) for id in sorted(set(line_ids))))


@dataclass(frozen=True)
class UnbookLine:
    line_id: int


class BookedLine(NamedTuple):
    line_id: int
    day: date
    amount: int
    currency: str
    text: str  # as it may be shown
    kind: BookingKind
    seller_id: str | None
    booked_by: str
    booked_at: datetime


def entry_key(line_id: int) -> str:
    """Under the line's own key, so that withdrawing its statement reverses it."""
    return f"bank_line/{line_id}/booked"


class Precedents:
    """The rule that each booking sets: a line in the same words and direction is likely to be the same again."""

    def __init__(self, booked: Iterable[BookedLine]) -> None:
        self._said: dict[object, set[tuple[BookingKind, str | None]]] = defaultdict(set)
        for each in booked:
            if party := party_in(each.text):
                self._said[each.currency, each.amount > 0, party].add((each.kind, each.seller_id))

    def suggest(self, line: OpenLine) -> LineBooking | None:
        """Nothing, if such lines have been booked in several ways."""
        said = self._said.get((line.currency, line.amount > 0, party_in(line.shown_text)), ())
        return LineBooking(line.id, *next(iter(said))) if len(said) == 1 else None
