"""A seller's account for a range of days: a line for each ledger entry, and for each further fee in it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from settlement.domain.payouts.sellers import compact
from settlement.domain.settling.fee_lines import ADJUSTING_KINDS, ADJUSTMENTS, FeeLine, with_commission
from settlement.domain.settling.month_end import MonthEndFee

FEE_LINE = "fee"  # the kind of a further fee's line, whose description is its name
SHIPPING_LINE = "return_shipping"  # follows the refund that kept it back
_REFUNDS = ("refund", "refund_reversal")


class StatementParty(NamedTuple):
    id: str
    name: str | None = None
    business_number: str | None = None

    def is_other_than(self, other: "StatementParty") -> bool:
        """Hyphens make no other taxpayer."""
        return compact(self.business_number or "") != compact(other.business_number or "")


class StatementMovement(NamedTuple):
    """Each part is signed by what it does to the amount payable, so the parts add up to `amount`."""

    gross: int = 0
    seller_discount: int = 0
    fee: int = 0
    vat: int = 0
    reserve: int = 0
    withholding: int = 0
    transfer: int = 0
    other: int = 0

    @property
    def amount(self) -> int:
        return sum(self)


class Standing(NamedTuple):
    payable: int
    reserve: int

    def after(self, movement: StatementMovement) -> "Standing":
        return Standing(self.payable + movement.amount, self.reserve - movement.reserve)


class StatementLine(NamedTuple):
    booked_on: date  # later than `occurred_on` only if that day's month was closed already
    occurred_on: date
    kind: str
    order_id: str | None
    line_id: str | None
    reference: str | None
    description: str | None
    due_on: date | None
    movement: StatementMovement


class Subtotal(NamedTuple):
    kind: str
    movement: StatementMovement
    columns_in_use: Sequence[bool]  # for each part, whether any line has it: they may add up to zero
    fee_name: str | None = None


class Ends(NamedTuple):
    currency: str
    opening: Standing
    closing: Standing


class LinesPage(NamedTuple):
    """One order's lines of one instant are never split between pages."""

    lines: Sequence[StatementLine]
    before: Standing  # what the lines of earlier pages have added
    paid: int  # what the payouts of all pages have added, with their withholding
    has_more: bool

    def running(self, opening: Standing) -> Iterator[tuple[StatementLine, Standing]]:
        standing = Standing(opening.payable + self.before.payable, opening.reserve + self.before.reserve)
        for line in self.lines:
            standing = standing.after(line.movement)
            yield line, standing


class Letterhead(NamedTuple):
    issuer: str | None
    today: date
    zone: str


@dataclass(frozen=True)
class SellerStatement:
    """Lines are read as they are asked for, so keep the unit of work open meanwhile."""

    letterhead: Letterhead
    seller: StatementParty
    currency: str
    first: date
    last: date
    opening: Standing
    closing: Standing
    subtotals: Callable[[], list[Subtotal]]
    lines: Callable[[], Iterable[StatementLine]]
    month_end_fees: Callable[[], list[MonthEndFee]]
    page: Callable[[int, int], LinesPage]  # by its number, from 1, and its size

    def columns_in_use(self) -> list[str]:
        used = [subtotal.columns_in_use for subtotal in self.subtotals()]
        return [part for i, part in enumerate(StatementMovement._fields) if any(flags[i] for flags in used)]

    def running(self) -> Iterator[tuple[StatementLine, Standing]]:
        """Each line, with the balances after it."""
        standing = self.opening
        for line in self.lines():
            standing = standing.after(line.movement)
            yield line, standing
        if standing != self.closing:
            raise AssertionError(f"the lines lead to {standing}, but the ledger holds {self.closing}")


class Summary(NamedTuple):
    """Signed like a movement: the opening balance and these make the closing balance."""

    sales: int
    refunds: int
    return_shipping: int
    discounts: int
    fees: int
    vat_on_fees: int
    to_reserve: int
    from_reserve: int
    others: int
    tax_withheld: int
    transfers: int

    @property
    def paid(self) -> int:
        return self.tax_withheld + self.transfers

    @property
    def earned(self) -> int:
        return sum(self) - self.paid


def total_of(subtotals: Sequence[Subtotal]) -> StatementMovement:
    return StatementMovement(*map(sum, zip(*(subtotal.movement for subtotal in subtotals), strict=True)))


def summary_of(subtotals: Sequence[Subtotal]) -> Summary:
    total = total_of(subtotals)
    refunds = sum(s.movement.gross for s in subtotals if s.kind in _REFUNDS)
    shipping = sum(s.movement.gross for s in subtotals if s.kind == SHIPPING_LINE)
    released = sum(s.movement.reserve for s in subtotals if s.kind == "reserve_release")
    return Summary(
        sales=total.gross - refunds - shipping,
        refunds=refunds,
        return_shipping=shipping,
        discounts=total.seller_discount,
        fees=total.fee,
        vat_on_fees=total.vat,
        to_reserve=total.reserve - released,
        from_reserve=released,
        others=total.other,
        tax_withheld=total.withholding,
        transfers=total.transfer,
    )


def fees_of(subtotals: Sequence[Subtotal]) -> list[FeeLine]:
    """The parts of the summary's fees and VAT, if there is more than the commission."""
    further = tuple(FeeLine(s.fee_name, s.movement.fee, s.movement.vat) for s in subtotals if s.fee_name)
    if not further:
        return []
    adjusted = total_of([s for s in subtotals if s.kind in ADJUSTING_KINDS])
    if adjusted.fee or adjusted.vat:
        further += (FeeLine(ADJUSTMENTS, adjusted.fee, adjusted.vat),)
    total = total_of(subtotals)
    return list(with_commission(total.fee, total.vat, further))


STATEMENT_MONEY = (*StatementMovement._fields, "amount", "balance", "reserve_balance")
LINE_DETAILS = tuple(name for name in StatementLine._fields if name != "movement")
STATEMENT_COLUMNS = ("seller_id", "currency", *LINE_DETAILS, *STATEMENT_MONEY)


def statement_rows(statements: Iterable[SellerStatement]) -> Iterator[dict[str, object]]:
    """For each currency: the opening balance, every line, and the closing balance."""
    for statement in statements:
        blank: dict[str, object] = dict.fromkeys(STATEMENT_COLUMNS)
        blank |= {"seller_id": statement.seller.id, "currency": statement.currency}
        yield blank | {"booked_on": statement.first, "kind": "opening"} | _balances(statement.opening)
        for line, standing in statement.running():
            row = blank | line._asdict() | line.movement._asdict()
            del row["movement"]
            yield row | {"amount": line.movement.amount} | _balances(standing)
        yield blank | {"booked_on": statement.last, "kind": "closing"} | _balances(statement.closing)


def _balances(standing: Standing) -> dict[str, object]:
    return {"balance": standing.payable, "reserve_balance": standing.reserve}
