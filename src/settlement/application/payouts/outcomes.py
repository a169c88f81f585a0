"""What became of sent payouts, whoever tells us: a person, a result file, a rail or a bank statement."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from settlement.application.errors import BadFile, FileProblem
from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.application.payouts.runs import lock_run
from settlement.application.ports.rail import ResultRow, TransferOutcome, TransferState
from settlement.domain.errors import Conflict, NotFound, Phrase
from settlement.domain.fields import MAX_TEXT_LENGTH, check_reason
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import PAYOUT_PAID, PAYOUT_RETURNED, Payout, PayoutStatus, payout_event
from settlement.domain.payouts.sellers import compact
from settlement.domain.secrecy import in_full


class MarkedPayouts(NamedTuple):
    """The payouts that changed."""

    paid: list[Payout]
    returned: list[Payout]


def mark_paid(
    uow: PayoutsUnitOfWork, payout_ids: Collection[str], actor: str, at: datetime | None = None
) -> list[Payout]:
    outcomes = dict.fromkeys(payout_ids, TransferOutcome(TransferState.PAID))
    return record_outcomes(uow, outcomes, actor, at).paid


def mark_run_paid(
    uow: PayoutsUnitOfWork, run_id: str, actor: str, awaited: int | None = None
) -> list[Payout]:
    """Every payout of the run that awaits the bank's answer. `awaited` is how many the person saw."""
    run, payouts, _ = lock_run(uow, run_id)
    if run.sent_at is None:
        raise Conflict("run {run} was not sent", code="run_not_sent", run=run_id)
    ids = [payout.payout_id for payout in payouts if payout.status is PayoutStatus.SENT]
    if ids and awaited not in (None, len(ids)):
        raise Conflict(
            "the payouts of run {run} that await an answer are {count} now; look at it again",
            code="awaited_payouts_changed",
            run=run_id,
            count=len(ids),
        )
    if ids:
        uow.audit.write(actor, "payout_run.paid", f"payout_run/{run_id}", details={"payouts": len(ids)})
    return mark_paid(uow, ids, actor)


def mark_returned(
    uow: PayoutsUnitOfWork,
    payout_ids: Collection[str],
    actor: str,
    reason: str,
    at: datetime | None = None,
    seen: PayoutStatus | None = None,
) -> list[Payout]:
    """The money goes back to the seller's balance, and its withholding is reversed.

    `seen` is the status that the person saw. The bank may have shown the payout as paid since.
    """
    check_reason(reason)
    if seen:
        for payout in lock_payouts(uow, payout_ids).values():
            if payout.status is not PayoutStatus.RETURNED:
                payout.check_status(seen)
    outcomes = dict.fromkeys(payout_ids, TransferOutcome(TransferState.RETURNED, reason))
    return record_outcomes(uow, outcomes, actor, at).returned


def load_results(uow: PayoutsUnitOfWork, name: str, rows: Sequence[ResultRow], actor: str) -> MarkedPayouts:
    """Record all of a bank's result file, or raise `BadFile`. Loading it again changes nothing."""
    payouts = lock_payouts(uow, {row.reference for row in rows})
    first: dict[str, ResultRow] = {}
    problems = []
    for row in rows:
        earlier = first.setdefault(row.reference, row)
        if earlier is not row:  # the bank may have made the transfer twice
            twice = Phrase("{id} is on line {line} too", id=row.reference, line=earlier.line)
            problems.append(FileProblem(row.line, None, twice))
        elif reason := _mismatch(row, payouts.get(row.reference)):
            problems.append(FileProblem(row.line, None, reason))
    if problems:
        raise BadFile(name, problems)
    # A file that was loaded before still says "paid" of a transfer that has come back since.
    news = {row.reference: row.outcome for row in rows if not payouts[row.reference].returned_at}
    return record_outcomes(uow, news, actor, source=f"file/{name}")


def lock_payouts(uow: PayoutsUnitOfWork, payout_ids: Collection[str]) -> dict[str, Payout]:
    uow.payout_items.lock()
    payouts = uow.payouts.get(payout_ids)
    uow.sellers.lock({payout.seller_id for payout in payouts.values()})
    return payouts


