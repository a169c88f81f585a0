from collections.abc import Mapping

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.store import Store


class PostgresAuditLog(Store):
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
