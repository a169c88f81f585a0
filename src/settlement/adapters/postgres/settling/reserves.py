from collections.abc import Collection
from datetime import date

from settlement.adapters.postgres.database import array_of
from settlement.adapters.postgres.settling.sale_keys import SAME_LINE, for_each_key, packed
from settlement.adapters.postgres.store import Store
from settlement.domain.sales import SaleKey


class PostgresReserves(Store):
    def hold(self, release_dates: dict[SaleKey, date]) -> None:
        self.tx.execute(
            """
            insert into reserves (order_id, seller_id, line_id, release_on)
            select split_part(key, E'\\t', 1), split_part(key, E'\\t', 2), split_part(key, E'\\t', 3), day
            from rows from (string_to_table(%(keys)s, E'\\n'), unnest(%(days)s::date[])) r(key, day)
            on conflict do nothing
            """,
            keys=packed(release_dates),
            days=array_of(release_dates.values()),
        )

    def due(self, day: date, limit: int) -> list[SaleKey]:
        rows = self.tx.head_of_queue(
            """
            select order_id, seller_id, line_id from reserves
            where not released and release_on <= %(day)s order by release_on limit %(limit)s
            """,
            day=day,
            limit=limit,
        )
        return list(map(SaleKey._make, rows))

    def mark_released(self, keys: Collection[SaleKey]) -> None:
        places = for_each_key(f"select ctid as place from reserves where {SAME_LINE}")
        self.tx.execute(
            f"update reserves set released = true where ctid = any(array({places}))", keys=packed(keys)
        )
