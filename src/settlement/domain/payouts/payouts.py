"""Payouts and their runs: the life cycle, its ledger entries and its events."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import UNUSUAL, Conflict, Phrase
from settlement.domain.events import Event, key_of, new_event
from settlement.domain.ledger import Account, Entry, Posting, without_zeros
from settlement.domain.payouts.sellers import BankAccount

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


def sums_behind(transferred: int) -> list[int]:
    """The one or two sums that leave this much after withholding, the smaller first."""
    most = transferred * 1000 // 967 + 1
    near = range(max(most - 30, transferred), most + 1)  # the two taxes are cut by under 21 won in all
    return [gross for gross in near if gross - sum(withholding_on(gross)) == transferred]


class PayoutStatus(StrEnum):
    DRAFT = "draft"
    APPROVED = "approved"
    SENT = "sent"  # final and booked; the bank has not answered
    PAID = "paid"
    RETURNED = "returned"
    VOID = "void"


UNSENT = frozenset({PayoutStatus.DRAFT, PayoutStatus.APPROVED})
MARKED = frozenset({PayoutStatus.PAID, PayoutStatus.RETURNED})
_BECOMES = {
    PayoutStatus.DRAFT: {PayoutStatus.DRAFT, PayoutStatus.APPROVED, PayoutStatus.VOID},
    PayoutStatus.APPROVED: {PayoutStatus.DRAFT, PayoutStatus.SENT, PayoutStatus.VOID},
    PayoutStatus.SENT: {PayoutStatus.PAID, PayoutStatus.RETURNED},
    PayoutStatus.PAID: {PayoutStatus.RETURNED},
}
FIRST_VERSION = 1
# Why one that was recorded from a debit is returned when that is undone.
NEVER_MADE = Phrase("it was recorded from a debit by mistake, and was never made")
USUAL_DAYS_AHEAD = 7
UNKNOWN_RAIL = "unknown"  # of a run that the bank made, and that a restored backup had as unsent or lacked


def is_answered(payouts: Collection["Payout"]) -> bool:
    """Whether the bank may have had a run. Its file is then given out no more: it could only pay twice."""
    return any(payout.status in MARKED or payout.unmarked for payout in payouts)


def check_not_far_ahead(day: date, today: date) -> None:
    if (days := (day - today).days) > USUAL_DAYS_AHEAD:
        raise Conflict(
            "{day} is {days:,} days away. A run for it takes all that is due by then, today's items too, "
            "releases the reserves that end by then, and cannot be sent before that day",
            code=UNUSUAL,
            day=day,
            days=days,
        )


class PayoutRun(NamedTuple):
    run_id: str
    day: date
    currency: str
    sandbox: bool  # it pays sales for which no real money came in
    drafted_by: str
    drafted_at: datetime
    rail: str | None = None
    sent_by: str | None = None
    sent_at: datetime | None = None
    version: int = FIRST_VERSION  # rises when a seller's change alters what an approver would see

    def check_version(self, seen: int) -> None:
        if seen != self.version:
            raise Conflict(
                "run {run} has changed since version {seen}; review it again, and name the version shown",
                code="run_changed",
                run=self.run_id,
                seen=seen,
            )

    @property
    def awaits_real_money(self) -> bool:
        return not (self.sandbox or self.sent_at)

    def revised(self) -> "PayoutRun":
        return self._replace(version=self.version + 1)

    def sent(self, rail: str, actor: str, at: datetime) -> "PayoutRun":
        return self._replace(rail=rail, sent_by=actor, sent_at=at)


class RunSummary(NamedTuple):
    run: PayoutRun
    counts: dict[PayoutStatus, int]
    amount: int  # of the payouts that are not void
    withheld: int

    @property
    def status(self) -> PayoutStatus:
        """That of its least advanced payout."""
        return next(status for status in PayoutStatus if status in self.counts)


class Payout(NamedTuple):
    """Its status changes only by the methods below."""

    payout_id: str
    run_id: str
    day: date
    seller_id: str
    currency: str
    gross: int
    income_tax: int
    local_tax: int
    account: BankAccount
    status: PayoutStatus = PayoutStatus.DRAFT
    reason: str = ""  # why it is void, was returned, or lost its approval
    approved_by: str | None = None
    approved_at: datetime | None = None
    sent_at: datetime | None = None
    paid_at: datetime | None = None
    returned_at: datetime | None = None
    unmarked: int = 0  # how often it was taken back to sent
    return_undone: bool = False

    @property
    def withheld(self) -> int:
        return self.income_tax + self.local_tax

    @property
    def amount(self) -> int:
        """What is transferred."""
        return self.gross - self.withheld

    @property
    def may_be_transferred(self) -> bool:
        """Not once it has been marked, even wrongly: another payout may have taken its place since."""
        return self.status is PayoutStatus.SENT and not self.unmarked

    @property
    def was_never_made(self) -> bool:
        """No bank line is its own, not even one that quotes it."""
        return self.reason == NEVER_MADE and self.unmarked > 0

    def approved(self, actor: str, at: datetime) -> "Payout":
        return self._become(PayoutStatus.APPROVED)._replace(reason="", approved_by=actor, approved_at=at)

    def redirected(self, account: BankAccount, reason: str) -> "Payout":
        """It needs approval again."""
        draft = self._become(PayoutStatus.DRAFT)
        return draft._replace(account=account, reason=reason, approved_by=None, approved_at=None)

    def voided(self, reason: str) -> "Payout":
        return self._become(PayoutStatus.VOID)._replace(reason=reason)

    def sent(self, at: datetime) -> "Payout":
        return self._become(PayoutStatus.SENT)._replace(sent_at=at)

    def found_sent(self, actor: str, at: datetime) -> "Payout":
        """The bank shows that it went out, whatever the books had made of it."""
        if self.sent_at:
            raise Conflict(
                "payout {id} is in the books as sent already", code="payout_sent", id=self.payout_id
            )
        approved = self._replace(status=PayoutStatus.APPROVED, approved_by=self.approved_by or actor)
        return approved.sent(at)._replace(reason=Phrase("it was recorded from the bank's statement"))

    def paid(self, at: datetime) -> "Payout":
        return self._become(PayoutStatus.PAID)._replace(paid_at=at)

    def returned(self, reason: str, at: datetime) -> "Payout":
        return self._become(PayoutStatus.RETURNED)._replace(reason=reason, returned_at=at)

    def back_to_sent(self) -> "Payout":
        self.check_marked()
        return self._replace(
            status=PayoutStatus.SENT,
            reason="",
            paid_at=None,
            returned_at=None,
            unmarked=self.unmarked + 1,
            return_undone=self.return_undone or self.status is PayoutStatus.RETURNED,
        )

    def check_marked(self) -> None:
        if self.status not in MARKED:
            raise Conflict(
                "payout {id} is {status}; only one that is paid or returned can be unmarked",
                code="payout_not_marked",
                id=self.payout_id,
                status=self.status,
            )

    @property
    def round(self) -> tuple[str, ...]:
        """Sets the keys of a mark apart from those of marks that were undone."""
        return (str(self.unmarked + 1),) if self.unmarked else ()

    def check_status(self, seen: PayoutStatus) -> None:
        if seen is not self.status:
            raise Conflict(
                "payout {id} is {status} now, not {seen}; look at it again",
                code="payout_changed",
                id=self.payout_id,
                status=self.status,
                seen=seen,
            )

    def _become(self, status: PayoutStatus) -> "Payout":
        if status not in _BECOMES.get(self.status, ()):
            raise Conflict(
                "payout {id} is {status}, and cannot become {wanted}",
                code="payout_transition_refused",
                id=self.payout_id,
                status=self.status,
                wanted=status,
            )
        return self._replace(status=status)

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

    def reversals(self) -> list[Entry]:
        """Of what its marks have booked. Each keeps its kind and its time, so that an open month is put right."""
        marks = (self.returned_at, self.return_entry), (self.paid_at, self.payment_entry)
        return [
            replace(
                entry,
                source_key=f"{entry.source_key}/reversal",
                postings=tuple(posting._replace(amount=-posting.amount) for posting in entry.postings),
            )
            for entry in (booked(at) for at, booked in marks if at)
        ]

    def _entry(self, step: str, kind: str, at: datetime, *postings: Posting) -> Entry:
        return Entry(
            key_of("payout", self.payout_id, step, *self.round),
            kind,
            self.currency,
            at,
            without_zeros(*postings),
        )


@dataclass(frozen=True)
class Unmarking:
    """The change that takes a payout back to sent."""

    payout_id: str


class LeftOut(NamedTuple):
    seller_id: str
    currency: str
    due: int  # carried forward; negative if the seller owes it
    reason: str


PAYOUT_SENT = "payout.sent"
PAYOUT_PAID = "payout.paid"
PAYOUT_RETURNED = "payout.returned"
PAYOUT_UNMARKED = "payout.unmarked"


@dataclass(frozen=True)
class PayoutMoved:
    payout_id: str
    run_id: str
    seller_id: str
    currency: str
    amount: int
    withheld: int


PAYOUT_EVENTS: dict[str, type] = dict.fromkeys(
    (PAYOUT_SENT, PAYOUT_PAID, PAYOUT_RETURNED, PAYOUT_UNMARKED), PayoutMoved
)


def payout_event(type: str, p: Payout, at: datetime) -> Event:
    data = PayoutMoved(p.payout_id, p.run_id, p.seller_id, p.currency, p.amount, p.withheld)
    return new_event(type, p.seller_id, key_of(p.payout_id, *p.round), at, data)
