"""The nightly reconciliation, verification, dead letters and diagnostics: the only way in."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from settlement.application.errors import Unavailable
from settlement.application.messaging.consumer import Discarding
from settlement.application.messaging.dead_letters import DeadLetterQueue, no_such_letter
from settlement.application.messaging.retention import Replayer
from settlement.application.operations.audit import with_numbers_masked
from settlement.application.operations.nightly import NightlyReconciliation, NightlyRun
from settlement.application.operations.ports import EventSchemas, Installation, Metrics, OperationsUnitOfWork
from settlement.application.operations.views import (
    AuditRecord,
    DeadLetterView,
    Diagnosis,
    RecordedRun,
    Rotation,
    SchemaChanges,
)
from settlement.application.ports.event_bus import EventBus
from settlement.application.ports.inbox import DeadLetter
from settlement.application.ports.invariants import Invariant, InvariantResult, verify
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.operations import Days, Finding
from settlement.application.service import Service, requires
from settlement.application.transactions import every_row, transact
from settlement.domain.access import Permission, Principal
from settlement.domain.checks import Verdict
from settlement.domain.errors import Invalid, NotFound, Phrase
from settlement.domain.ledger import LetterCorrection

LETTERS_AT_ONCE = 100


@dataclass(frozen=True)
class OperationsService(Service[OperationsUnitOfWork]):
    _alarms: Alarms
    _installation: Installation
    _schemas: EventSchemas
    # Built when they are needed: they open the database, which may be yet to migrate.
    _nightly: Callable[[], NightlyReconciliation]
    _invariants: Callable[[], Sequence[Invariant[OperationsUnitOfWork]]]
    _dead_letters: Callable[[], DeadLetterQueue[OperationsUnitOfWork]]
    _replayer: Callable[[], Replayer[OperationsUnitOfWork]]
    _bus: Callable[[], EventBus]
    _metrics: Callable[[], Metrics]

    @requires(Permission.OPERATE)
    def reconcile(self, who: Principal, day: date | None = None) -> NightlyRun:
        """One day or, by default, everything since the last nightly run."""
        nightly = self._nightly()
        return nightly.run(Days(day, day), who.name) if day else nightly.catch_up(who.name)

    @requires(Permission.ACCOUNT)
    def reconcile_since(self, who: Principal, first: date | None) -> NightlyRun:
        """Every day up to now, for whoever closes months. With no `first`, from the beginning."""
        with self._snapshot() as uow:
            days = Days(first, uow.clock.today())
        return self._nightly().run(days, who.name)

    @requires(Permission.READ)
    def nightly_runs(self, who: Principal, limit: int) -> list[RecordedRun]:
        with self._snapshot() as uow:
            return uow.nightly_runs.latest(limit)

    @requires(Permission.READ)
    def nightly_run(self, who: Principal, id: int, limit: int) -> tuple[RecordedRun, list[Finding]]:
        """With its first findings."""
        with self._snapshot() as uow:
            for run in uow.nightly_runs.latest(1, id):
                return run, uow.nightly_runs.findings_of(id, limit)
        raise NotFound("there is no reconciliation run {id}", code="nightly_run_not_found", id=id)

    @requires(Permission.OPERATE)
    def verify(self, who: Principal) -> list[InvariantResult]:
        return self._verify(who, self._invariants())

    @requires(Permission.READ)
    def verify_chain(self, who: Principal, anchor: str | None) -> tuple[list[InvariantResult], str | None]:
        """For an auditor: verifies, checks a head that was kept elsewhere, and gives the head to keep next."""
        # A slip of the keyboard is no failed check, which would stop payouts; an empty variable is no passed one.
        if anchor is not None and not re.fullmatch(r"\d+:[0-9a-f]{64}", anchor):
            raise Invalid("anchor", "must be a whole head as it was printed: a number, a colon and a hash")

        def missing(uow: OperationsUnitOfWork) -> list[str]:
            return [f"no seal is {anchor}"] if anchor and not uow.verifications.chain_holds(anchor) else []

        anchored = [Invariant(Phrase("The chain still holds the anchor"), missing)] if anchor else []
        results = self._verify(who, [*self._invariants(), *anchored])
        with self._snapshot() as uow:
            return results, uow.verifications.chain_head()

    def _verify(
        self, who: Principal, invariants: Sequence[Invariant[OperationsUnitOfWork]]
    ) -> list[InvariantResult]:
        """The outcome is recorded, since payouts are not sent while it stands failed.

        One that is only not proved is not, so it neither lifts an earlier failure nor lets a month close.
        """
        with self._snapshot() as snapshot:
            results = list(verify(snapshot, invariants))
        failed = [result.name for result in results if result.verdict is Verdict.FAILS]
        if failed or all(result.verdict is Verdict.HOLDS for result in results):
            transact(self._begin, lambda uow: uow.verifications.record(failed, who.name))
        if failed:
            self._alarms.sound("verification_failed", f"These invariants do not hold: {'; '.join(failed)}")
        return results

    @requires(Permission.READ)
    def audit_trail(
        self,
        who: Principal,
        *,
        actor: str = "",
        subject: str = "",
        automatic: bool = False,
        before: int = 0,
        limit: int,
    ) -> list[AuditRecord]:
        with self._snapshot() as uow:
            return list(
                map(with_numbers_masked, uow.audit_trail.latest(actor, subject, automatic, before, limit))
            )

    @requires(Permission.READ)
    def dead_letters(self, who: Principal, after: int, limit: int) -> list[DeadLetterView]:
        with self._snapshot() as uow:
            return [_view_of(letter) for letter in uow.dead_letters.open_letters(after, limit)]

    @requires(Permission.READ)
    def every_dead_letter(self, who: Principal) -> Iterator[DeadLetterView]:
        return every_row(lambda after: self.dead_letters(who, after, LETTERS_AT_ONCE), lambda row: row.id, 0)

    @requires(Permission.READ)
    def dead_letter(self, who: Principal, id: int) -> DeadLetterView:
        with self._snapshot() as uow:
            if letter := uow.dead_letters.get(id):
                return _view_of(letter)
        raise no_such_letter(id)

    @requires(Permission.READ)
    def discarding_voids(self, who: Principal, id: int) -> bool:
        with self._snapshot() as uow:
            letter = uow.dead_letters.get(id)
        return letter is not None and self._dead_letters().discarding_voids(letter)

    @requires(Permission.OPERATE)
    def retry(self, who: Principal, id: int, confirm_new_ids: bool = False) -> bool:
        return self._dead_letters().retry(id, who.name, confirm_new_ids=confirm_new_ids)

    @requires(Permission.OPERATE)
    def discard(
        self, who: Principal, id: int, reason: str, reverse: bool, correction: LetterCorrection | None = None
    ) -> bool:
        if correction:
            who.require(Permission.ACCOUNT)
        return self._dead_letters().discard(id, Discarding(who.name, reason, reverse), correction)

    @requires(Permission.OPERATE)
    def replay(
        self, who: Principal, topic: str, since: datetime | None, offset: int, partition: int | None
    ) -> Iterator[int]:
        """Yields the size of each batch that has been read again."""
        return self._replayer().start(who.name, topic, since, offset, partition)

    @requires(Permission.READ)
    def consumer_lags(self, who: Principal) -> dict[str, int] | None:
        """None if the broker does not answer."""
        try:
            return self._bus().lag()
        except Unavailable:
            return None

    @requires(Permission.ADMINISTER)
    def rotate_key(self, who: Principal) -> Rotation:
        def rotate(uow: OperationsUnitOfWork) -> Rotation:
            done = uow.encryption.rotate()
            if done.new_key != done.old_key:
                uow.audit.write(who.name, "encryption_key.rotated", "encryption", details=done._asdict())
            return done

        return transact(self._begin, rotate)

    # The rest take no principal. They show no id or amount, and must work before a key can be looked up.

    def migrate(self) -> None:
        self._installation.migrate()
        self._bus().prepare()

    def check_ready(self) -> None:
        """Needs the database, but not Kafka: the outbox takes sales while the broker is away."""
        self._installation.check_ready()

    def diagnose(self) -> Iterable[Diagnosis]:
        return self._installation.diagnose()

    def metrics(self) -> bytes:
        return self._metrics().render()

    def schema_changes(self, folder: str) -> SchemaChanges:
        return self._schemas.compare_with(folder)

    def register_schemas(self, inbound: bool) -> dict[str, int]:
        return self._schemas.register(inbound)


def _view_of(letter: DeadLetter) -> DeadLetterView:
    parked = letter.parked
    return DeadLetterView(
        id=letter.id,
        source=parked.source,
        reason=parked.reason,
        status=letter.status,
        parked_at=letter.parked_at,
        **parked.message._asdict(),
    )
