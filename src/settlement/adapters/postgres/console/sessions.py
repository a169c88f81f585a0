from datetime import datetime

from settlement.adapters.postgres.store import Store
from settlement.domain.access import Principal, Role


class PostgresSessions(Store):
    def start(self, digest: bytes, name: str, expires_at: datetime) -> None:
        sql = "insert into sessions values (%(digest)s, %(person)s, %(expires_at)s)"
        self.tx.execute(sql, digest=digest, person=name.casefold(), expires_at=expires_at)

    def holder_of(self, digest: bytes) -> Principal | None:
        row = self.tx.row(
            """
            select name, role from sessions join people on folded = person
            where digest = %(digest)s and expires_at > %(now)s and disabled_at is null
            """,
            digest=digest,
            now=self.clock.now(),
        )
        return Principal(row.name, Role(row.role)) if row else None

    def end(self, digest: bytes) -> None:
        self.tx.execute("delete from sessions where digest = %(digest)s", digest=digest)

    def end_all_of(self, name: str) -> None:
        self.tx.execute("delete from sessions where person = %(person)s", person=name.casefold())

    def forget_expired(self) -> None:
        self.tx.execute("delete from sessions where expires_at <= %(now)s", now=self.clock.now())


class PostgresSignInAttempts(Store):
    def count(self, counted: bytes, expires_at: datetime) -> int:
        attempts = self.tx.value(
            """
            insert into sign_in_attempts as a values (%(counted)s, 1, %(expires_at)s)
            on conflict (counted) do update set
                attempts = case when a.expires_at > %(now)s then a.attempts + 1 else 1 end,
                expires_at = case when a.expires_at > %(now)s then a.expires_at else %(expires_at)s end
            returning attempts
            """,
            counted=counted,
            expires_at=expires_at,
            now=self.clock.now(),
        )
        return int(attempts)

    def take_back(self, counted: bytes) -> None:
        sql = "update sign_in_attempts set attempts = attempts - 1 where counted = %(counted)s"
        self.tx.execute(sql, counted=counted)

    def clear(self, counted: bytes) -> None:
        self.tx.execute("delete from sign_in_attempts where counted = %(counted)s", counted=counted)

    def forget_expired(self) -> None:
        self.tx.execute("delete from sign_in_attempts where expires_at <= %(now)s", now=self.clock.now())
