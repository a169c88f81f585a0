"""Promotions, and the terms that a sale gets from its contract and any promotion over it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from fractions import Fraction
from hashlib import sha256
from typing import Literal, NamedTuple

from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import check_id
from settlement.domain.money import decimals_of
from settlement.domain.settling.contracts import (
    EVERY_SELLER,
    Contract,
    ContractBook,
    PromotedRate,
    Terms,
    category_named,
    check_rate,
)
from settlement.domain.settling.sales import Sale
from settlement.domain.settling.split import fees_on


class Occasion(NamedTuple):
    """All that decides which terms a sale gets."""

    seller_id: str
    currency: str
    category: str | None
    completed_on: date
    paid_on: date

    @classmethod
    def of(cls, sale: Sale, day_of: Callable[[datetime], date]) -> "Occasion":
        day = day_of(sale.completed_at)
        paid_on = day_of(sale.paid_at) if sale.paid_at else day
        return cls(sale.seller_id, sale.currency, sale.category, day, paid_on)


@dataclass(frozen=True, kw_only=True)
class Promotion:
    """A lower rate of commission for some days. All else stays the contract's."""

    name: str
    currency: str
    fee_rate: Fraction
    effective_from: date
    until: date  # included
    by: Literal["paid_at", "completed_at"] = "paid_at"
    sellers: tuple[str, ...] = ()  # sorted, as are the categories; none stands for all
    categories: tuple[str, ...] = ()
    withdrawn: bool = False

    def __post_init__(self) -> None:
        check_id("name", self.name)
        decimals_of(self.currency)
        check_rate("fee_rate", self.fee_rate)
        for seller_id in self.sellers:
            check_id("sellers", seller_id)
        if self.until < self.effective_from:
            raise Invalid(
                "until", "{last} is before the first day, {first}", last=self.until, first=self.effective_from
            )

    @property
    def slot(self) -> tuple[str, str, date]:
        """One of the same name and currency replaces it. No contract has such a slot, since ids hold no tab."""
        return f"\t{self.name}", self.currency, date.min

    def covers(self, occasion: Occasion) -> bool:
        """Given that it is for the seller and the currency."""
        day = occasion.paid_on if self.by == "paid_at" else occasion.completed_on
        return self.effective_from <= day <= self.until and (
            not self.categories or category_named(occasion.category) in self.categories
        )

    def overlaps(self, other: "Promotion") -> bool:
        """Given that they share a seller and the currency."""
        return max(self.effective_from, other.effective_from) <= min(self.until, other.until) and (
            not (self.categories and other.categories)
            or not set(self.categories).isdisjoint(other.categories)
        )


Agreement = Contract | Promotion


class Written(NamedTuple):
    """A promotion, or a contract with all the sellers who have it, as a person writes it."""

    agreement: Agreement
    sellers: tuple[str, ...]  # none stands for all
    parts: tuple[Agreement, ...]

    @property
    def version(self) -> str:
        return sha256(repr((self.agreement, self.sellers)).encode()).hexdigest()[:16]


def as_written(agreements: Iterable[Agreement]) -> list[Written]:
    alike: dict[tuple[Agreement, bool], list[Agreement]] = defaultdict(list)
    for each in agreements:
        if isinstance(each, Contract):
            alike[replace(each, seller_id=EVERY_SELLER), bool(each.seller_id)].append(each)
        else:
            alike[each, False].append(each)
    return [
        Written(
            shared,
            shared.sellers
            if isinstance(shared, Promotion)
            else tuple(sorted(part.slot[0] for part in parts if named)),
            tuple(parts),
        )
        for (shared, named), parts in alike.items()
    ]


def written_as(version: str, agreements: Iterable[Agreement]) -> Written:
    for written in as_written(agreements):
        if written.version == version:
            return written
    raise stale_terms()


def stale_terms() -> Conflict:
    return Conflict(
        "these terms, or the sales that they reach, have changed since you saw them; look at them again",
        code="terms_stale",
    )


class Governing(NamedTuple):
    contract: Contract
    promotion: Promotion | None


