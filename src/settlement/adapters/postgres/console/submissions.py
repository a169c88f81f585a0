"""The forms that have acted."""

from typing import Any

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.store import Store
from settlement.application.console.sessions import SESSION_LIFETIME


class PostgresSubmissions(Store):
    def claim(self, digest: bytes, actor: str) -> bool:
        """False if it has acted before. A twin that is under way is waited for, and frees it if it fails."""
        sql = "insert into submissions values (%(digest)s, %(actor)s, %(now)s) on conflict do nothing"
        return bool(self.tx.execute(sql, digest=digest, actor=actor, now=self.clock.now()))

    def finish(self, digest: bytes, outcome: object) -> None:
        sql = "update submissions set outcome = %(outcome)s where digest = %(digest)s"
        self.tx.execute(sql, digest=digest, outcome=as_json(outcome))
        # A form is valid only in its own session.
        sql = "delete from submissions where submitted_at < %(since)s and digest <> %(digest)s"
        self.tx.execute(sql, since=self.clock.now() - SESSION_LIFETIME, digest=digest)

    def outcome_of(self, digest: bytes, actor: str) -> Any:
        sql = "select outcome from submissions where digest = %(digest)s and submitted_by = %(actor)s"
        return self.tx.value(sql, digest=digest, actor=actor)
