"""Links to sellers' pages, and the sessions that they have opened."""

from sqlalchemy import select

from settlement.adapters.postgres.records import values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import api_keys, seller_passes
from settlement.application.access.ports import SellerPass

FORGOTTEN_AT_ONCE = 100


class PostgresSellerPasses(PostgresStore):
    def has_seller(self, seller_id: str) -> bool:
        sql = "select from {} where seller_id = %(seller)s"
        either = " or ".join(f"exists ({sql.format(table)})" for table in ("sellers", "balances"))
        return bool(self.tx.value(f"select {either}", seller=seller_id))

    def add(self, digest: bytes, granted: SellerPass) -> None:
        self.tx.execute(seller_passes.insert().values(**values_of(granted), digest=digest))

    def get(self, digest: bytes) -> SellerPass | None:
        valid = (
            select(seller_passes)
            .join(api_keys, api_keys.c.id == seller_passes.c.key_id)
            .where(seller_passes.c.digest == digest, seller_passes.c.expires_at > self.clock.now())
            .where(api_keys.c.revoked_at.is_(None))
        )
        return self.tx.record(SellerPass, valid)

    def forget_expired(self) -> None:
        expired = select(seller_passes.c.digest).where(seller_passes.c.expires_at <= self.clock.now())
        some = expired.limit(FORGOTTEN_AT_ONCE).with_for_update(skip_locked=True)
        self.tx.execute(seller_passes.delete().where(seller_passes.c.digest.in_(some)))
