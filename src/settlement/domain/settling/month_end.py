"""What a seller's whole month earns or costs: volume rebates and monthly fees."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from settlement.domain.events import key_of
from settlement.domain.ledger import Account, Entry, Posting, without_zeros
from settlement.domain.money import Rounding
from settlement.domain.settling.contracts import (
    Contract,
    ContractBook,
    MonthlyFee,
    PromotedRate,
    Terms,
    Tier,
    Vat,
)
from settlement.domain.settling.fee_lines import REBATE, FeeLine
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.promotions import Agreement
from settlement.domain.settling.sales import Origin, Sale
from settlement.domain.settling.settlements import fee_postings
from settlement.domain.settling.split import divide_fee

MONTHLY_FEE = "monthly_fee"
MONTH_END_KINDS = REBATE, MONTHLY_FEE  # of ledger entries
EARNING_ORIGINS = Origin.REPORTED, Origin.CHECKOUT


def month_after(month: date) -> date:
    return (month.replace(day=28) + timedelta(4)).replace(day=1)


def month_before(day: date) -> date:
    return (day.replace(day=1) - timedelta(1)).replace(day=1)


def months_from(first: date, last: date) -> Iterator[date]:
    while first <= last:
        yield first
        first = month_after(first)


class SellerMonth(NamedTuple):
    month: date
    seller_id: str
    currency: str

    @classmethod
    def of(cls, sale: Sale, day_of: Callable[[datetime], date]) -> "SellerMonth":
        return cls(day_of(sale.completed_at).replace(day=1), sale.seller_id, sale.currency)

    @property
    def last_day(self) -> date:
        return month_after(self.month) - timedelta(1)


class LoadedContract(NamedTuple):
    contract: Contract
    loaded_at: datetime


def as_loaded_before(loads: Iterable[LoadedContract], instant: datetime) -> ContractBook:
    """`loads` are in the order of their recording."""
    return ContractBook(load.contract for load in loads if load.loaded_at < instant)


def as_corrections(
    agreements: Iterable[Agreement], loads: Sequence[LoadedContract], now: datetime
) -> list[LoadedContract]:
    """A corrected contract counts as loaded when the one that it displaces was."""
    book = ContractBook(load.contract for load in loads)
    since: dict[object, LoadedContract] = {}
    for load in loads:
        earlier = since.get(slot := load.contract.slot)
        if not earlier or earlier.contract.terms != load.contract.terms:  # a new name alone is no new loading
            since[slot] = load
    return [
        LoadedContract(each, since[was.slot].loaded_at if (was := book.in_force(*each.slot)) else now)
        for each in agreements
        if isinstance(each, Contract)
    ]


class TaxedFee(NamedTuple):
    """What one sum is kept for: a fee, under one treatment of VAT, since invoices tell those apart."""

    name: str
    vat_rate: Fraction | None
    vat_rounding: Rounding | None

    @classmethod
    def under(cls, terms: Terms, name: str, vat: Vat | None = None) -> "TaxedFee":
        taxed = (vat or terms.vat) != "none"
        return cls(name, terms.vat_rate, terms.vat_rounding) if taxed else cls(name, None, None)


@dataclass(frozen=True)
class Due:
    """What should stand for a charge, as the platform's revenue, and how that comes about."""

    amount: int = 0
    tax: int = 0
    tiers: tuple[Tier, ...] = ()  # those reached: several only if the contract changed in the month
    sales: int = 0  # that earn a rebate
    commission: int = 0  # charged on them
    fee: MonthlyFee | None = None


def tier_reached(terms: Terms, net_sales: int) -> Tier | None:
    return next((tier for tier in reversed(terms.tiers) if tier.threshold <= net_sales), None)


@lru_cache(maxsize=1000)
def at_rate(terms: Terms, rate: Fraction) -> Terms:
    """A tier lies over the terms as a promotion does, so it lowers a rate and leaves all else."""
    lowest = min(rate, terms.promotion.fee_rate) if terms.promotion else rate
    return replace(terms, promotion=PromotedRate(REBATE, lowest))


