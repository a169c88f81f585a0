"""Recomputing what is settled: nightly with repairs, and for `verify` without."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from settlement.application.ports.operations import GRACE, RECONCILER, Days, Finding, NightlyTally
from settlement.application.settling.ports import BeginSettling, SaleFigures, SettlingUnitOfWork
from settlement.application.settling.recording import settlement_request
from settlement.application.settling.settle import Booking, LockedSales, book_pending, lock_sales
from settlement.application.settling.views import Wait
from settlement.application.transactions import batches, isolating_failures, transact
from settlement.domain.errors import Invalid, Phrase
from settlement.domain.ledger import Entry, Posting
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.sales import UNNAMED_LINE, Refund, SaleKey, SaleOrRefund
from settlement.domain.settling.settlements import Settlement, SettlementKind
from settlement.domain.settling.split import NOTHING, PARTS, Split
from settlement.domain.settling.tenders import standing_after


def looks_right(sale: SaleFigures) -> bool:
    """A quick test that passes no wrong sale. The others are looked at closely."""
    try:
        return (
            sale.terms is not None
            and sale.ledger_agrees
            and sale.refunded <= sale.amount
            and sale.booked == standing_after(sale, sale.terms, sale.refunded, sale.refunds)
        )
    except Invalid:  # its payment method is no longer one that its terms can price
        return False


def reconcile_sales(begin: BeginSettling, run_id: int, days: Days) -> NightlyTally:
    counts: Counter[str] = Counter()

    def suspects() -> Iterator[SaleKey]:
        with begin() as uow:
            checked = 0
            for sale in uow.sales.figures(days):
                checked += 1
                if not looks_right(sale):
                    yield sale.key
            counts["checked"] = checked

    def repair(keys: Sequence[SaleKey]) -> None:
        counts.update(transact(begin, _repair, run_id, keys)._asdict())

    def give_up(key: SaleKey, error: Exception) -> None:
        finding = Finding("cannot_repair", key.order_id, str(key), str(error), repaired=False)
        transact(begin, lambda uow: uow.nightly_runs.note(run_id, [finding]))
        counts["findings"] += 1

    for keys in batches(suspects()):
        isolating_failures(keys, repair, give_up)
    return NightlyTally(**counts)


def _repair(uow: SettlingUnitOfWork, run_id: int, keys: Sequence[SaleKey]) -> NightlyTally:
    reason = f"reconciliation run {run_id}"
    locked = lock_sales(uow, keys)
    waited = uow.waiting.under(locked.keys)
    # Work in flight is settled too, since that is harmless. It just is no finding.
    added, waits = book_pending(uow, locked, RECONCILER, reason)
    findings = [
        _finding(
            "missing_settlement",
            row.key,
            Phrase("the {row} had no row", row=f"{row.kind} {row.reference}".strip()),
        )
        for row in _overdue(uow, added, locked, waited)
    ]
    in_flight = len(added) - len(findings)

    booking, now = Booking(uow), uow.clock.now()
    settled = [history for history in locked.histories.values() if history.rows]
    posted = uow.ledger.posted_under([history.sale.key.ledger_prefix for history in settled])
    for history in settled:
        sale, reference = history.sale, f"reconciliation-{run_id}"
        if row := history.restate(history.terms, reference, booking.due_date(history.terms, now), now):
            booking.add_row_alone(history, row)
            findings.append(_finding("wrong_amount", sale.key, _corrected_by(describe_split(row.split))))
        if postings := history.ledger_shortfall(posted.get(sale.key.ledger_prefix, {})):
            source = f"{sale.key.ledger_prefix}correction/{reference}"
            booking.entries.append(Entry(source, SettlementKind.CORRECTION, sale.currency, now, postings))
            findings.append(_finding("wrong_ledger", sale.key, _corrected_by(describe_postings(postings))))
    booking.save(RECONCILER, "sales.corrected", reason)
    if findings:
        uow.nightly_runs.note(run_id, findings)
    return NightlyTally(in_flight=in_flight, waiting=len(waits), findings=len(findings))


def _overdue(
    uow: SettlingUnitOfWork, rows: Sequence[Settlement], locked: LockedSales, waited: Sequence[Wait]
) -> list[Settlement]:
    """The rows that nothing else was about to write: neither a request under way, nor a wait that ended."""
    if not rows:
        return []
    reports = []
    for row in rows:
        item = _cause_of(locked.histories[row.key], row)
        # A refund may have been requested, or have waited, before its line was known.
        reports.append([item, replace(item, line_id=UNNAMED_LINE)] if isinstance(item, Refund) else [item])
    requests = {item: settlement_request(item).id for items in reports for item in items}
    under_way = uow.outbox.under_way(requests.values(), uow.clock.now() - GRACE)
    waiting = {(wait.key, wait.refund_id) for wait in waited}
    return [
        row
        for row, items in zip(rows, reports, strict=True)
        if not any(requests[item] in under_way or (item.key, row.reference) in waiting for item in items)
    ]


def _cause_of(history: SaleHistory, row: Settlement) -> SaleOrRefund:
    refunds = (refund for refund, _ in history.refunds if refund.refund_id == row.reference)
    return next(refunds, history.sale)


def _finding(kind: str, key: SaleKey, detail: str) -> Finding:
    return Finding(kind, key.order_id, str(key), detail, repaired=True)


def _corrected_by(change: str) -> Phrase:
    return Phrase("corrected by {change}", change=change)


def describe_split(split: Split) -> str:
    parts = list(zip(PARTS, split.parts, strict=True))
    for name, amount, tax in split.further:
        parts += (f"platform_fee ({name})", amount), (f"tax ({name})", tax)
    return ", ".join(f"{part} {amount:+}" for part, amount in parts if amount)


def describe_postings(postings: Sequence[Posting]) -> str:
    return ", ".join(f"{p.account}{p.fee_name and f' ({p.fee_name})'} {p.amount:+}" for p in postings)


def miscalculated_sales(uow: SettlingUnitOfWork) -> Iterator[str]:
    """`uow` must read one snapshot. A sale that is not settled yet is no fault here."""
    suspects = (sale.key for sale in uow.sales.figures(None) if sale.terms and not looks_right(sale))
    for keys in batches(suspects):
        posted = uow.ledger.posted_under([key.ledger_prefix for key in keys])
        for key, history in uow.sales.read(keys).items():
            try:
                short = history.expected(history.terms).less(history.booked)
            except Invalid as unpriced:
                yield f"{key}: {unpriced}"
                continue
            if short != NOTHING:
                yield f"{key}: its rows lack {describe_split(short)}"
            if postings := history.ledger_shortfall(posted.get(key.ledger_prefix, {})):
                yield f"{key}: the ledger lacks {describe_postings(postings)}"
