"""Booking what is recorded and has no settlement row yet, and releasing reserves."""

from collections.abc import Collection
from datetime import date, datetime
from typing import NamedTuple

from settlement.application.settling.moving_in import OldSystem
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.recording import RefundIndex, no_contract, on_only_line
from settlement.application.settling.views import Wait
from settlement.application.transactions import BATCH_SIZE
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.ledger import Entry
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.sales import UNNAMED_LINE, Refund, SaleKey, differences
from settlement.domain.settling.schedule import Schedule
from settlement.domain.settling.settlements import Settlement, SettlementKind

CONSUMER = "consumer:settling"  # the actor that settles what is requested
_NO_SALE = Phrase("its sale is not recorded")


class Booking:
    def __init__(self, uow: SettlingUnitOfWork) -> None:
        self._uow = uow
        self.old_system = OldSystem(uow)
        self.rows: list[Settlement] = []
        self.entries: list[Entry] = []
        self._reserves: dict[SaleKey, date] = {}
        self._calendars: dict[str, BusinessCalendar] = {}
        self._due_dates: dict[tuple[Schedule, date], date] = {}

    def due_date(self, terms: Terms, happened_at: datetime) -> date:
        schedule, start = asked = terms.schedule, self._uow.clock.day_of(happened_at)
        due = self._due_dates.get(asked)
        if due is None:
            if schedule.calendar not in self._calendars:
                self._calendars[schedule.calendar] = self._uow.calendars.of(schedule.calendar)
            due = self._due_dates[asked] = schedule.steps(start, self._calendars[schedule.calendar]).due
        return due

    def add(self, history: SaleHistory, row: Settlement) -> None:
        self.add_row_alone(history, row)
        if entry := history.entry_for(row):
            self.entries.append(entry)

    def add_row_alone(self, history: SaleHistory, row: Settlement) -> None:
        self.rows.append(row)
        if row.split.reserve > 0 and (release_on := history.release_on):
            self._reserves[row.key] = release_on

    def save(self, actor: str, action: str, reason: str = "") -> None:
        """One audit record stands for the batch; its rows and entries carry the batch's number."""
        if self.rows:
            self._uow.settlements.add(self.rows)
        if self._reserves:
            self._uow.reserves.hold(self._reserves)
        if self.entries:
            self._uow.ledger.append(self.entries)
        if self.rows or self.entries:
            orders = {row.key.order_id for row in self.rows}
            subject = f"order/{orders.pop()}" if len(orders) == 1 else "settlements"
            counts = {"rows": len(self.rows), "entries": len(self.entries)}
            self._uow.audit.write(actor, action, subject, reason, counts)


class LockedSales(NamedTuple):
    keys: set[SaleKey]
    histories: dict[SaleKey, SaleHistory]
    waits: list[Wait]  # refunds that have no sale to go to


class Settled(NamedTuple):
    rows: list[Settlement]
    waits: list[Wait]


def settle(uow: SettlingUnitOfWork, keys: Collection[SaleKey], actor: str, reason: str = "") -> Settled:
    """Safe to call for any keys at any time: it books only what is not booked yet."""
    return book_pending(uow, lock_sales(uow, keys), actor, reason)


def lock_sales(uow: SettlingUnitOfWork, keys: Collection[SaleKey]) -> LockedSales:
    touched = set(keys)
    waits: list[Wait] = []
    if unnamed := uow.refunds.without_line(touched):
        placed, waits = _find_lines(uow, unnamed)
        if placed:
            uow.refunds.put_on_line(placed)
        touched |= {refund.key for refund in (*unnamed, *placed)}
    # A withdrawn sale is as one that was never recorded: its refunds wait for it.
    histories = {key: history for key, history in uow.sales.lock(touched).items() if not history.withdrawn}
    if unsold := [key for key in touched - histories.keys() if key.line_id != UNNAMED_LINE]:
        waits += [Wait(r.key, r.refund_id, _NO_SALE) for r in uow.refunds.on_lines(unsold)]
    return LockedSales(touched, histories, waits)


