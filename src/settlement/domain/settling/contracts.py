"""What the platform has agreed with its sellers, and from when."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal
from unicodedata import normalize

from settlement.domain.errors import Invalid, Refusal, either
from settlement.domain.fields import check_id
from settlement.domain.money import MAX_AMOUNT, Rounding, decimals_of
from settlement.domain.settling.fee_lines import ADJUSTMENTS, COMMISSION, REBATE
from settlement.domain.settling.methods import METHODS, PREPAID_METHOD, UNKNOWN_METHOD, method_named
from settlement.domain.settling.schedule import Schedule

EVERY_SELLER = ""
THE_BEGINNING = date.min
MAX_RESERVE_DAYS = 3650
MAX_FEES = 20

FeeBase = Literal["gross", "discounted", "paid"]
Vat = Literal["on_top", "included", "none"]
OnRefund = Literal["returned", "kept"]


def percent(rate: Fraction) -> str:
    return f"{(Decimal(rate.numerator * 100) / rate.denominator).normalize():f}%"


@lru_cache(maxsize=10_000)
def category_named(written: str | None) -> str:
    """People type "Books" and "books" alike. Empty for a sale that has none."""
    return normalize("NFC", (written or "").strip()).casefold()


def _check_price(prefix: str, rate: Fraction, fixed: int, floor: int = 0, cap: int | None = None) -> None:
    check_rate(f"{prefix}rate", rate)
    for name, amount in ("fixed", fixed), ("min", floor), ("max", cap or 0):
        _check_amount(prefix + name, amount)
    if cap is not None and cap < floor:
        raise Invalid(f"{prefix}max", "is below {other}", other=f"{prefix}min")


def check_rate(name: str, rate: Fraction) -> None:
    if not 0 <= rate <= 1:
        raise Invalid(name, "{rate} is not between 0% and 100%", rate=percent(rate))


@dataclass(frozen=True)
class CategoryFee:
    category: str  # in case-folded letters, since people type "Books" and "books" alike
    fee_rate: Fraction
    fee_fixed: int = 0

    def __post_init__(self) -> None:
        _check_price("fee_", self.fee_rate, self.fee_fixed)


@dataclass(frozen=True)
class MethodFee:
    """It replaces a fee's rate, fixed part, floor and cap."""

    method: str
    rate: Fraction = Fraction(0)
    fixed: int = 0
    min: int = 0
    max: int | None = None

    def __post_init__(self) -> None:
        _check_price("", self.rate, self.fixed, self.min, self.max)


@dataclass(frozen=True, kw_only=True)
class Fee:
    name: str
    rate: Fraction = Fraction(0)
    fixed: int = 0
    min: int = 0
    max: int | None = None
    base: FeeBase = "gross"
    vat: Vat | None = None  # None follows the contract
    on_refund: OnRefund = "returned"
    by_method: tuple[MethodFee, ...] = ()  # sorted by method

    def __post_init__(self) -> None:
        check_id("name", self.name)
        _check_price("", self.rate, self.fixed, self.min, self.max)

    def for_method(self, written: str | None) -> "Fee":
        """A method that we know and the fee does not list pays the fee's own price. No other is guessed at."""
        if fee := self._by_method.get(method_named(written or "")) or self._by_method.get(UNKNOWN_METHOD):
            return fee
        if not written:
            raise Invalid(
                "payment_method",
                'is needed, since the fee "{fee}" depends on it',
                code="method_needed",
                fee=self.name,
            )
        raise Invalid(
            "payment_method",
            'the fee "{fee}" has no price for {text!r}; it has one for {methods}',
            code="method_unknown",
            fee=self.name,
            text=written,
            methods=either(self._by_method),
        )

    @cached_property
    def _by_method(self) -> dict[str, "Fee"]:
        return dict.fromkeys((*METHODS, PREPAID_METHOD), self) | {
            own.method: replace(self, rate=own.rate, fixed=own.fixed, min=own.min, max=own.max)
            for own in self.by_method
        }


def _check_amount(name: str, amount: int) -> None:
    if not 0 <= amount <= MAX_AMOUNT:
        raise Invalid(name, "must be between 0 and {limit:,} minor units", limit=MAX_AMOUNT)


@dataclass(frozen=True, order=True)
class Tier:
    """The commission's rate for a whole month whose net sales reach the threshold."""

    threshold: int
    fee_rate: Fraction

    def __post_init__(self) -> None:
        _check_amount("from", self.threshold)
        check_rate("fee_rate", self.fee_rate)


@dataclass(frozen=True)
class MonthlyFee:
    name: str
    amount: int
    waived_below: int | None = None  # net sales in the month
    vat: Vat | None = None  # None follows the contract

    def __post_init__(self) -> None:
        check_id("name", self.name)
        _check_amount("amount", self.amount)
        _check_amount("waived_below", self.waived_below or 0)

    def waived_at(self, net_sales: int) -> bool:
        return self.waived_below is not None and net_sales < self.waived_below


