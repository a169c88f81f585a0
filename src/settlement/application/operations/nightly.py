"""The nightly reconciliation, in which each context checks its own records, and the morning's digest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from typing import NamedTuple, Protocol

from settlement.application.ports.monitor import Alarms
from settlement.application.ports.operations import Days, NightlyCheck, NightlyTally
from settlement.application.ports.unit_of_work import Begin
from settlement.application.transactions import transact
from settlement.domain.access import SCHEDULER
from settlement.domain.accounting.months import ONE_DAY
from settlement.domain.errors import Phrase

RECONCILIATION_JOB = "reconciliation"
RECONCILE_AT, DIGEST_AT = time(4), time(9)


class NightlyRun(NamedTuple):
    id: int
    days: Days
    tally: NightlyTally

    def __str__(self) -> str:
        return (
            f"Reconciliation run {self.id}, {self.days}: {self.tally.checked:,} checked, "
            f"{self.tally.in_flight:,} in flight, {self.tally.waiting:,} waiting, {self.tally.findings:,} findings."
        )


@dataclass(frozen=True)
class NightlyReconciliation:
    _begin: Begin
    _checks: Sequence[NightlyCheck]
    _alarms: Alarms

    def run_nightly(self, previous: date | None, today: date) -> NightlyRun:
        """The run due on one day covers the day before, so `previous` is the first day not covered."""
        return self.run(Days(previous, today - ONE_DAY), SCHEDULER.name)

    def catch_up(self, actor: str) -> NightlyRun:
        """From the last day that the nightly run covered, to the present."""
        with self._begin() as uow:
            previous = uow.job_runs.last_done(RECONCILIATION_JOB)
            days = Days(previous - ONE_DAY if previous else None, uow.clock.today())
        return self.run(days, actor)

    def run(self, days: Days, actor: str) -> NightlyRun:
        run_id = transact(self._begin, lambda uow: uow.nightly_runs.start(days, actor))
        tallies = [check(run_id, days) for check in self._checks]
        tally = NightlyTally(*map(sum, zip(*tallies, strict=True)))
        transact(self._begin, lambda uow: uow.nightly_runs.finish(run_id, tally))
        if tally.findings:
            text = Phrase(
                "Reconciliation run {run} ({days}) made {count:,} findings",
                code="reconciliation_findings",
                run=run_id,
                days=days,
                count=tally.findings,
            )
            self._alarms.sound("reconciliation_findings", text)
        return NightlyRun(run_id, days, tally)


class OpenItems(NamedTuple):
    what: str
    number: int
    listed_by: str


class OpenItemCounter(Protocol):
    def count_now(self) -> list[OpenItems]:
        """Each kind of thing that awaits a person, if there are any of it."""


@dataclass(frozen=True)
class Digest:
    _counter: OpenItemCounter
    _alarms: Alarms

    def send(self, previous: date | None, day: date) -> None:
        """Silent when nothing is open."""
        if lines := [
            f"{each.what}: {each.number:,} ({each.listed_by})" for each in self._counter.count_now()
        ]:
            self._alarms.sound("daily_digest", "\n".join([f"Still open on {day}:", *lines]))
