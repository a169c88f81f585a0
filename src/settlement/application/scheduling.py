"""Work that runs by the clock. Any number of schedulers may run."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Protocol

from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.unit_of_work import Begin

RETRY_AFTER_FAILURE = timedelta(minutes=15)
CHECK_INTERVAL = timedelta(seconds=30)


class Job(Protocol):
    @property
    def name(self) -> str: ...

    def run_if_due(self) -> bool:
        """Say whether it ran."""


class Every:
    """Work that is safe in several processes at once. It returns True while more is left."""

    def __init__(self, name: str, interval: timedelta, work: Callable[[], object], clock: Clock) -> None:
        self.name = name
        self._interval = interval
        self._work = work
        self._clock = clock
        self._last_run: datetime | None = None

    def run_if_due(self) -> bool:
        now = self._clock.now()
        if self._last_run and self._last_run <= now < self._last_run + self._interval:
            return False
        self._last_run = now
        if self._work() is True:
            self._last_run = None
        return True


class Daily:
    """Runs once a day, in one process. After missed days it runs once, for all of them.

    `work` gets the day of the last run that finished, if any, and the day that is due now.
    """

    def __init__(
        self,
        name: str,
        at: time,
        work: Callable[[date | None, date], object],
        begin: Begin,
        clock: Clock,
        alarms: Alarms,
    ) -> None:
        self.name = name
        self._at = at
        self._work = work
        self._begin = begin
        self._clock = clock
        self._alarms = alarms
        self._quiet: tuple[datetime, datetime] | None = None

    def run_if_due(self) -> bool:
        now = self._clock.now()
        if self._quiet and self._quiet[0] <= now < self._quiet[1]:
            return False
        self._quiet = now, now + CHECK_INTERVAL
        local = now.astimezone(self._clock.zone)
        due = local.date() - timedelta(days=local.time() < self._at)
        with self._begin() as uow:
            if not uow.job_runs.take_turn(self.name):
                return False
            previous = uow.job_runs.last_done(self.name)
            if previous and previous >= due:
                return False
            try:
                self._work(previous, due)
            except Unavailable:
                raise
            except Exception as error:
                self._quiet = now, now + RETRY_AFTER_FAILURE
                uow.job_runs.mark_failed(self.name, f"{type(error).__name__}: {error}")
                uow.commit()
                self._alarms.sound("job_failed", f"The daily job {self.name} failed: {error}")
                raise
            uow.job_runs.mark_done(self.name, due)
            uow.commit()
        return True
