"""Whether a seller may be paid, and how much: decided at drafting, and again at sending."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import (
    WITHHOLDING_CURRENCY,
    Payout,
    PayoutRun,
    Withheld,
    withholding_on,
)
from settlement.domain.payouts.sellers import BankAccount, Hold, HoldTarget, PayoutTerms
from settlement.domain.settling.sales import SaleKey

UNCLAIMED = ""


class Payee(NamedTuple):
    """Sandbox money is never added to real money, nor set against it."""

    seller_id: str
    currency: str
    sandbox: bool


class Portion(NamedTuple):
    """A sum of items that are due to a payee, and not sent yet. An item is a posting on its payable."""

    amount: int
    claimed_by: str = UNCLAIMED  # a payout's id
    sale: SaleKey | None = None  # given only where a hold names the sale's order


@dataclass(frozen=True)
class PayoutBlocks:
    holds: Mapping[HoldTarget, Hold]
    unsettled_refunds: Mapping[str, SaleKey]  # one for each seller that has any
    discrepancies: Mapping[tuple[str, str], int]  # their sum, where too large; by seller and currency
    disputed_orders: Collection[HoldTarget]  # that a gateway's report contradicts, by any amount
    held_by_bank: Mapping[str, str]  # by seller, why the bank may have paid it already

    @property
    def held_orders(self) -> list[HoldTarget]:
        held = {target._replace(line_id="") for target in self.holds if target.order_id}
        return sorted(held.union(self.disputed_orders))

    def why_held(self, sale: SaleKey) -> str | None:
        order = HoldTarget(sale.seller_id, sale.order_id)
        if hold := self.holds.get(order._replace(line_id=sale.line_id)) or self.holds.get(order):
            return hold.reason
        return Phrase("the gateway's report differs") if order in self.disputed_orders else None

    def held_among(self, portions: Collection[Portion]) -> dict[SaleKey, int]:
        """What holds keep from the seller. A hold never shields a debt, such as a paid sale's refund."""
        by_sale: dict[SaleKey, int] = {}
        for amount, _, sale in portions:
            if sale and self.why_held(sale):
                by_sale[sale] = by_sale.get(sale, 0) + amount
        return {sale: amount for sale, amount in by_sale.items() if amount > 0}

    def free_among(self, portions: Iterable[Portion]) -> int:
        """What a draft would take: all that is unclaimed and not held."""
        unclaimed = [portion for portion in portions if portion.claimed_by == UNCLAIMED]
        return sum(portion.amount for portion in unclaimed) - sum(self.held_among(unclaimed).values())

    def against(self, seller: PayoutTerms, currency: str) -> str | None:
        if hold := self.holds.get(HoldTarget(seller.seller_id)):
            return Phrase("the seller is on hold: {reason}", reason=hold.reason)
        if reason := self.held_by_bank.get(seller.seller_id):
            return reason
        if sale := self.unsettled_refunds.get(seller.seller_id):
            return Phrase(
                "a refund of order {order} is recorded but not settled",
                code="refund_not_settled",
                order=sale.order_id,
            )
        if amount := self.discrepancies.get((seller.seller_id, currency)):
            return Phrase("the seller has open discrepancies of {amount}", amount=Money(amount, currency))
        if seller.withholding and currency != WITHHOLDING_CURRENCY:
            return Phrase(
                "withholding is set, and its rules are for {currency} only", currency=WITHHOLDING_CURRENCY
            )
        return None


def withheld_from(seller: PayoutTerms, gross: int) -> Withheld:
    return withholding_on(gross) if seller.withholding else Withheld()


def new_payout(id: str, run: PayoutRun, seller: PayoutTerms, account: BankAccount, gross: int) -> Payout:
    withheld = withheld_from(seller, gross)
    return Payout(id, run.run_id, run.day, seller.seller_id, run.currency, gross, *withheld, account)


def held_reason(sale: SaleKey, blocks: PayoutBlocks) -> str:
    return Phrase(
        "order {order}, line {line} is on hold: {reason}",
        order=sale.order_id,
        line=sale.line_id,
        reason=blocks.why_held(sale),
    )


def why_not_draft(seller: PayoutTerms | None, due: Money, blocks: PayoutBlocks) -> str | None:
    if seller is None or seller.account is None:
        return Phrase("the seller has no bank details")
    if due.amount < 0:
        return Phrase("the balance is negative, and carries forward")
    if reason := blocks.against(seller, due.currency):
        return reason
    if seller.is_below_minimum(due):
        return Phrase(
            "it is below the minimum payout of {minimum} {currency}, and carries forward",
            minimum=f"{seller.minimum_payout:,f}",
            currency=due.currency,
        )
    return None


def why_not_send(
    payout: Payout, seller: PayoutTerms, portions: Sequence[Portion], blocks: PayoutBlocks
) -> str | None:
    """`portions` are all that is due to the payee by some day, this payout's own included."""
    own = [p for p in portions if p.claimed_by == payout.payout_id]
    if sum(p.amount for p in own) != payout.gross:
        return Phrase("it does not add up to the items that it claimed")
    if reason := blocks.against(seller, payout.currency):
        return reason
    if withheld_from(seller, payout.gross) != (payout.income_tax, payout.local_tax):
        return Phrase("the seller's withholding was changed")
    for sale in blocks.held_among(own):
        return Phrase("a sale in it is on hold: {sale}", sale=sale)
    # Another unsent payout may have claimed a refund of a sale in this one. Its credits are its own.
    elsewhere = sum(p.amount for p in portions if p.claimed_by not in (UNCLAIMED, payout.payout_id))
    if (excess := -blocks.free_among(portions) - min(elsewhere, 0)) > 0:
        return Phrase(
            "a later refund or charge makes it {excess} too large", excess=Money(excess, payout.currency)
        )
    return None
