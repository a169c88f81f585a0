"""Business days, and how far a clock may be off."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from settlement.domain.errors import Conflict


class UnusualDay(NamedTuple):
    day: date
    is_open: bool
    by_hand: bool


@dataclass(frozen=True)
class BusinessCalendar:
    days_off: Container[date]  # weekends too, which differ by country
    # An operator's word on single days: True is open, False is closed.
    overrides: Mapping[date, bool] = field(default_factory=dict)

    def is_open(self, day: date) -> bool:
        return self.overrides.get(day, day not in self.days_off)

    def unusual_days(self, first: date, last: date) -> list[UnusualDay]:
        """Holidays from Monday to Friday, and every day that was set by hand."""
        days = (first + timedelta(n) for n in range((last - first).days + 1))
        return [
            UnusualDay(day, self.is_open(day), day in self.overrides)
            for day in days
            if day in self.overrides or (day.weekday() < 5 and not self.is_open(day))
        ]

    def on_or_after(self, day: date) -> date:
        while not self.is_open(day):
            day += timedelta(days=1)
        return day

    def on_or_before(self, day: date) -> date:
        while not self.is_open(day):
            day -= timedelta(days=1)
        return day

    def add_business_days(self, day: date, count: int) -> date:
        for _ in range(count):
            day = self.on_or_after(day + timedelta(days=1))
        return day


MAX_CLOCK_SKEW_MINUTES = 5


def check_skew(ours: datetime, database: datetime) -> None:
    """Both are in UTC. Nothing tells which of the two is wrong."""
    if abs(ours - database) > timedelta(minutes=MAX_CLOCK_SKEW_MINUTES):
        raise Conflict(
            "this machine's clock says {ours} UTC and the database's says {database} UTC, "
            "which is over {minutes} minutes apart; correct the one that is wrong",
            code="clock_skew",
            ours=f"{ours:%Y-%m-%d %H:%M:%S}",
            database=f"{database:%Y-%m-%d %H:%M:%S}",
            minutes=MAX_CLOCK_SKEW_MINUTES,
        )
