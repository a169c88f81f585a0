"""Where an outsider's record and ours disagree."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

MAX_EVIDENCE = 50


class Kind(StrEnum):
    MISSING_HERE = "missing_here"
    MISSING_THERE = "missing_there"
    AMOUNT_DIFFERS = "amount_differs"
    FEE_DIFFERS = "fee_differs"
    DUPLICATE = "duplicate"


class Source(StrEnum):
    GATEWAY = "gateway"
    BANK = "bank"


class Subject(StrEnum):
    CHARGE = "charge"
    REFUND = "refund"  # chargebacks too
    FEE = "fee"
    ADJUSTMENT = "adjustment"
    REPORT = "report"  # a gateway's payout is not the sum of its lines
    DEPOSIT = "deposit"  # from the gateway
    PAYOUT = "payout"  # to a seller
    STATEMENT = "statement"  # its lines do not lead from one balance to the other


class Status(StrEnum):
    OPEN = "open"
    CLEARED = "cleared"  # by itself, when the other side arrived
    MATCHED = "matched"  # by hand
    RESOLVED = "resolved"  # by a person's reason, and perhaps a correcting entry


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
    kind: Kind
    subject: Subject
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


@dataclass(frozen=True, kw_only=True, slots=True)
class Discrepancy(Mismatch):
    id: int
    source: Source
    difference: int  # theirs less ours, less what earlier correcting entries have taken up
    status: Status
    corrected: bool  # resolved with a correcting entry
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None
    reason: str | None

    def age_in_days(self, today: date) -> int:
        """Counted from when the money moved, not from when we noticed."""
        return max((today - self.occurred_on).days, 0)


def total(records: Sequence[Evidence]) -> int:
    return sum(record.amount for record in records)
