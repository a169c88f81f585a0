"""Payouts, the runs that they are sent in, and their ledger entries."""

from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.keys import key_of
from settlement.domain.ledger import Account, Entry, Posting, without_zeros
from settlement.domain.sellers import BankAccount

WITHHOLDING_CURRENCY = "KRW"
# The entries by which payouts themselves move a seller's payable. They are nothing to be paid.
SENT_KIND, RETURN_KIND = "payout", "payout_return"


class Withheld(NamedTuple):
    income_tax: int = 0
    local_tax: int = 0


def withholding_on(won: int) -> Withheld:
    """3% income tax, and a tenth of that as local tax, each cut down to 10 won."""
    income_tax = won * 3 // 1000 * 10
    return Withheld(income_tax, income_tax // 100 * 10)


class Status(StrEnum):
    DRAFT = "draft"
    APPROVED = "approved"
    SENT = "sent"  # frozen and booked; the bank has not answered
    PAID = "paid"
    RETURNED = "returned"
    VOID = "void"


UNSENT = frozenset({Status.DRAFT, Status.APPROVED})


def run_id_of(number: int) -> str:
    return f"R{number:06}"


def payout_id_of(number: int) -> str:
    """Also the bank's reference, so it must fit the memo of a Korean transfer."""
    return f"P{number:09}"


class Run(NamedTuple):
    run_id: str
    day: date
    currency: str
    sandbox: bool  # it pays sales for which no real money came in
    drafted_by: str
    drafted_at: datetime
    rail: str | None = None
    sent_by: str | None = None
    sent_at: datetime | None = None


class RunSummary(NamedTuple):
    run: Run
    counts: dict[Status, int]
    amount: int  # of the payouts that are not void
    withheld: int

    @property
    def status(self) -> Status:
        """That of its least advanced payout."""
        return next(status for status in Status if status in self.counts)


class Payout(NamedTuple):
    payout_id: str
    run_id: str
    day: date
    seller_id: str
    currency: str
    gross: int
    income_tax: int
    local_tax: int
    account: BankAccount
    status: Status = Status.DRAFT
    reason: str = ""  # why it is void, was returned, or lost its approval
    approved_by: str | None = None
    approved_at: datetime | None = None
    sent_at: datetime | None = None
    paid_at: datetime | None = None
    returned_at: datetime | None = None

    @property
    def withheld(self) -> int:
        return self.income_tax + self.local_tax

    @property
    def amount(self) -> int:
        """What is transferred."""
        return self.gross - self.withheld

    def sending_entry(self, at: datetime) -> Entry:
        return self._entry(
            "sent",
            SENT_KIND,
            at,
            Posting(Account.SELLER_PAYABLE, self.gross, self.seller_id, self.day),
            Posting(Account.PAYOUTS_IN_TRANSIT, -self.amount, self.seller_id),
            Posting(Account.WITHHOLDING_PAYABLE, -self.withheld, self.seller_id),
        )

    def payment_entry(self, at: datetime) -> Entry:
        arrived = Posting(Account.PAYOUTS_IN_TRANSIT, self.amount, self.seller_id)
        return self._entry("paid", "payout_paid", at, arrived, Posting(Account.BANK, -self.amount))

    def return_entry(self, at: datetime) -> Entry:
        return self._entry(
            "returned",
            RETURN_KIND,
            at,
            Posting(Account.BANK, self.amount)
            if self.paid_at
            else Posting(Account.PAYOUTS_IN_TRANSIT, self.amount, self.seller_id),
            Posting(Account.WITHHOLDING_PAYABLE, self.withheld, self.seller_id),
            Posting(Account.SELLER_PAYABLE, -self.gross, self.seller_id, self.day),
        )

    def _entry(self, step: str, kind: str, at: datetime, *postings: Posting) -> Entry:
        return Entry(
            key_of("payout", self.payout_id, step), kind, self.currency, at, without_zeros(*postings)
        )


class LeftOut(NamedTuple):
    seller_id: str
    currency: str
    due: int  # carried forward; negative if the seller owes it
    reason: str
