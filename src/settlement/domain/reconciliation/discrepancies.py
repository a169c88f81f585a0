"""Where an outsider's record and ours disagree."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import check_amount
from settlement.domain.ledger import Account, Entry, Posting

MAX_EVIDENCE = 50
CONFIRMED, RECORDED = "the suggestion was confirmed", "the debit was recorded as a payout"
# A suggestion is part of its key, so one that changes is another discrepancy, with another id.
_SUGGESTION = re.compile(r"bank_line/\d+/(likely|perhaps)/(.+)")
_OF_A_LINE = re.compile(r"bank_line/(\d+)(/.*)?")
_UNKNOWN_DEBIT = re.compile(r"bank_line/\d+/unknown/(.+)")
_NAMED_DEBIT = re.compile(r"bank_line/\d+/named")
_DEBITED = re.compile(r"payout/[^/]+/debited")


class DiscrepancyKind(StrEnum):
    MISSING_HERE = "missing_here"
    MISSING_THERE = "missing_there"
    AMOUNT_DIFFERS = "amount_differs"
    FEE_DIFFERS = "fee_differs"
    DUPLICATE = "duplicate"


class DiscrepancySource(StrEnum):
    GATEWAY = "gateway"
    BANK = "bank"


class DiscrepancySubject(StrEnum):
    CHARGE = "charge"
    REFUND = "refund"  # chargebacks too
    FEE = "fee"
    ADJUSTMENT = "adjustment"
    REPORT = "report"  # a gateway's payout is not the sum of its lines
    DEPOSIT = "deposit"  # from the gateway
    PAYOUT = "payout"  # to a seller
    STATEMENT = "statement"  # its lines do not lead to its closing balance, or one is missing before it


class DiscrepancyStatus(StrEnum):
    OPEN = "open"
    CLEARED = "cleared"  # by itself, when the other side arrived
    MATCHED = "matched"  # by hand
    RESOLVED = "resolved"  # by a person's reason, and perhaps a correcting entry
    WITHDRAWN = "withdrawn"  # with the import that caused it


class Evidence(NamedTuple):
    """One record of either side."""

    what: str
    amount: int  # above zero for money that comes to us
    day: date
    place: str  # a file and its line, or our record


@dataclass(frozen=True, kw_only=True, slots=True)
class Mismatch:
    """What a check sees now. `key` names the thing compared, and is the same on every run."""

    key: str
    kind: DiscrepancyKind
    subject: DiscrepancySubject
    currency: str
    # Both count the subject's own direction as positive: a refund of 5,000 is 5,000.
    ours: int
    theirs: int
    occurred_on: date
    detail: str
    order_id: str | None = None
    seller_ids: Sequence[str] = ()  # whose payouts it concerns
    our_evidence: Sequence[Evidence] = ()
    their_evidence: Sequence[Evidence] = ()

    @property
    def suggested(self) -> str | None:
        """The transfer that a bank line is thought to be."""
        return found[2] if (found := _SUGGESTION.fullmatch(self.key)) else None

    @property
    def line_id(self) -> int | None:
        """Of the bank line that it is about."""
        return int(found[1]) if (found := _OF_A_LINE.fullmatch(self.key)) else None

    @property
    def transfer_key(self) -> str:
        """For one about a transfer that the bank has not shown."""
        return self.our_evidence[0].place if self.is_debited_not_returned else self.key

    @property
    def is_likely(self) -> bool:
        """Whether nothing speaks against the suggestion, so that it may be confirmed in bulk."""
        return bool((found := _SUGGESTION.fullmatch(self.key)) and found[1] == "likely")

    @property
    def unknown_reference(self) -> str | None:
        """What a debit quotes, if we have sent no such payout or run."""
        return found[1] if (found := _UNKNOWN_DEBIT.fullmatch(self.key)) else None

    @property
    def heading(self) -> str:
        """Its kind, unless there is a more telling word."""
        if self.is_debited_not_returned:
            return "debited_not_returned"
        if self.is_named_debit:
            return "named_debit"
        return "suggestion" if self.suggested else "unknown_debit" if self.unknown_reference else self.kind

    @property
    def is_named_debit(self) -> bool:
        """It has a seller's account holder's name, or the amount owed, and no payout of ours explains it."""
        return bool(_NAMED_DEBIT.fullmatch(self.key))

    @property
    def is_debited_not_returned(self) -> bool:
        return bool(_DEBITED.fullmatch(self.key))


@dataclass(frozen=True, kw_only=True, slots=True)
class Discrepancy(Mismatch):
    id: int
    source: DiscrepancySource
    difference: int  # theirs less ours, less what earlier correcting entries have taken up
    status: DiscrepancyStatus
    corrected: bool  # resolved with a correcting entry
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None
    reason: str | None

    def age_in_days(self, today: date) -> int:
        """Counted from when the money moved, not from when we noticed."""
        return max((today - self.occurred_on).days, 0)

    def check_resolvable(self, seen: int | None, override: bool) -> None:
        """`seen` is the difference that the person saw."""
        if seen not in (None, self.difference):
            raise Conflict(
                "the difference has changed since you opened it; review it again", code="difference_changed"
            )
        self.check_not_unknown_debit()
        if self.is_debited_not_returned and not override:
            raise Conflict(
                "resolving this pays the seller again; import the statement with the return, or record the debit as a payout, or else override",
                code="resolving_pays_again",
            )

    @property
    def is_matchable(self) -> bool:
        if self.source is DiscrepancySource.BANK:
            return self.subject is not DiscrepancySubject.STATEMENT
        of_an_order = self.subject in (DiscrepancySubject.CHARGE, DiscrepancySubject.REFUND)
        return of_an_order and self.kind is DiscrepancyKind.MISSING_HERE and not self.our_evidence

    @property
    def is_decided(self) -> bool:
        return self.status in (DiscrepancyStatus.RESOLVED, DiscrepancyStatus.MATCHED)

    @property
    def is_recorded_payout(self) -> bool:
        return (self.status, self.reason) == (DiscrepancyStatus.MATCHED, RECORDED)

    def check_reopenable(self) -> None:
        if not self.is_decided:
            raise Conflict(
                "discrepancy {id} is {status}; only one that a person resolved or matched can be reopened",
                code="discrepancy_not_decided",
                id=self.id,
                status=self.status,
            )

    def check_not_unknown_debit(self) -> None:
        if self.unknown_reference:
            raise Conflict(
                "this debit must be recorded as a payout, or two people must say that it is not ours",
                code="debit_unexplained",
            )


class DiscrepancyChanges(NamedTuple):
    opened: int = 0
    cleared: int = 0

    def plus(self, other: "DiscrepancyChanges") -> "DiscrepancyChanges":
        return DiscrepancyChanges(self.opened + other.opened, self.cleared + other.cleared)


@dataclass(frozen=True)
class Reopening:
    discrepancy_id: int


class Undoing(NamedTuple):
    """Says that a check runs because something was taken back."""

    actor: str
    reason: str
    doubted: Collection[int] = ()  # resolved discrepancies, which are withdrawn unless they are still seen
    closes_as: DiscrepancyStatus = DiscrepancyStatus.WITHDRAWN  # an open one that is no longer seen
    days: tuple[date, date] | None = None  # on which what was found missing must be proved so afresh


class Selection(NamedTuple):
    status: DiscrepancyStatus | None = DiscrepancyStatus.OPEN
    source: DiscrepancySource | None = None
    order_id: str | None = None
    seller_id: str | None = None


class Disowned(NamedTuple):
    said_by: str
    said_at: datetime


# What a seller is owed changes only by an adjustment, which a second person approves.
CORRECTABLE = (
    Account.GATEWAY_RECEIVABLE,
    Account.BANK,
    Account.GATEWAY_FEE_EXPENSE,
    Account.INPUT_VAT,
    Account.WRITE_OFFS,
    Account.OPENING_BALANCES,
)


class CorrectingAccounts(NamedTuple):
    """An entry for the size of the difference."""

    debit: Account
    credit: Account

    def entry_for(self, discrepancy: Discrepancy, at: datetime) -> Entry:
        for side, account in self._asdict().items():
            if account not in CORRECTABLE:
                raise Invalid(
                    side,
                    "must be one of {choices}; change a seller's balance with an adjustment",
                    choices=", ".join(CORRECTABLE),
                )
        if self.debit is self.credit:
            raise Invalid("credit", "must be another account than the debit")
        check_amount("difference", amount := abs(discrepancy.difference))
        postings = Posting(self.debit, amount), Posting(self.credit, -amount)
        return Entry(correction_key(discrepancy.id), "discrepancy", discrepancy.currency, at, postings)


def correction_key(discrepancy_id: int) -> str:
    return f"discrepancy/{discrepancy_id}"


def suggestion_key(line_key: str, transfer_key: str, likely: bool) -> str:
    return f"{line_key}/{'likely' if likely else 'perhaps'}/{transfer_key}"


def unknown_debit_key(line_key: str, reference: str) -> str:
    return f"{line_key}/unknown/{reference}"


def named_debit_key(line_key: str) -> str:
    return f"{line_key}/named"


def debited_key(payout_id: str) -> str:
    return f"payout/{payout_id}/debited"


def total(records: Sequence[Evidence]) -> int:
    return sum(record.amount for record in records)
