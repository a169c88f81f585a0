"""Collects a batch's rows and entries, and stores them with a fixed number of statements."""

from datetime import date, datetime

from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.contracts import Terms
from settlement.domain.history import SaleHistory
from settlement.domain.ledger import Entry
from settlement.domain.sales import SaleKey
from settlement.domain.schedule import Schedule
from settlement.domain.settlements import Settlement


class Booking:
    def __init__(self, uow: SettlingUnitOfWork) -> None:
        self._uow = uow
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