def rebate_on(history: SaleHistory, terms: Terms, net_sales: int) -> Due | None:
    """On what stands of the sale's commission after its refunds."""
    if history.sale.origin not in EARNING_ORIGINS or not (tier := tier_reached(terms, net_sales)):
        return None
    charged, at_tier = (history.expected(each).fees[0] for each in (terms, at_rate(terms, tier.fee_rate)))
    amount, tax = min(at_tier.amount - charged.amount, 0), min(at_tier.tax - charged.tax, 0)
    return Due(amount, tax, (tier,), 1, charged.amount) if amount or tax else None


class MonthTally:
    """What should stand for one seller's month. It is given the sales one by one, and keeps none."""

    def __init__(self, net_sales: int) -> None:
        self.net_sales = net_sales
        self.due: dict[TaxedFee, Due] = {}

    def add_sale(self, history: SaleHistory, terms: Terms) -> None:
        if more := rebate_on(history, terms, self.net_sales):
            due = self.due.get(charge := TaxedFee.under(terms, REBATE), Due())
            self.due[charge] = Due(
                due.amount + more.amount,
                due.tax + more.tax,
                due.tiers if more.tiers[0] in due.tiers else tuple(sorted(due.tiers + more.tiers)),
                due.sales + 1,
                due.commission + more.commission,
            )

    def add_monthly_fees(self, contract: Contract | None) -> None:
        if contract is None:
            return
        for fee in contract.terms.monthly_fees:
            amount, tax = divide_fee(
                0 if fee.waived_at(self.net_sales) else fee.amount, contract.terms, fee.vat
            )
            self.due[TaxedFee.under(contract.terms, fee.name, fee.vat)] = Due(amount, tax, fee=fee)

    @property
    def lines(self) -> list[FeeLine]:
        return [FeeLine(charge.name, due.amount, due.tax) for charge, due in self.due.items()]


class MonthEndFee(NamedTuple):
    """One change to what is booked for a charge. Each has a ledger entry of its own."""

    of: SellerMonth
    turn: int  # how many the seller's month had before
    charge: TaxedFee
    amount: int
    tax: int
    net_sales: int
    due: Due  # what stands with it

    @property
    def kind(self) -> str:
        return REBATE if self.charge.name == REBATE else MONTHLY_FEE

    @property
    def line(self) -> FeeLine:
        return FeeLine(self.charge.name, self.amount, self.tax)

    @property
    def source_key(self) -> str:
        month, seller_id, currency = self.of
        return key_of("month_end", f"{month:%Y-%m}", seller_id, currency, str(self.turn))

    def entry(self, at: datetime, due_on: date) -> Entry:
        return Entry(
            self.source_key, self.kind, self.of.currency, at, postings_of(self.line, self.of, due_on)
        )


def postings_of(line: FeeLine, of: SellerMonth, due_on: date | None = None) -> tuple[Posting, ...]:
    payable = Posting(Account.SELLER_PAYABLE, line.amount + line.tax, of.seller_id, due_on)
    return fee_postings(line, of.seller_id) + without_zeros(payable)


def still_to_book(of: SellerMonth, tally: MonthTally, booked: Sequence[MonthEndFee]) -> list[MonthEndFee]:
    """What should stand, less what is booked. Once these are booked too, it is nothing."""
    missing: list[MonthEndFee] = []
    for charge in sorted({*tally.due, *(row.charge for row in booked)}, key=repr):
        due, rows = tally.due.get(charge, Due()), [row for row in booked if row.charge == charge]
        amount, tax = due.amount - sum(row.amount for row in rows), due.tax - sum(row.tax for row in rows)
        if amount or tax:
            turn = len(booked) + len(missing)
            missing.append(MonthEndFee(of, turn, charge, amount, tax, tally.net_sales, due))
    return missing
