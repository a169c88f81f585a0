from settlement.adapters.postgres.store import Store
from settlement.application.ports.keys import ApiKey
from settlement.domain.access import Principal, Role


class PostgresKeys(Store):
    def add(self, holder: Principal, digest: bytes) -> int:
        id = self.tx.value(
            """
            insert into api_keys (digest, name, role, seller_id, created_at)
            values (%(digest)s, %(name)s, %(role)s, %(seller_id)s, %(now)s) returning id
            """,
            **holder._asdict(),
            digest=digest,
            now=self.clock.now(),
        )
        return int(id)

    def holder_of(self, digest: bytes) -> Principal | None:
        row = self.tx.row(
            "select name, role, seller_id from api_keys where digest = %(digest)s and revoked_at is null",
            digest=digest,
        )
        return Principal(row.name, Role(row.role), row.seller_id) if row else None

    def revoke(self, id: int) -> bool:
        sql = "update api_keys set revoked_at = coalesce(revoked_at, %(now)s) where id = %(id)s"
        return bool(self.tx.execute(sql, id=id, now=self.clock.now()))

    def all(self) -> list[ApiKey]:
        return [
            ApiKey(row.id, Principal(row.name, Role(row.role), row.seller_id), row.created_at, row.revoked_at)
            for row in self.tx.rows("select * from api_keys order by id")
        ]
