"""What operating the service needs, beyond the stores that every context shares."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from settlement.application.operations.views import (
    AuditRecord,
    Diagnosis,
    RecordedRun,
    Rotation,
    SchemaChanges,
)
from settlement.application.ports.operations import NightlyRuns
from settlement.application.ports.unit_of_work import UnitOfWork


class NightlyRunHistory(NightlyRuns, Protocol):
    def latest(self, limit: int, id: int | None = None) -> list[RecordedRun]: ...


class VerificationLog(Protocol):
    def record(self, failed: Sequence[str], actor: str) -> None: ...

    def chain_head(self) -> str | None:
        """Kept outside the database, it shows if the chain is later cut short or rewritten whole."""

    def chain_holds(self, head: str) -> bool: ...


class AuditTrail(Protocol):
    def latest(self, actor: str, subject: str, automatic: bool, before: int, limit: int) -> list[AuditRecord]:
        """What the service did by itself is listed for a subject, for its own name, or with `automatic`."""


class Encryption(Protocol):
    def rotate(self) -> Rotation:
        """Encrypt everything again, with the newest key. Raises `KeyLacking` without the present one."""


class OperationsUnitOfWork(UnitOfWork, Protocol):
    @property
    def encryption(self) -> Encryption: ...
    @property
    def nightly_runs(self) -> NightlyRunHistory: ...
    @property
    def verifications(self) -> VerificationLog: ...
    @property
    def audit_trail(self) -> AuditTrail: ...


class Installation(Protocol):
    """The settings, the database and the broker, none of which need be in order yet."""

    def migrate(self) -> None: ...

    def check_ready(self) -> None:
        """Raises a `Refusal` unless the database has this release's schema."""

    def diagnose(self) -> Iterable[Diagnosis]: ...


class EventSchemas(Protocol):
    def compare_with(self, folder: str) -> SchemaChanges: ...

    def register(self, inbound: bool) -> dict[str, int]:
        """Each subject's id in the registry. `inbound` adds the topics that we only read."""


class Metrics(Protocol):
    def render(self) -> bytes: ...
