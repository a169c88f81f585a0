"""What goes into each Korean tax filing, what does not fit its layout, and whose details are lacking."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from settlement.domain.accounting.invoices import Invoice
from settlement.domain.accounting.months import parse_month, parse_months
from settlement.domain.errors import Conflict, Phrase, joined
from settlement.domain.payouts.sellers import compact
from settlement.domain.secrecy import in_full
from settlement.domain.settling.methods import METHODS, PREPAID_METHOD, method_named
from settlement.domain.tax_details import (
    INVOICE_FIELDS,
    History,
    TaxDetails,
    from_month_on,
    in_force,
    shown_number,
)

WON = "KRW"
MAX_SELLERS_NAMED = 20
# An invoice's VAT is split from its total, so ten times it misses the fee by some won for each way of rounding.
_ROUNDING_SLACK = 30
_FOREIGNERS_DIGITS = "5678"
_DETAIL_NAMES = {
    "business_number": Phrase("a valid Korean business or resident number"),
    "representative": Phrase("the representative's name"),
    "address": Phrase("the address"),
    "business_type": Phrase("the business type"),
    "business_item": Phrase("the business item"),
    "email": Phrase("the email address"),
    "industry_code": Phrase("the industry code"),
}

T = TypeVar("T")
Needs = Callable[[TaxDetails], Sequence[str]]


class FilingKind(StrEnum):
    INVOICES = "invoices"
    SALES = "sales"
    INCOME = "income"

    def days(self, period: str) -> tuple[date, date]:
        """Only sales are filed by the quarter."""
        if self is not FilingKind.SALES:
            parse_month(period)
        return parse_months(period)


class Item(NamedTuple):
    """A sum in the books that a filing must account for."""

    seller_id: str
    reference: str  # an invoice's number, or a month
    currency: str
    amount: int  # a fee before VAT, sales with VAT, or a payout before withholding
    tax: int = 0


class Filed(NamedTuple, Generic[T]):
    item: Item
    party: TaxDetails  # with its number in bare digits
    facts: T


class SetAside(NamedTuple):
    seller_id: str
    seller_name: str | None
    business_number: str | None  # a resident number is masked
    reference: str
    currency: str
    amount: int
    tax: int
    reason: str


@dataclass
class Filing(Generic[T]):
    """Every item is in exactly one of the three lists, so together they add up to the books."""

    kind: FilingKind
    first: date
    last: date
    marketplace: TaxDetails
    filed: list[Filed[T]] = field(default_factory=list)
    apart: list[SetAside] = field(default_factory=list)  # does not fit the layout, so is filed by hand
    lacking: list[SetAside] = field(default_factory=list)  # would fit, once the seller's details are mended

    @property
    def period(self) -> str:
        is_month = self.first.month == self.last.month
        return f"{self.first:%Y-%m}" if is_month else f"{self.first.year}-Q{self.last.month // 3}"

    @property
    def amount(self) -> int:
        return sum(row.item.amount for row in self.filed)

    @property
    def tax(self) -> int:
        return sum(row.item.tax for row in self.filed)

    def take(
        self, item: Item, facts: T, history: History, day: date, needs: Needs, misfit: str | None = None
    ) -> None:
        if item.currency != WON:
            misfit = Phrase("it is not in won")
        party, missing = details_to_file(history, day, needs)
        if party and not (misfit or missing):
            self.filed.append(Filed(item, party._replace(business_number=party.korean_number), facts))
            return
        why = misfit or (
            Phrase("lacks {details}", details=_listed(missing)) if party else Phrase("no details are on file")
        )
        (self.apart if misfit else self.lacking).append(_aside(item, party, why))

    def check_whole(self) -> None:
        reasons = {row.seller_id: row.reason for row in self.lacking}
        if reasons:
            named = [joined(": ", each) for each in reasons.items()][:MAX_SELLERS_NAMED]
            raise Conflict(
                "sellers whose details do not do for this filing: {count:,} ({sellers})",
                code="filing_incomplete",
                count=len(reasons),
                sellers=joined("; ", named + ["…"] * (len(reasons) > MAX_SELLERS_NAMED)),
            )


def _aside(item: Item, party: TaxDetails | None, why: str) -> SetAside:
    name, number = (party.name, shown_number(party.business_number)) if party else (None, None)
    return SetAside(item.seller_id, name, number, *item[1:], why)


def _listed(missing: Iterable[str]) -> Phrase:
    return joined(", ", (_DETAIL_NAMES[name] for name in missing))


def details_to_file(history: History, day: date, needs: Needs) -> tuple[TaxDetails | None, list[str]]:
    """The month's own. If they lack something, the first later ones that do not, of the same taxpayer.

    A closed month's details cannot be changed, yet it is filed after the close.
    """
    nearest, missing, number = None, [], None
    for details in from_month_on(history, day):
        in_full(details.business_number or "")
        if number not in (None, details.korean_number):
            break
        nearest, number = details, details.korean_number
        missing = ["business_number"] * (not number) + [n for n in needs(details) if not getattr(details, n)]
        if not missing:
            break
    return nearest, missing


def for_invoices(details: TaxDetails) -> Sequence[str]:
    return ("representative", "address", "email") if details.is_person else INVOICE_FIELDS


def for_sales(_: TaxDetails) -> Sequence[str]:
    return ("representative",)


def for_income(_: TaxDetails) -> Sequence[str]:
    return "representative", "industry_code"


def filer(history: History, day: date) -> TaxDetails:
    details, missing = details_to_file(history, day, for_invoices)
    if not details or missing:
        raise Conflict(
            "the marketplace's own tax details are not on file", code="marketplace_details_lacking"
        )
    return details._replace(business_number=details.korean_number)


def take_invoices(
    filing: Filing[None], invoices: Sequence[Invoice], histories: Mapping[str, History]
) -> None:
    """`invoices` are by number, which puts each amendment after its original."""
    addressed = {invoice.amends or invoice.number: invoice.business_number for invoice in invoices}
    for invoice in invoices:
        history = histories.get(invoice.seller_id, {})
        stated = in_force(history, filing.last)
        misaddressed = _is_another(addressed[invoice.amends or invoice.number], stated)
        for item, misfit in _parts_of(invoice):
            if misaddressed and not misfit:
                misfit = Phrase("it was issued to another number than the seller's details have")
            filing.take(item, None, history, filing.last, for_invoices, misfit)


def _is_another(invoiced: str | None, stated: TaxDetails | None) -> bool:
    number = stated and shown_number(stated.business_number)
    return bool(invoiced) and compact(invoiced or "").lstrip("*") != compact(number or "").lstrip("*")


def _parts_of(invoice: Invoice) -> Iterator[tuple[Item, str | None]]:
    figures = invoice.figures
    taxed = Item(invoice.seller_id, invoice.number, invoice.currency, figures.taxable_fee, figures.vat)
    if invoice.amends:
        yield taxed, Phrase("it amends invoice {number}", number=invoice.amends)
    elif taxed.amount < 0 or taxed.tax < 0:
        yield taxed, Phrase("more was given back than charged")
    elif abs(taxed.amount - 10 * taxed.tax) > _ROUNDING_SLACK:
        yield taxed, Phrase("its VAT is not a tenth of its fees")
    elif taxed.amount or taxed.tax:
        yield taxed, None
    if figures.untaxed_fee:
        yield taxed._replace(amount=figures.untaxed_fee, tax=0), Phrase("these fees bear no VAT")


class SalesFacts(NamedTuple):
    payment_type: str
    sales: int


class IncomeFacts(NamedTuple):
    income_tax: int
    local_tax: int


def payment_type(method: str) -> str:
    """`C` for a card, and `R` for another method that we know. Nothing says if it had a cash receipt (`A`)."""
    named = method_named(method)
    return "C" if named == "card" else "R" if named in (*METHODS, PREPAID_METHOD) else ""


def nationality(party: TaxDetails) -> int | None:
    """1 for a Korean and 9 for a foreigner. A business number does not tell."""
    if not party.is_person:
        return None
    return 9 if compact(party.business_number or "")[6] in _FOREIGNERS_DIGITS else 1
