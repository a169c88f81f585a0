"""What we expect to see on a bank statement, and the lines that are not yet known to be any of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from settlement.domain.errors import Conflict, NotFound
from settlement.domain.payouts.references import is_run_reference, quoted_references
from settlement.domain.reconciliation.bank_text import (
    SHORTEST_NAME,
    party_in,
    speaks_of_return,
    squeezed,
    without_account_numbers,
)
from settlement.domain.reconciliation.discrepancies import DiscrepancySubject, Evidence

MAX_DAYS_IN_A_DEPOSIT = 31
# A gateway's payout is a deposit that is booked already, if the bank had its amount this long before or after.
DEPOSIT_EARLY_BY, DEPOSIT_LATE_BY = timedelta(days=2), timedelta(days=7)
# A day's net is not expected beside a listed payout of the same amount within this many days.
DAYS_TO_LISTED_PAYOUT = 3
EXPECTED_BEFORE_FIRST_STATEMENT = timedelta(days=90)
SHORTEST_DEPOSIT_ID = 8  # a batch number such as 12 would be found in any text


@dataclass(frozen=True, kw_only=True)
class ExpectedTransfer:
    key: str
    subject: DiscrepancySubject
    currency: str
    amount: int  # above zero for money in
    day: date  # when it was sent
    due: bool  # a statement that lacks it is at fault
    seller_id: str | None = None
    payout_id: str | None = None
    run_id: str | None = None
    names: Sequence[str] = ()  # of the other party; for a payout, the account holder's is the first
    series: str | None = None  # transfers that the bank may show as one line share it
    booked: bool = True  # our books know that it has happened
    seen: bool = False  # some line has matched it
    came_back: bool = False  # our books call its payout returned
    combined: Sequence["ExpectedTransfer"] = ()  # the transfers that it stands for, if it is their sum

    @property
    def is_deposit(self) -> bool:
        return self.subject is DiscrepancySubject.DEPOSIT

    @property
    def references(self) -> set[str]:
        return {reference for reference in (self.payout_id, self.run_id) if reference}

    @property
    def is_return(self) -> bool:
        return self.subject is DiscrepancySubject.PAYOUT and self.amount > 0

    @property
    def awaited(self) -> bool:
        """It is booked, and so some line is bound to be it."""
        return self.booked and (self.due or self.amount > 0)

    @cached_property
    def squeezed_names(self) -> frozenset[str]:
        return frozenset(name for name in map(squeezed, self.names) if len(name) >= SHORTEST_NAME)

    @property
    def party(self) -> str:
        if self.is_deposit:
            return "gateway"
        return f"seller/{self.seller_id}" if self.seller_id else self.key

    def is_namesake_of(self, other: "ExpectedTransfer") -> bool:
        return self.party != other.party and not self.squeezed_names.isdisjoint(other.squeezed_names)

    @property
    def singles(self) -> Sequence["ExpectedTransfer"]:
        return self.combined or (self,)

    @property
    def evidence(self) -> Evidence:
        return Evidence("return" if self.is_return else self.subject, self.amount, self.day, self.key)


@dataclass(frozen=True, kw_only=True)
class OpenLine:
    id: int
    currency: str
    amount: int
    booked_at: datetime
    day: date
    text: str
    place: str
    reversal: bool
    sound: bool  # some statement that is not out of balance has it
    freed: bool = False  # people have undone what it was matched with

    @cached_property
    def words(self) -> str:
        return squeezed(self.text)

    @cached_property
    def references(self) -> frozenset[str]:
        """The payouts that it quotes, or else the runs."""
        quoted = frozenset(quoted_references(self.text))
        return frozenset(one for one in quoted if not is_run_reference(one)) or quoted

    @cached_property
    def names_nobody(self) -> bool:
        return not party_in(self.text)

    @cached_property
    def says_returned(self) -> bool:
        return self.reversal or speaks_of_return(self.text)

    @property
    def key(self) -> str:
        return f"bank_line/{self.id}"

    @property
    def shown_text(self) -> str:
        return without_account_numbers(self.text)

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.shown_text or "line", self.amount, self.day, self.place)

    def matched_with(self, key: str, amount: int, seller_id: str | None = None) -> ExpectedTransfer:
        """As much of the transfer as a recorded match tells."""
        subject = DiscrepancySubject.PAYOUT if key.startswith("payout/") else DiscrepancySubject.DEPOSIT
        figures: dict[str, Any] = {"currency": self.currency, "amount": amount, "day": self.day}
        return ExpectedTransfer(key=key, subject=subject, seller_id=seller_id, due=True, seen=True, **figures)


class PayeeSign(NamedTuple):
    """How a debit without a reference may show whom it paid."""

    # A name in which the seller is paid, or once was, squeezed; or an amount that would have paid what it is owed.
    shows: str | int
    seller_id: str
    currency: str
    owed_since: date  # no earlier debit can have paid it


def combinations(transfers: Sequence[ExpectedTransfer]) -> Iterator[ExpectedTransfer]:
    """A payout run as one debit, and the charges of consecutive days as one deposit."""
    series: dict[tuple[str, str], list[ExpectedTransfer]] = defaultdict(list)
    for transfer in sorted(transfers, key=lambda transfer: (transfer.day, transfer.key)):
        if transfer.series and not transfer.seen:
            series[transfer.series, transfer.currency].append(transfer)
    for (name, _), members in series.items():
        if members[0].subject is DiscrepancySubject.PAYOUT:
            # The bank may have refused some, or returned only some.
            due = [member for member in members if (member.booked if member.is_return else member.due)]
            groups = [members, due] if len(due) < len(members) else [members]
        else:
            starts = range(len(members))
            ends = (range(s + 2, min(s + MAX_DAYS_IN_A_DEPOSIT, len(members)) + 1) for s in starts)
            groups = [members[start:end] for start, later in zip(starts, ends, strict=True) for end in later]
        for combined in groups:
            if len(combined) > 1:
                last, amount = combined[-1], sum(part.amount for part in combined)
                key = name if last.seller_id else f"{combined[0].key}..{last.day}"
                yield replace(
                    last,
                    key=key,
                    amount=amount,
                    combined=combined,
                    due=last.subject is DiscrepancySubject.PAYOUT and all(part.due for part in combined),
                    booked=all(part.booked for part in combined),
                    seller_id=None,
                    payout_id=None,
                    names=(),
                )


def free_transfer(transfers: Sequence[ExpectedTransfer], line: OpenLine, wanted: str) -> ExpectedTransfer:
    """The one that a person names for a line: by its key, its payout or its run."""
    called = [
        t
        for t in (*transfers, *combinations(transfers))
        if (t.currency, t.amount > 0) == (line.currency, line.amount > 0)
        and (wanted in (t.key, t.payout_id) or (t.combined and wanted == t.run_id))
    ]
    if not called:
        raise NotFound(
            "{wanted!r} is no transfer that we expect in that currency and direction",
            code="no_such_transfer",
            wanted=wanted,
        )
    return unmatched(min(called, key=lambda t: abs(t.amount - line.amount)))


def unmatched(transfer: ExpectedTransfer) -> ExpectedTransfer:
    if transfer.seen:
        raise Conflict("another line has matched {key} already", code="transfer_matched", key=transfer.key)
    return transfer
