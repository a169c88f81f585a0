"""What scheduled jobs, nightly reconciliations and verifications came to."""

from collections.abc import Sequence
from datetime import date, datetime

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres import tables
from settlement.adapters.postgres.database import Lock
from settlement.adapters.postgres.records import values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import job_runs, reconciliation_runs, seals, verifications
from settlement.application.operations.views import RecordedRun
from settlement.application.ports.operations import Days, Finding, NightlyTally
from settlement.domain.errors import Phrase

_FINDING_COLUMNS = {"run_id": "int8"} | {
    name: {str: "text", bool: "bool"}[kind] for name, kind in Finding.__annotations__.items()
}
_HEAD = func.concat(seals.c.number, ":", func.encode(seals.c.hash, "hex"))
_LATEST_VERIFICATION = verifications.select().order_by(verifications.c.id.desc()).limit(1)


class PostgresJobRuns(PostgresStore):
    def take_turn(self, job: str) -> bool:
        return self.tx.try_lock(Lock.JOB, job)

    def last_done(self, job: str) -> date | None:
        day: date | None = self.tx.value(select(job_runs.c.last_done).filter_by(job=job))
        return day

    def mark_done(self, job: str, day: date) -> None:
        self._mark(job, last_done=day, finished_at=self.clock.now(), error=None)

    def mark_failed(self, job: str, error: str) -> None:
        self._mark(job, error=error)

    def _mark(self, job: str, **values: object) -> None:
        first = insert(job_runs).values(job=job, **values)
        self.tx.execute(first.on_conflict_do_update(index_elements=["job"], set_=values))


class PostgresNightlyRuns(PostgresStore):
    def start(self, days: Days, actor: str) -> int:
        run = reconciliation_runs.insert().values(
            first_day=days.first, last_day=days.last, actor=actor, started_at=self.clock.now()
        )
        return int(self.tx.value(run.returning(reconciliation_runs.c.id)))

    def note(self, run_id: int, findings: Sequence[Finding]) -> None:
        self.tx.copy("findings", _FINDING_COLUMNS, ((run_id, *finding) for finding in findings))

    def finish(self, run_id: int, tally: NightlyTally) -> None:
        run = reconciliation_runs.update().filter_by(id=run_id)
        self.tx.execute(run.values(**values_of(tally), finished_at=self.clock.now()))

    def findings_of(self, run_id: int, limit: int) -> list[Finding]:
        found = tables.findings.select().filter_by(run_id=run_id)
        return self.tx.records(Finding, found.order_by(tables.findings.c.id).limit(limit))

    def latest(self, limit: int, id: int | None = None) -> list[RecordedRun]:
        run, finding = reconciliation_runs.c, tables.findings.c
        unrepaired = select(func.count()).where(finding.run_id == run.id, ~finding.repaired)
        runs = (
            select(reconciliation_runs, unrepaired.label("unrepaired")).order_by(run.id.desc()).limit(limit)
        )
        return self.tx.records(RecordedRun, runs if id is None else runs.where(run.id == id))


class PostgresVerifications(PostgresStore):
    def record(self, failed: Sequence[str], actor: str) -> None:
        self.tx.execute(
            verifications.insert().values(finished_at=self.clock.now(), actor=actor, failed=failed)
        )

    def latest_failures(self) -> list[str]:
        return list(map(Phrase, row.failed)) if (row := self.tx.row(_LATEST_VERIFICATION)) else []

    def latest_time(self) -> datetime | None:
        return row.finished_at if (row := self.tx.row(_LATEST_VERIFICATION)) else None

    def chain_head(self) -> str | None:
        head: str | None = self.tx.value(select(_HEAD).order_by(seals.c.number.desc()).limit(1))
        return head

    def chain_holds(self, head: str) -> bool:
        return bool(self.tx.row(select(seals.c.number).where(_HEAD.in_([head]))))
