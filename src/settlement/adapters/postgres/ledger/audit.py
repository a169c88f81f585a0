"""The audit log: writing it, and reading it back."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import func, text

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import audit_records
from settlement.application.operations.views import AuditRecord
from settlement.application.ports.ledger import GRANTING_ACTIONS, grant_in
from settlement.domain.approval import Grant

_RECORD = audit_records.c
# Two partial indexes have this very condition.
_BY_PEOPLE = text("actor <> 'scheduler' and actor not like 'consumer:%'")
_KINDS_OF_SUBJECT = (
    *("order", "seller", "adjustment", "payout", "payout_run", "discrepancy", "dead_letter", "proposal"),
    *("correction", "import", "person", "key", "file", "period"),
)


def _subjects_meant_by(typed: str) -> list[str]:
    """`discrepancy/2` is one subject, as is `discrepancy 2`. A bare id may be of any kind."""
    kind, _, id = typed.replace("/", " ", 1).partition(" ")
    if kind.lower() in _KINDS_OF_SUBJECT and id:
        return [typed, f"{kind.lower()}/{id.removeprefix('#')}"]
    ids = {typed, typed.upper(), typed.removeprefix("#")}
    return [typed, *(f"{kind}/{id}" for kind in _KINDS_OF_SUBJECT for id in sorted(ids))]


class PostgresAuditLog(PostgresStore):
    def write(
        self,
        actor: str,
        action: str,
        subject: str,
        reason: str = "",
        details: Mapping[str, object] | None = None,
    ) -> None:
        self.tx.execute(
            """
            insert into audit_records (batch_id, recorded_at, actor, action, subject, reason, details)
            values (%(batch_id)s, %(now)s, %(actor)s, %(action)s, %(subject)s, %(reason)s, %(details)s)
            """,
            batch_id=self.batch.id,
            now=self.clock.now(),
            actor=actor,
            action=action,
            subject=subject,
            reason=reason,
            details=as_json(details or {}),
        )

    def grants_since(self, instant: datetime) -> list[Grant]:
        grants = audit_records.select().where(
            _RECORD.subject.like("key/%") | _RECORD.subject.like("person/%"),
            _RECORD.action.in_(GRANTING_ACTIONS),
            _RECORD.recorded_at > instant,
        )
        return [
            grant_in(row.actor, row.subject, row.details) for row in self.tx.rows(grants.order_by(_RECORD.id))
        ]


class PostgresAuditTrail(PostgresStore):
    def latest(
        self, actor: str = "", subject: str = "", automatic: bool = False, before: int = 0, limit: int = 1
    ) -> list[AuditRecord]:
        query = audit_records.select().order_by(_RECORD.id.desc()).limit(limit)
        if before:
            query = query.where(_RECORD.id < before)
        if subject:
            query = query.where(_RECORD.subject.in_(_subjects_meant_by(subject)))
        if actor:
            query = query.where(func.lower(_RECORD.actor) == func.lower(actor))
        is_automatic = actor.lower() == "scheduler" or actor.lower().startswith("consumer:")
        if not is_automatic and (actor or not (automatic or subject)):
            query = query.where(_BY_PEOPLE)
        return self.tx.records(AuditRecord, query)
