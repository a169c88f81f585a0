"""Sellers, holds, and what payouts read of their sales."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from sqlalchemy import Executable, insert, select, update

from settlement.adapters.postgres import tables
from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.payouts.rows import among, flattened, stored_columns, with_accounts
from settlement.adapters.postgres.records import columns_of, record_of, values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import holds, sales
from settlement.domain.payouts.sellers import Hold, HoldTarget, PayoutTerms, Seller
from settlement.domain.settling.sales import SaleKey

S = TypeVar("S", bound=PayoutTerms)

_ID = tables.sellers.c.seller_id
_COLUMNS = [column.name for column in stored_columns(Seller, tables.sellers)]
_IN_FORCE = holds.c.released_at.is_(None)


class PostgresSellers(PostgresStore):
    def get(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        return self._by_id(Seller, select(tables.sellers).where(among(_ID, seller_ids)))

    def payout_terms(self, seller_ids: Collection[str]) -> dict[str, PayoutTerms]:
        columns = stored_columns(PayoutTerms, tables.sellers)
        return self._by_id(PayoutTerms, select(*columns).where(among(_ID, seller_ids)))

    def lock(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        in_order = select(tables.sellers).where(among(_ID, seller_ids)).order_by(_ID)
        return self._by_id(Seller, in_order.with_for_update())

    def put(self, sellers: Sequence[Seller]) -> None:
        if not sellers:
            return
        columns = ", ".join(_COLUMNS)
        self.tx.execute(
            f"""
            insert into sellers ({columns}) select {columns} from json_populate_recordset(null::sellers, %(rows)s)
            on conflict (seller_id) do update set ({columns}) = ({", ".join(f"excluded.{c}" for c in _COLUMNS)})
            """,
            rows=as_json([flattened(self.tx.cipher, seller) for seller in sellers]),
        )

    def _by_id(self, kind: type[S], query: Executable) -> dict[str, S]:
        return {each.seller_id: each for each in with_accounts(self.tx.cipher, kind, self.tx.rows(query))}


class PostgresHolds(PostgresStore):
    def active(self) -> dict[HoldTarget, Hold]:
        query = select(holds).where(_IN_FORCE).order_by(*columns_of(HoldTarget, holds))
        rows = {record_of(HoldTarget, row._mapping): row for row in self.tx.rows(query)}
        return {key: record_of(Hold, row._mapping, target=key, hold_id=row.id) for key, row in rows.items()}

    def add(self, target: HoldTarget, reason: str, actor: str) -> Hold:
        now = self.clock.now()
        placing = insert(holds).values(**values_of(target), reason=reason, placed_by=actor, placed_at=now)
        return Hold(target, reason, actor, now, self.tx.value(placing.returning(holds.c.id)))

    def release(self, target: HoldTarget) -> None:
        hold = update(holds).filter_by(**values_of(target)).where(_IN_FORCE)
        self.tx.execute(hold.values(released_at=self.clock.now()))


class PostgresRecordedSales(PostgresStore):
    def include(self, target: HoldTarget) -> bool:
        named = {name: id for name, id in target._asdict().items() if id}
        return bool(self.tx.value(select(sales.c.order_id).filter_by(**named).limit(1)))

    def disputed(self) -> list[HoldTarget]:
        sql = """
            select distinct seller_id, order_id from discrepancies, jsonb_array_elements_text(seller_ids) seller_id
            where status = 'open' and order_id is not null
            """
        return [HoldTarget(row.seller_id, row.order_id) for row in self.tx.rows(sql)]

    def with_unsettled_refunds(self, only_reading: bool = False) -> list[SaleKey]:
        forget_checked = """, checked as (
            delete from unchecked_refunds where id = any(array(
                select id from unchecked_refunds u where not exists (select from unsettled where id = u.id)
                for update skip locked
            ))
        )"""
        sql = f"""
            with unsettled as materialized (
                select u.* from unchecked_refunds u, lateral (
                    select from refunds r
                    where (order_id, seller_id, line_id, refund_id) = (u.order_id, u.seller_id, u.line_id, u.refund_id)
                        and voided_at is null and not exists (
                            select from settlements t where kind = 'refund' and
                                (t.order_id, t.seller_id, t.line_id, t.reference)
                                = (r.order_id, r.seller_id, r.line_id, r.refund_id)
                            offset 0
                        )
                    offset 0
                ) standing
            ){"" if only_reading else forget_checked}
            select distinct r.order_id, r.seller_id, r.line_id from unsettled r, lateral (
                select from sales s join settlements using (order_id, seller_id, line_id)
                where (s.order_id, s.seller_id) = (r.order_id, r.seller_id) and s.voided_at is null
                    and (r.line_id in ('', s.line_id) or not exists (
                        select from sales own
                        where (own.order_id, own.seller_id, own.line_id) = (r.order_id, r.seller_id, r.line_id)
                    ))
                limit 1
            ) settled
            order by 1, 2, 3
            """
        return self.tx.records(SaleKey, sql)