class TermsBook:
    def __init__(self, agreements: Iterable[Agreement]) -> None:
        """A later one replaces an earlier one in the same slot."""
        standing = {each.slot: each for each in agreements}.values()
        self._contracts = [each for each in standing if isinstance(each, Contract)]
        self.contract_in_force = ContractBook(self._contracts).in_force
        self._promotions: dict[tuple[str, str], list[Promotion]] = defaultdict(list)
        for each in standing:
            if isinstance(each, Promotion) and not each.withdrawn:
                for seller_id in each.sellers or [EVERY_SELLER]:
                    self._promotions[seller_id, each.currency].append(each)
        self._promoted: dict[tuple[int, int], Terms] = {}

    @property
    def prices_every_sale(self) -> bool:
        """Whether `terms_for` never raises."""
        return not any(each.all_categories or each.terms.goes_by_method for each in self._contracts)

    def terms_for(self, sale: Sale, day_of: Callable[[datetime], date]) -> Terms | None:
        """None without a contract. Raises `Invalid` if the contract has no price for such a sale."""
        contract = self.contract_in_force(sale.seller_id, sale.currency, day_of(sale.completed_at))
        if contract is None:
            return None
        contract.check_category(sale.category)
        if contract.terms.goes_by_method:
            fees_on(sale, contract.terms)
        if not self._promotions:
            return contract.terms
        return self.terms_of(Governing(contract, self._promotion(contract, Occasion.of(sale, day_of))))

    def governing(self, occasion: Occasion) -> Governing | None:
        contract = self.contract_in_force(occasion.seller_id, occasion.currency, occasion.completed_on)
        return Governing(contract, self._promotion(contract, occasion)) if contract else None

    def terms_of(self, governing: Governing) -> Terms:
        contract, promotion = governing
        if promotion is None:
            return contract.terms
        key = id(contract.terms), id(promotion)  # hashing them costs more than settling a sale
        if key not in self._promoted:
            rate = PromotedRate(promotion.name, promotion.fee_rate)
            self._promoted[key] = replace(contract.terms, promotion=rate)
        return self._promoted[key]

    def check_promotions(self, changed: Iterable[Agreement]) -> None:
        """Those among `changed` name no category that every contract refuses, and no two overlap."""
        for each in changed:
            if isinstance(each, Promotion) and each.categories and not each.withdrawn:
                holders = {EVERY_SELLER, *each.sellers}
                lists = {
                    contract.all_categories
                    for contract in self._contracts
                    if contract.currency == each.currency
                    and (not each.sellers or contract.seller_id in holders)
                }
                if lists and all(lists) and (unlisted := set(each.categories).difference(*lists)):
                    raise Invalid(
                        "categories",
                        'promotion "{name}" names {text!r}, which no contract of its sellers lists',
                        name=each.name,
                        text=min(unlisted),
                    )
        for first, second in self._rivals():
            if first.overlaps(second):
                raise Conflict(
                    'promotions "{first}" and "{second}" would both cover some sales on {day}; '
                    "give one of them other days, sellers or categories",
                    code="promotions_overlap",
                    first=first.name,
                    second=second.name,
                    day=max(first.effective_from, second.effective_from),
                )

    def _rivals(self) -> Iterator[tuple[Promotion, Promotion]]:
        for (seller_id, currency), own in self._promotions.items():
            general = self._promotions.get((EVERY_SELLER, currency), []) if seller_id else []
            for position, promotion in enumerate(own):
                yield from ((other, promotion) for other in (*general, *own[:position]))

    def _promotion(self, contract: Contract, occasion: Occasion) -> Promotion | None:
        """Two can cover a sale only if they go by different days of it. The lower rate then applies."""
        lowering = [
            promotion
            for holder in (occasion.seller_id, EVERY_SELLER)
            for promotion in self._promotions.get((holder, occasion.currency), ())
            if promotion.covers(occasion)
            and promotion.fee_rate < contract.terms.fee_for(occasion.category)[0]
        ]
        return min(lowering, key=lambda promotion: (promotion.fee_rate, promotion.name), default=None)
