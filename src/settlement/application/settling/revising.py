"""Booking revisions: what stood is reversed on its own dates, and what is true now is settled like anything else."""

from collections.abc import Collection, Sequence

from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.revision_ports import UnsentPayouts
from settlement.application.settling.settle import Booking, release_reserves_of, settle
from settlement.application.settling.views import Wait
from settlement.domain.errors import Phrase
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.revisions import Records, Revision
from settlement.domain.settling.sales import Origin, Refund, SaleKey
from settlement.domain.settling.settlements import Settlement, SettlementKind

_HELD_OLD_FIGURE = Phrase("a sale in it was amended or withdrawn; draft again")


def lock_orders(uow: SettlingUnitOfWork, order_ids: Collection[str], payouts: UnsentPayouts) -> Records:
    """All that these orders hold, which stays so until the transaction ends."""
    payouts.lock(uow)
    uow.sales.lock({key.sale for key in uow.amendments.records_of(order_ids)})
    uow.sales.lock_order_ids(order_ids)
    return uow.amendments.records_of(order_ids)


def book_revisions(
    uow: SettlingUnitOfWork, revisions: Sequence[Revision], payouts: UnsentPayouts, actor: str, reason: str
) -> list[Wait]:
    """The caller has locked their orders. Returns what waits under their sales afterwards."""
    keys = {revision.key.sale for revision in revisions}
    payouts.void(uow, payouts.holding(uow, keys), actor, _HELD_OLD_FIGURE)
    histories, booking, stored = uow.sales.lock(keys), Booking(uow), []
    corrected = {key: list(h.current) for key, h in histories.items() if _corrected_since_paid_elsewhere(h)}
    # Sales first, since reversing one reverses its refunds.
    for revision in sorted(revisions, key=lambda revision: bool(revision.key.refund_id)):
        history, was = histories.get(revision.key.sale), revision.was
        if history and history.current and was:
            if isinstance(was.item, Refund):
                _reverse_refund(booking, history, was.item)
            else:
                revision = revision._replace(steps=_reverse_sale(uow, booking, history))
        stored.append(revision)
    booking.save(actor, "sales.reversed", reason)
    uow.amendments.revise(stored, actor, reason)
    if corrected:
        _keep_corrections(uow, corrected, actor, reason)
    rows, waits = settle(uow, keys, actor, reason)
    if standing := {revision.key.sale for revision in stored if not revision.now.void}:
        release_reserves_of(uow, {row.key for row in rows if row.split.reserve} & standing, actor)
    return waits


def _reverse_sale(uow: SettlingUnitOfWork, booking: Booking, history: SaleHistory) -> range:
    first = history.current[0].step
    if entry := history.take_back_release(uow.clock.start_of):
        booking.entries.append(entry)
    for row in history.reverse():
        booking.add(history, row)
    return range(first, history.rows[-1].step + 1)


def _reverse_refund(booking: Booking, history: SaleHistory, refund: Refund) -> None:
    if not history.voided_at and refund.refund_id in history.standing_refunds:
        due = booking.due_date(history.terms, refund.completed_at)
        booking.add(history, history.reverse_refund(refund, due, refund.completed_at))


def _corrected_since_paid_elsewhere(history: SaleHistory) -> bool:
    rows = history.current
    return history.sale.origin is Origin.PAID_ELSEWHERE and bool(rows) and rows[0].terms != rows[-1].terms


def _keep_corrections(
    uow: SettlingUnitOfWork, earlier: dict[SaleKey, list[Settlement]], actor: str, reason: str
) -> None:
    """The old system paid on the first terms, so what a correction added to that is still owed."""
    booking = Booking(uow)
    for key, history in uow.sales.lock(earlier).items():
        first, *later = earlier[key]
        if history.voided_at or history.current or history.sale.currency != first.currency:
            continue
        last = [row for row in later if row.kind is SettlementKind.CORRECTION][-1]
        due = booking.due_date(first.terms, history.sale.completed_at)
        booking.add(history, history.settle(first.terms, due))
        if row := history.restate(last.terms, "amendment", last.settlement_date, last.occurred_at):
            booking.add(history, row)
    booking.save(actor, "sales.settled", reason)