@dataclass(frozen=True)
class PromotedRate:
    name: str
    fee_rate: Fraction


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Everything that decides a sale's figures and its date. The `fee_` terms are the commission's."""

    fee_rate: Fraction
    fee_fixed: int = 0
    fee_base: FeeBase = "gross"
    fee_rounding: Rounding = Rounding.DOWN
    vat: Vat = "on_top"
    vat_rate: Fraction = Fraction(1, 10)
    vat_rounding: Rounding = Rounding.DOWN
    reserve_rate: Fraction = Fraction(0)
    reserve_days: int = 30
    categories: tuple[CategoryFee, ...] = ()  # sorted by category, so equal terms compare equal
    schedule: Schedule = field(default_factory=Schedule)
    fee_min: int = 0
    fee_max: int | None = None
    fee_on_refund: OnRefund = "returned"
    fees: tuple[Fee, ...] = ()  # those after the commission
    cap_fees_at_sale: bool = False
    promotion: PromotedRate | None = None  # only ever on a sale's terms, never on a contract's
    tiers: tuple[Tier, ...] = ()  # by threshold
    monthly_fees: tuple[MonthlyFee, ...] = ()

    def __post_init__(self) -> None:
        _check_price("fee_", self.fee_rate, self.fee_fixed, self.fee_min, self.fee_max)
        for key in "fees", "tiers", "monthly_fees":
            if len(getattr(self, key)) > MAX_FEES:
                raise Invalid(key, "a contract can have at most {limit}", limit=MAX_FEES)
        taken = {COMMISSION, ADJUSTMENTS, REBATE}
        for key in "fees", "monthly_fees":
            for fee in getattr(self, key):
                if fee.name.casefold() in taken:
                    raise Invalid(key, "the name {name!r} is taken", name=fee.name)
                taken.add(fee.name.casefold())
        for lower, higher in pairwise(self.tiers):
            if higher.threshold <= lower.threshold or higher.fee_rate >= lower.fee_rate:
                raise Invalid(
                    "tiers", "each must begin at higher sales than the one before, and have a lower rate"
                )
        check_rate("vat_rate", self.vat_rate)
        check_rate("reserve_rate", self.reserve_rate)
        if not 0 <= self.reserve_days <= MAX_RESERVE_DAYS:
            raise Invalid("reserve_days", "must be between 0 and {limit}", limit=MAX_RESERVE_DAYS)

    def fee_for(self, category: str | None) -> tuple[Fraction, int]:
        """The contract's own rate and fixed fee. A listed category replaces both."""
        wanted = category_named(category)
        for listed in self.categories:
            if listed.category == wanted:
                return listed.fee_rate, listed.fee_fixed
        return self.fee_rate, self.fee_fixed

    def fees_for(self, category: str | None) -> tuple[Fee, ...]:
        """Every fee, the commission first."""
        return (self.categories and self._fees.get(category_named(category))) or self._fees[""]

    def vat_of(self, fee_name: str) -> Vat:
        return next((fee.vat for fee in self.fees if fee.name == fee_name), None) or self.vat

    @property
    def by_the_month(self) -> bool:
        return bool(self.tiers or self.monthly_fees)

    @cached_property
    def goes_by_method(self) -> bool:
        return any(fee.by_method for fee in self.fees)

    @cached_property
    def _fees(self) -> dict[str, tuple[Fee, ...]]:
        by_category = {}
        for listed in *reversed(self.categories), CategoryFee("", self.fee_rate, self.fee_fixed):
            commission = Fee(
                name=COMMISSION,
                rate=min(listed.fee_rate, self.promotion.fee_rate) if self.promotion else listed.fee_rate,
                fixed=listed.fee_fixed,
                min=self.fee_min,
                max=self.fee_max,
                base=self.fee_base,
                on_refund=self.fee_on_refund,
            )
            by_category[listed.category] = commission, *self.fees
        return by_category


@dataclass(frozen=True, kw_only=True)
class Contract:
    """Terms for one seller, or for every seller without any, in one currency."""

    name: str
    currency: str
    terms: Terms
    seller_id: str = EVERY_SELLER
    effective_from: date = THE_BEGINNING
    # Sorted; none lets any category in. They are not among the terms, so adding one changes no settled sale.
    all_categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_id("name", self.name)
        decimals_of(self.currency)
        if self.seller_id != EVERY_SELLER:
            check_id("sellers", self.seller_id)

    @property
    def slot(self) -> tuple[str, str, date]:
        """At most one contract holds a slot."""
        return self.seller_id, self.currency, self.effective_from

    def check_category(self, category: str | None) -> None:
        if not self.all_categories or category_named(category) in self.all_categories:
            return
        if not category:
            raise Invalid(
                "category",
                'is needed, since contract "{name}" lists all its categories',
                code="category_needed",
                name=self.name,
            )
        raise Invalid(
            "category",
            '{text!r} is not among the categories of contract "{name}"',
            code="category_unlisted",
            text=category,
            name=self.name,
        )


class ContractBook:
    def __init__(self, contracts: Iterable[Contract]) -> None:
        """A later contract replaces an earlier one in the same slot."""
        self._latest_first: dict[tuple[str, str], list[Contract]] = defaultdict(list)
        for _, contract in sorted({c.slot: c for c in contracts}.items(), reverse=True):
            self._latest_first[contract.seller_id, contract.currency].append(contract)

    def in_force(self, seller_id: str, currency: str, day: date) -> Contract | None:
        for holder in (seller_id, EVERY_SELLER):
            for contract in self._latest_first.get((holder, currency), ()):
                if contract.effective_from <= day:
                    return contract
        return None


_PERCENT = re.compile(r"(-?\d{1,3}(?:\.\d{1,8}|,\d{1,2})?)\s*[%％]")


def parse_rate(value: object) -> Fraction:
    if value == "0":
        return Fraction(0)
    if isinstance(value, str) and (found := _PERCENT.fullmatch(value.strip())):
        return Fraction(found[1].replace(",", ".")) / 100
    raise Refusal(
        '{value} is not a rate; write it in quotes with a percent sign, such as "3.5%"',
        value=repr(value)[:40],
    )
