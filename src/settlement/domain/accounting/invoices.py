"""VAT: what a seller's fee invoice for a month states, and how much of its sales is exempt."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from fractions import Fraction
from operator import add, sub
from typing import NamedTuple

from settlement.domain.money import Rounding, divide
from settlement.domain.settling.fee_lines import ADJUSTMENTS, COMMISSION, FeeLine, added_up, with_commission

VAT_RESPLIT = "invoice_vat"  # the kind of the entry that makes the ledger agree with an invoice


def exempt_part(change: int, before: int, tax_free_amount: int, amount: int) -> int:
    """Of a row that moves what stands of a sale, less the seller's discount, from `before` by `change`.

    It is the change in the sale's exempt share, so that a full refund returns that exactly.
    """
    return (before + change) * tax_free_amount // amount - before * tax_free_amount // amount


class InvoiceVat(NamedTuple):
    rate: Fraction
    rounding: Rounding

    def within(self, total: int) -> int:
        """A credit rounds as the same charge would."""
        taxed, of = self.rate.as_integer_ratio()
        vat = divide(abs(total) * taxed, of + taxed, self.rounding)
        return vat if total >= 0 else -vat


class Charged(NamedTuple):
    """What the ledger charged for one fee under one VAT treatment. With no treatment, the split stands as booked."""

    treatment: InvoiceVat | None
    fee: int
    vat: int
    name: str = COMMISSION


class Figures(NamedTuple):
    taxable_fee: int = 0
    vat: int = 0
    untaxed_fee: int = 0
    vat_moved: int = 0  # from fee revenue to VAT payable, so that the ledger agrees with the invoice
    further: tuple[FeeLine, ...] = ()  # the part of them that is not commission

    @property
    def fees(self) -> tuple[FeeLine, ...]:
        return with_commission(self.taxable_fee + self.untaxed_fee, self.vat, self.further)

    @property
    def state_something(self) -> bool:
        """The line for adjustments alone does not count, since a stored invoice may lack it."""
        return any(self[:-1]) or any(line.name != ADJUSTMENTS for line in self.further)

    @property
    def total(self) -> int:
        return self.taxable_fee + self.vat + self.untaxed_fee

    def plus(self, other: "Figures") -> "Figures":
        return Figures._make((*map(add, self[:-1], other), added_up(self.further + other.further)))

    def less(self, other: "Figures") -> "Figures":
        further = added_up((*self.further, *map(FeeLine.negated, other.further)))
        return Figures._make((*map(sub, self[:-1], other), further))


def figures_for(charges: Iterable[Charged]) -> Figures:
    """Split each treatment's total again, since rounding sale by sale leaves its VAT off the rate."""
    by_treatment: dict[InvoiceVat | None, list[FeeLine]] = defaultdict(list)
    for charged in charges:
        by_treatment[charged.treatment].append(FeeLine(charged.name, charged.fee, charged.vat))
    taxable = vat = untaxed = moved = 0
    lines: list[FeeLine] = []
    for treatment, booked in by_treatment.items():
        stated = list(_resplit(treatment, added_up(booked)) if treatment else added_up(booked))
        for line in stated:
            if treatment or line.tax:
                taxable += line.amount
            else:
                untaxed += line.amount
            vat += line.tax
        moved += sum(line.tax for line in stated) - sum(line.tax for line in booked)
        lines += stated
    return Figures(taxable, vat, untaxed, moved, added_up(line for line in lines if line.name != COMMISSION))


def _resplit(treatment: InvoiceVat, lines: Iterable[FeeLine]) -> Iterator[FeeLine]:
    """Each line takes what it adds to the VAT of the running total, so the lines add up to the invoice's."""
    total = vat = 0
    for name, amount, tax in lines:
        total += amount + tax
        stated = treatment.within(total) - vat
        vat += stated
        yield FeeLine(name, amount + tax - stated, stated)


@dataclass(frozen=True, kw_only=True)
class Invoice:
    """An amendment holds the change, so a month's documents add up to the month."""

    number: str
    amends: str | None  # the original's number
    month: date
    seller_id: str
    seller_name: str | None
    business_number: str | None
    currency: str
    figures: Figures
    issued_at: datetime
    issued_by: str


INVOICE_MONEY = ("taxable_fee", "vat", "untaxed_fee", "total", "vat_moved")
INVOICE_COLUMNS = (
    *("number", "amends", "month", "seller_id", "seller_name", "business_number", "currency"),
    *(*INVOICE_MONEY, "issued_at", "issued_by"),
)


def invoice_row(invoice: Invoice) -> dict[str, object]:
    row = vars(invoice) | invoice.figures._asdict()
    row |= {"total": invoice.figures.total, "month": f"{invoice.month:%Y-%m}"}
    fees = [line._asdict() for line in invoice.figures.fees]
    return {name: row[name] for name in INVOICE_COLUMNS} | {"fees": fees}
