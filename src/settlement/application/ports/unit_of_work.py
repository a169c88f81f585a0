"""One transaction, and the stores that every context shares."""

from collections.abc import Callable
from datetime import datetime
from types import TracebackType
from typing import Protocol, Self

from settlement.application.ports.clock import Clock
from settlement.application.ports.imports import ImportStore
from settlement.application.ports.inbox import DeadLetterStore, ProcessedEventStore
from settlement.application.ports.ledger import AuditLog, KnownIdStore, Ledger
from settlement.application.ports.monitor import Monitor
from settlement.application.ports.operations import JobRuns, NightlyRuns
from settlement.application.ports.outbox import OutboxStore
from settlement.application.ports.proposals import ProposalStore


class UnitOfWork(Protocol):
    """Leaving the `with` block without `commit()` rolls back. Any call may raise `Unavailable`.

    Each statement sees what was committed when it began, so lock first and read afterwards.
    A context extends this protocol with its own stores.
    """

    def __enter__(self) -> Self: ...

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None: ...

    def commit(self) -> None:
        """If this raises `Unavailable`, the work may or may not have been committed."""

    def limit_lock_waits(self) -> None:
        """From now on, a lock that is not granted within a second raises `Unavailable`."""

    def database_time(self) -> datetime:
        """The present by the database's own clock, in UTC."""

    @property
    def clock(self) -> Clock: ...
    @property
    def monitor(self) -> Monitor: ...
    @property
    def outbox(self) -> OutboxStore: ...
    @property
    def processed(self) -> ProcessedEventStore: ...
    @property
    def dead_letters(self) -> DeadLetterStore: ...
    @property
    def ledger(self) -> Ledger: ...
    @property
    def audit(self) -> AuditLog: ...
    @property
    def imports(self) -> ImportStore: ...
    @property
    def proposals(self) -> ProposalStore: ...
    @property
    def known_ids(self) -> KnownIdStore: ...
    @property
    def job_runs(self) -> JobRuns: ...
    @property
    def nightly_runs(self) -> NightlyRuns: ...


Begin = Callable[[], UnitOfWork]
