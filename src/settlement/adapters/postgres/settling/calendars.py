from collections.abc import Callable, Container
from datetime import date

from settlement.adapters.postgres.database import Transaction
from settlement.domain.calendar import BusinessCalendar


class PostgresCalendars:
    def __init__(self, tx: Transaction, holidays_of: Callable[[str], Container[date]]) -> None:
        self._tx = tx
        self._holidays_of = holidays_of

    def of(self, country: str) -> BusinessCalendar:
        holidays = self._holidays_of(country)
        sql = "select day, is_open from calendar_overrides where country = %(country)s"
        return BusinessCalendar(holidays, dict(self._tx.rows(sql, country=country)))

    def override(self, country: str, day: date, is_open: bool) -> None:
        self._tx.execute(
            """
            insert into calendar_overrides values (%(country)s, %(day)s, %(is_open)s)
            on conflict (country, day) do update set is_open = excluded.is_open
            """,
            country=country,
            day=day,
            is_open=is_open,
        )