def record_outcomes(
    uow: PayoutsUnitOfWork,
    outcomes: Mapping[str, TransferOutcome],
    actor: str,
    at: datetime | None = None,
    source: str = "",
) -> MarkedPayouts:
    payouts = lock_payouts(uow, outcomes)
    paid, returned, entries, events = [], [], [], []
    for payout_id, (state, reason) in sorted(outcomes.items()):
        payout = payouts.get(payout_id)
        if payout is None:
            raise no_such_payout(payout_id)
        if payout.sent_at is None:
            raise _not_sent(payout)
        # A bank statement gives only the day, whose start lies before the sending.
        when = max(at or uow.clock.now(), payout.paid_at or payout.sent_at)
        if state is TransferState.PAID and payout.status is PayoutStatus.RETURNED:
            raise _paid_after_return(payout)
        if state is TransferState.PAID and payout.status is PayoutStatus.SENT:
            paid.append(payout.paid(when))
            entries.append(payout.payment_entry(when))
            events.append(payout_event(PAYOUT_PAID, payout, when))
        elif state is TransferState.RETURNED and payout.status is not PayoutStatus.RETURNED:
            reason = _storable(reason) or Phrase("the bank gave no reason")
            returned.append(payout.returned(reason, when))
            entries.append(payout.return_entry(when))
            events.append(payout_event(PAYOUT_RETURNED, payout, when))
    if entries:
        uow.payouts.update(paid + returned)
        uow.ledger.append(entries)
        uow.outbox.add(events)
        _audit(uow, MarkedPayouts(paid, returned), actor, source)
    if returned:
        ids = [payout.payout_id for payout in returned]
        uow.payout_items.free(ids)
        uow.bank_statements.flag_debited(ids)
    return MarkedPayouts(paid, returned)


def _audit(uow: PayoutsUnitOfWork, recorded: MarkedPayouts, actor: str, source: str) -> None:
    details = {"source": source} if source else {}
    if ids := [payout.payout_id for payout in recorded.paid]:
        subject = f"payout/{ids[0]}" if len(ids) == 1 else "payouts"
        uow.audit.write(actor, "payouts.paid", subject, details={**details, "payout_ids": ids})
    for payout in recorded.returned:
        uow.audit.write(actor, "payout.returned", f"payout/{payout.payout_id}", payout.reason, details)


def _mismatch(row: ResultRow, payout: Payout | None) -> str | None:
    if payout is None:
        return no_such_payout(row.reference).reason
    if payout.sent_at is None:
        return _not_sent(payout).reason
    if row.amount is not None and row.amount != payout.amount:
        ours, theirs = (Money(amount, payout.currency) for amount in (payout.amount, row.amount))
        return Phrase("payout {id} is for {ours}, not {theirs}", id=row.reference, ours=ours, theirs=theirs)
    # A spreadsheet drops leading zeros, which cannot make it another seller's account here.
    if row.account_number and compact(row.account_number).lstrip("0") != in_full(
        payout.account.number
    ).lstrip("0"):
        return Phrase("payout {id} went to another account: {to}", id=row.reference, to=str(payout.account))
    if row.outcome.state is TransferState.PAID and payout.returned_at and not payout.paid_at:
        return _paid_after_return(payout).reason
    if row.outcome.state is TransferState.RETURNED and payout.return_undone and not payout.returned_at:
        return Phrase(
            "the return of payout {id} was undone; if it did come back, mark it as returned by hand",
            id=row.reference,
        )
    return None


def no_such_payout(payout_id: str) -> NotFound:
    return NotFound("there is no payout {id}", code="payout_not_found", id=payout_id)


def _not_sent(payout: Payout) -> Conflict:
    id, status = payout.payout_id, payout.status
    return Conflict(
        "payout {id} was not sent; its status is {status}", code="payout_not_sent", id=id, status=status
    )


def _paid_after_return(payout: Payout) -> Conflict:
    return Conflict(
        "payout {id} was returned, and is back in the seller's balance; "
        "if the seller did get it, unmark it first",
        code="payout_returned",
        id=payout.payout_id,
    )


def _storable(reason: str) -> str:
    """A bank's odd wording is no reason to lose what it tells us."""
    return "".join(c if c.isprintable() else " " for c in reason[:MAX_TEXT_LENGTH]).strip()
