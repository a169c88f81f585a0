"""Double-entry bookkeeping. A debit is positive and a credit negative."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import check_amount, check_id
from settlement.domain.money import Money, decimals_of

NO_SELLER = ""


class Account(StrEnum):
    GATEWAY_RECEIVABLE = "gateway_receivable"
    BANK = "bank"
    BUYER_FUNDS = "buyer_funds"  # paid for lines that are not complete yet
    PREPAID = "prepaid"  # points and gift cards that buyers spent, whose money the marketplace must bring
    SELLER_PAYABLE = "seller_payable"
    SELLER_RESERVE = "seller_reserve"
    PAYOUTS_IN_TRANSIT = "payouts_in_transit"
    FEE_REVENUE = "fee_revenue"
    VAT_PAYABLE = "vat_payable"
    WITHHOLDING_PAYABLE = "withholding_payable"
    DISCOUNT_EXPENSE = "discount_expense"
    GATEWAY_FEE_EXPENSE = "gateway_fee_expense"
    INPUT_VAT = "input_vat"  # on the gateways' fees
    WRITE_OFFS = "write_offs"
    OPENING_BALANCES = "opening_balances"
    ADJUSTMENTS = "adjustments"  # penalties and compensation, which bear no VAT and are not invoiced
    OWN_FUNDS = "own_funds"  # the marketplace's own money, put into the bank or taken out of it
    OWN_TRANSFERS = "own_transfers"  # on its way between two of our accounts
    BANK_CHARGES = "bank_charges"
    INTEREST_INCOME = "interest_income"


SELLER_ACCOUNTS = frozenset({Account.SELLER_PAYABLE, Account.SELLER_RESERVE})


class Posting(NamedTuple):
    account: Account
    amount: int
    # Required on a seller's accounts. On fees, VAT and withholding it says whom they came from.
    seller_id: str = NO_SELLER
    # On a seller's accounts: the day from which it counts towards a payout, or is released.
    due_on: date | None = None
    # On fee revenue and its VAT: which fee, unless it is the commission.
    fee_name: str = ""


class Unbalanced(Exception):
    """A fault in our own code, never in a caller's input."""


@dataclass(frozen=True)
class Entry:
    """One movement of money in one currency. `source_key` names its cause, which is booked once.

    Keys of entries about an order start with `order/<order id>/`, so one range finds them all.
    """

    source_key: str
    kind: str
    currency: str
    occurred_at: datetime
    postings: tuple[Posting, ...]

    def __post_init__(self) -> None:
        if not self.postings or sum([posting.amount for posting in self.postings]) != 0:
            raise Unbalanced(f"entry {self.source_key} does not balance: {self.postings}")

    @property
    def figures(self) -> Counter[tuple[object, ...]]:
        """What two entries with one source key must share to be the same."""
        return Counter((self.currency, p.account, p.amount, p.seller_id, p.fee_name) for p in self.postings)

    def booked_otherwise(self) -> Conflict:
        return Conflict(
            "{key} is already booked with other figures", code="entry_differs", key=self.source_key
        )


class Balance(NamedTuple):
    account: Account
    seller_id: str
    currency: str
    amount: int


def without_zeros(*postings: Posting) -> tuple[Posting, ...]:
    return tuple([posting for posting in postings if posting.amount])


# A seller's invoice and statement are made from the postings on these that name the seller.
_KEPT_BY_SELLER = {
    Account.FEE_REVENUE,
    Account.VAT_PAYABLE,
    Account.WITHHOLDING_PAYABLE,
    Account.DISCOUNT_EXPENSE,
}


class LetterCorrection(NamedTuple):
    """An entry for money that moved although its message is given up."""

    debit: Account
    credit: Account
    money: Money
    seller_id: str = NO_SELLER

    def check(self) -> None:
        accounts = {self.debit, self.credit}
        check_amount("amount", self.money.amount)
        decimals_of(self.money.currency)
        if self.debit is self.credit:
            raise Invalid("credit", "must be another account than the debit")
        if Account.SELLER_RESERVE in accounts:
            raise Invalid("account", "a reserve follows from its sale; use an adjustment")
        if Account.PAYOUTS_IN_TRANSIT in accounts:
            raise Invalid("account", "money in transit follows from its payout; use an adjustment")
        if self.seller_id or SELLER_ACCOUNTS & accounts:
            check_id("seller_id", self.seller_id)

    def postings(self, due_on: date) -> tuple[Posting, ...]:
        return tuple(
            Posting(account, signed, self.seller_id, due_on)
            if account in SELLER_ACCOUNTS
            else Posting(account, signed, self.seller_id if account in _KEPT_BY_SELLER else NO_SELLER)
            for account, signed in ((self.debit, self.money.amount), (self.credit, -self.money.amount))
        )
