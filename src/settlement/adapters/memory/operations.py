from collections.abc import Sequence
from datetime import date

from settlement.adapters.memory.database import Store
from settlement.application.ports.operations import Days, Finding, Tally


class MemoryJobRuns(Store):
    def take_turn(self, job: str) -> bool:
        return self.tx.try_lock(f"job {job}")

    def last_done(self, job: str) -> date | None:
        return self.tables["jobs_done"].get(job)

    def mark_done(self, job: str, day: date) -> None:
        self.tx.put("jobs_done", job, day)
        self.tx.delete("jobs_failed", job)

    def mark_failed(self, job: str, error: str) -> None:
        self.tx.put("jobs_failed", job, error)


class MemoryReconciliations(Store):
    def start(self, days: Days, actor: str) -> int:
        run_id = self.tx.database.next_id("runs")
        self.tx.put("runs", run_id, days)
        return run_id

    def note(self, run_id: int, findings: Sequence[Finding]) -> None:
        self.tx.put("findings", run_id, (*self.tables["findings"].get(run_id, ()), *findings))

    def finish(self, run_id: int, tally: Tally) -> None:
        self.tx.put("tallies", run_id, tally)

    def findings_of(self, run_id: int, limit: int) -> list[Finding]:
        return list(self.tables["findings"].get(run_id, ())[:limit])
