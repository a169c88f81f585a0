"""The system's clock, and countries' holidays."""

from collections.abc import Callable, Container
from datetime import UTC, date, datetime
from functools import cache
from typing import TYPE_CHECKING

from settlement.application.ports.clock import Clock
from settlement.domain.errors import Invalid

if TYPE_CHECKING:
    from holidays import HolidayBase


class SystemClock(Clock):
    def now(self) -> datetime:
        return datetime.now(UTC)


@cache
def holidays_of(country: str) -> Container[date]:
    """Every day off: the country's own weekends, public holidays, and bank holidays where known.

    Safe to share between threads. `country` is an ISO 3166 code such as KR.
    One that the package lacks raises `Invalid`.
    """
    import holidays  # slow to import, and few commands need it

    if country not in holidays.list_supported_countries():
        raise Invalid(
            "calendar",
            "there is no calendar for {country!r}; use a country code such as KR",
            country=country[:20],
        )
    supported = holidays.country_holidays(country).supported_categories
    categories = [name for name in (holidays.PUBLIC, holidays.BANK) if name in supported]
    return _Holidays(lambda year: holidays.country_holidays(country, years=year, categories=categories))


class _Holidays:
    """The package fills a year in while it is being read, so we share only finished years."""

    def __init__(self, calendar_of: Callable[[int], "HolidayBase"]) -> None:
        self._calendar_of = calendar_of
        self._years: dict[int, frozenset[date]] = {}

    def __contains__(self, day: object) -> bool:
        if not isinstance(day, date):
            return False
        if day.year not in self._years:
            found = self._calendar_of(day.year)
            first, last = date(day.year, 1, 1).toordinal(), date(day.year, 12, 31).toordinal()
            days = map(date.fromordinal, range(first, last + 1))
            self._years[day.year] = frozenset(each for each in days if not found.is_working_day(each))
        return day in self._years[day.year]