def book_pending(uow: SettlingUnitOfWork, locked: LockedSales, actor: str, reason: str = "") -> Settled:
    booking, waits = Booking(uow), list(locked.waits)
    histories = locked.histories.values()
    unsettled = [
        h for h in histories if not h.voided_at and not (h.rows and h.references(SettlementKind.SALE))
    ]
    if unsettled:
        book, day_of = uow.contracts.book_for({h.sale.seller_id for h in unsettled}), uow.clock.day_of
        for history in unsettled:
            sale = history.sale
            try:
                terms = book.terms_for(sale, day_of)
            except Invalid as refusal:
                waits.append(Wait(sale.key, "", refusal.message))
                continue
            if terms:
                booking.add(history, history.settle(terms, booking.due_date(terms, sale.completed_at)))
            else:
                waits.append(Wait(sale.key, "", no_contract(sale, day_of(sale.completed_at))))
    for history in histories:
        if history.voided_at:
            _cancel_void_sale(history, booking)
        elif history.refunds:
            waits += _apply_refunds(history, booking)
    booking.save(actor, "sales.settled", reason)
    uow.waiting.replace(locked.keys, waits)
    return Settled(booking.rows, waits)


def _find_lines(uow: SettlingUnitOfWork, unnamed: list[Refund]) -> tuple[list[Refund], list[Wait]]:
    lines = uow.sales.lines_beside({refund.key for refund in unnamed})
    named = RefundIndex(r for r, _ in uow.refunds.with_ids_of(unnamed) if r.line_id != UNNAMED_LINE)
    placed, waits = [], []
    for refund in unnamed:
        found = lines.get(refund.key, [])
        twin = named.match(refund)
        if twin and (how := differences(twin, refund, uow.clock.zone)):
            waits.append(
                Wait(refund.key, refund.refund_id, Phrase("it is also recorded with {how}", how=how))
            )
        elif twin or len(found) == 1:
            placed.append(twin or on_only_line(refund, found))
        else:
            why = Phrase("it names no line, and the seller has several") if found else _NO_SALE
            waits.append(Wait(refund.key, refund.refund_id, why))
    return placed, waits


def _apply_refunds(history: SaleHistory, booking: Booking) -> list[Wait]:
    standing = history.standing_refunds
    for refund, voided_at in history.refunds:
        if voided_at and refund.refund_id in standing:
            due = booking.due_date(history.terms, voided_at)
            booking.add(history, history.reverse_refund(refund, due, voided_at))

    new = history.unapplied_refunds()
    if not history.references(SettlementKind.SALE):
        return [Wait(refund.key, refund.refund_id, Phrase("its sale is waiting")) for refund in new]
    waits, refunded, refunds = [], history.refunded, history.applied_refunds()
    for refund in new:
        try:
            booking.old_system.check_not_deducted(history.sale, refund)
            history.check_refundable(refund, refunded, refunds)
            refunds.append(refund)
            refunded += refund.amount
        except Conflict as conflict:
            waits.append(Wait(refund.key, refund.refund_id, conflict.reason))
    _book_in_turn(history, booking, history.prepaid_parts(refunds))
    return waits


def _book_in_turn(history: SaleHistory, booking: Booking, parts: dict[Refund, int]) -> None:
    """Which tender a refund returns depends on those before it, so one that comes late moves those after it."""
    for refund in reversed(history.to_rebook(parts)):
        due = booking.due_date(history.terms, refund.completed_at)
        booking.add(history, history.reverse_refund(refund, due, refund.completed_at))
    standing, refunded = history.standing_refunds, history.refunded
    for refund, prepaid in parts.items():
        if refund.refund_id not in standing:
            due = booking.due_date(history.terms, refund.completed_at)
            booking.add(history, history.apply_refund(refund, refunded, due, prepaid))
            refunded += refund.amount


def _cancel_void_sale(history: SaleHistory, booking: Booking) -> None:
    if history.voided_at and history.rows and "void" not in history.references(SettlementKind.CORRECTION):
        due = booking.due_date(history.terms, history.voided_at)
        if row := history.restate(history.terms, "void", due, history.voided_at):
            booking.add(history, row)


def release_reserves(uow: SettlingUnitOfWork, day: date, actor: str) -> bool:
    """Release one batch of those due by `day`, and say whether more may be left."""
    keys = uow.reserves.due(min(day, uow.clock.today()), BATCH_SIZE)
    if keys:
        release_reserves_of(uow, keys, actor)
    return len(keys) == BATCH_SIZE


def release_reserves_of(uow: SettlingUnitOfWork, keys: Collection[SaleKey], actor: str) -> None:
    """Those that are due. The day is read under the sale's lock, since an amendment may just have moved it."""
    booking, today, released = Booking(uow), uow.clock.today(), set(keys)
    for key, history in uow.sales.lock(keys).items():
        if history.release_on and history.release_on > today:
            released.remove(key)
        elif entry := history.release_reserve(uow.clock.start_of):
            booking.entries.append(entry)
    uow.reserves.mark_released(released)
    booking.save(actor, "reserves.released")
