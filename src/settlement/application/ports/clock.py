"""Time comes through a port, so that a simulation can drive it."""

from abc import ABC, abstractmethod
from calendar import monthrange
from datetime import date, datetime, time, timedelta
from typing import ClassVar
from zoneinfo import ZoneInfo


class Clock(ABC):
    # A simulated clock is the whole world's, the database's included. No setting chooses one.
    simulated: ClassVar[bool] = False

    def __init__(self, zone: ZoneInfo) -> None:
        self.zone = zone  # the business time zone

    @abstractmethod
    def now(self) -> datetime:
        """The present, in UTC."""

    def day_of(self, instant: datetime) -> date:
        return instant.astimezone(self.zone).date()

    def today(self) -> date:
        return self.day_of(self.now())

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time.min, self.zone)

    def end_of_month(self, month: date) -> datetime:
        """Its last second."""
        days = monthrange(month.year, month.month)[1]
        return self.start_of(month.replace(day=1) + timedelta(days)) - timedelta(seconds=1)
