"""Explaining bank lines by a person's word, and taking that word back. Both need a second person."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from hashlib import sha256
from typing import Any

from settlement.application.ids import resolve_id
from settlement.application.ports.proposals import Kind
from settlement.application.reconciliation.bank_statements import BankPolicy, book_afresh, match_transfers
from settlement.application.reconciliation.ports import ReconcilingUnitOfWork, U
from settlement.application.reconciliation.views import UnexplainedLine
from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase, Refusal
from settlement.domain.ids import IdKind
from settlement.domain.ledger import Account
from settlement.domain.money import Money
from settlement.domain.proposals import Decision, Description
from settlement.domain.reconciliation.bank_bookings import (
    BookedLine,
    BookLines,
    LineBooking,
    Precedents,
    UnbookLine,
    entry_key,
)
from settlement.domain.reconciliation.discrepancies import DiscrepancySource, Selection, unknown_debit_key
from settlement.domain.reconciliation.transfers import OpenLine

MAX_LINES_DESCRIBED = 30


def booking_kinds(policy: BankPolicy[U]) -> list[Kind[U, Any]]:
    return [
        Kind("bank_booking", BookLines, _describe, partial(_book, policy)),
        Kind("bank_unbooking", UnbookLine, _describe_undoing, partial(_unbook, policy)),
    ]


class _Lines:
    """The lines that have no match, and what stands against booking each."""

    def __init__(self, uow: ReconcilingUnitOfWork) -> None:
        self._store = uow.bank_bookings
        self.open = {line.id: line for line in uow.bank_statements.open_lines()}
        self._corrected, self._opened_on = self._store.corrected_lines(), self._store.opening_days()
        self._resolved = uow.bank_statements.decisions().resolved
        self.disputes = {
            "/".join(found.key.split("/")[:2]): found
            for found in uow.discrepancies.each(Selection(source=DiscrepancySource.BANK))
        }

    def bookable(self, id: int) -> OpenLine:
        if not (line := self.open.get(id)):
            raise _explained(id) if self._store.has_line(id) else _no_such_line(id)
        if refusal := self.explanation(line) or self.obstacle(line):
            raise refusal
        return line

    def explanation(self, line: OpenLine) -> Refusal | None:
        if line.id in self._corrected or not line.amount:
            return _explained(line.id)
        if line.day < (opened_on := self._opened_on.get(line.currency, line.day)):
            return Conflict(
                "bank line {id} is from before {day}, so the bank's opening balance has it already",
                code="bank_line_before_opening",
                id=line.id,
                day=opened_on,
            )
        return None

    def obstacle(self, line: OpenLine) -> Refusal | None:
        disowned = any(unknown_debit_key(line.key, each) in self._resolved for each in line.references)
        if line.references and not disowned:
            return Conflict(
                "bank line {id} quotes the payout {reference}; decide its discrepancy instead",
                code="bank_line_quotes_payout",
                id=line.id,
                reference=min(line.references),
            )
        if not line.sound:
            return Conflict(
                "bank line {id} is on a statement that does not balance; upload it whole first",
                code="bank_line_unsound",
                id=line.id,
            )
        return None


def unexplained_lines(uow: ReconcilingUnitOfWork) -> list[UnexplainedLine]:
    """By id. A line that may be something of a seller's or a gateway's gets no suggestion."""
    lines, precedents, found = _Lines(uow), Precedents(uow.bank_bookings.booked()), []
    for _, line in sorted(lines.open.items()):
        if not lines.explanation(line):
            obstacle, dispute = lines.obstacle(line), lines.disputes.get(line.key)
            suggestion = None if obstacle or dispute else precedents.suggest(line)
            found.append(UnexplainedLine(line, not obstacle, dispute.id if dispute else None, suggestion))
    return found


def suggested_bookings(uow: ReconcilingUnitOfWork) -> BookLines:
    if bookings := tuple(each.suggestion for each in unexplained_lines(uow) if each.suggestion):
        return BookLines(bookings)
    raise Conflict("no unexplained line is like one that has been booked", code="no_booking_suggested")


def _checked(
    uow: ReconcilingUnitOfWork, lines: _Lines, change: BookLines
) -> list[tuple[LineBooking, OpenLine]]:
    checked = []
    for booking in change.bookings:
        line = lines.bookable(booking.line_id)
        booking.check_direction(line)
        checked.append((replace(booking, seller_id=resolve_id(uow, IdKind.SELLER, booking.seller_id)), line))
    return checked


def _describe(uow: ReconcilingUnitOfWork, change: BookLines) -> Description:
    uow.discrepancies.lock()
    lines = _Lines(uow)
    checked = _checked(uow, lines, change)
    disputes = [found for _, line in checked if (found := lines.disputes.get(line.key))]
    warnings = [
        *(
            # Plain text, since its detail is stored English, which is translated only when it is recognised.
            str(Phrase("It closes discrepancy {id}: {detail}", id=each.id, detail=each.detail))
            for each in disputes
        ),
        *_beyond_debts(uow, checked),
    ]
    details = [
        _said(line.id, line.day, Money(line.amount, line.currency), line.shown_text, it)
        for it, line in checked
    ]
    if len(details) > MAX_LINES_DESCRIBED:
        details[MAX_LINES_DESCRIBED:] = [
            Phrase("Further lines: {count:,}", count=len(details) - MAX_LINES_DESCRIBED)
        ]
    first, alone = checked[0][0], len(checked) == 1
    return Description(
        summary=Phrase("Book bank line {id} as {kind}", id=first.line_id, kind=first.kind.wording)
        if alone
        else Phrase("Book {count:,} bank lines", count=len(checked)),
        subject=f"bank_line/{first.line_id}" if alone else "",
        version=sha256(
            repr(([it for it, _ in checked], [each.key for each in disputes])).encode()
        ).hexdigest(),
        details=tuple(details),
        warnings=tuple(warnings),
    )


def _beyond_debts(
    uow: ReconcilingUnitOfWork, checked: list[tuple[LineBooking, OpenLine]]
) -> Iterator[Phrase]:
    repaid: Counter[tuple[str, str]] = Counter()
    for booking, line in checked:
        if booking.seller_id:
            repaid[booking.seller_id, line.currency] += line.amount
    balances = uow.ledger.balances({seller_id for seller_id, _ in repaid})
    debts = {(b.seller_id, b.currency): b.amount for b in balances if b.account is Account.SELLER_PAYABLE}
    for (seller_id, currency), amount in repaid.items():
        if (debt := debts.get((seller_id, currency))) is None:
            raise Invalid(
                "seller_id",
                "seller {seller} has no balance in {currency}",
                seller=seller_id,
                currency=currency,
            )
        if amount > debt:
            yield Phrase(
                "Seller {seller} owes {debt}. The other {rest} goes back to it with its next payout.",
                seller=seller_id,
                debt=Money(max(debt, 0), currency),
                rest=Money(amount - max(debt, 0), currency),
            )


def _book(policy: BankPolicy[U], uow: U, change: BookLines, decision: Decision) -> None:
    checked = _checked(uow, _Lines(uow), change)
    book_afresh(uow, [booking.entry(line) for booking, line in checked])
    uow.bank_bookings.add(checked, decision.actor)
    for booking, line in checked:
        details = {"kind": booking.kind, "seller_id": booking.seller_id, "proposal": decision.proposal_id}
        uow.audit.write(decision.actor, "bank_line.booked", line.key, decision.reason, details)
    match_transfers(uow, policy, decision.actor)


def _describe_undoing(uow: ReconcilingUnitOfWork, change: UnbookLine) -> Description:
    uow.discrepancies.lock()
    id = change.line_id
    if not (found := uow.bank_bookings.booked(id)):
        if not uow.bank_bookings.has_line(id):
            raise _no_such_line(id)
        raise Conflict("bank line {id} has no booking to undo", code="bank_line_not_booked", id=id)
    it = found[0]
    return Description(
        summary=Phrase("Undo the booking of bank line {id}", id=id),
        subject=f"bank_line/{id}",
        version=uow.reversals.free_keys([entry_key(id)])[entry_key(id)],
        details=(_said(id, it.day, Money(it.amount, it.currency), it.text, it),),
    )


def _unbook(policy: BankPolicy[U], uow: U, change: UnbookLine, decision: Decision) -> None:
    uow.reversals.reverse([entry_key(change.line_id)])
    uow.discrepancies.allow_undoing()
    uow.bank_bookings.remove(change.line_id)
    subject, details = f"bank_line/{change.line_id}", {"proposal": decision.proposal_id}
    uow.audit.write(decision.actor, "bank_line.unbooked", subject, decision.reason, details)
    match_transfers(uow, policy, decision.actor)


def _said(id: int, day: date, amount: Money, text: str, booking: LineBooking | BookedLine) -> Phrase:
    kind = booking.kind.wording
    if booking.seller_id:
        kind = Phrase("a repayment by seller {seller}", seller=booking.seller_id)
    return Phrase(
        "Line {id} of {day}, {amount} ({text}): {kind}", id=id, day=day, amount=amount, text=text, kind=kind
    )


def _explained(id: int) -> Conflict:
    return Conflict("bank line {id} is explained already", code="bank_line_explained", id=id)


def _no_such_line(id: int) -> NotFound:
    return NotFound("there is no bank line {id}", code="no_such_bank_line", id=id)
