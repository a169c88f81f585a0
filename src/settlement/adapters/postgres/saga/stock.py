from collections.abc import Collection, Sequence

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.saga.lookups import for_each_id, ids_of
from settlement.adapters.postgres.store import Store
from settlement.application.inventory.ports import Hold, Level, Movement, Reservation


class PostgresStock(Store):
    def list_sku(self, sku: str) -> None:
        self.tx.execute("insert into stock (sku) values (%(sku)s) on conflict do nothing", sku=sku)

    def lock(self, skus: Collection[str]) -> dict[str, Level]:
        query = for_each_id("select sku, on_hand, reserved, moves from stock where sku = wanted for update")
        return {row.sku: Level(*row) for row in self.tx.rows(query, ids=ids_of(skus))}

    def move(self, movements: Sequence[Movement]) -> None:
        self.tx.execute(
            """
            with moved as (
                insert into stock_movements (source_key, sku, on_hand, reserved, counted, moved_at)
                select source_key, sku, on_hand, reserved, counted, %(now)s
                from json_populate_recordset(null::stock_movements, %(rows)s) returning *
            )
            update stock s set on_hand = s.on_hand + m.on_hand, reserved = s.reserved + m.reserved, moves = s.moves + m.moves
            from (select sku, sum(on_hand) as on_hand, sum(reserved) as reserved, count(*) as moves from moved group by 1) m
            where s.sku = m.sku and s.sku = any(array(select sku from moved))
            """,
            rows=as_json([movement._asdict() for movement in movements]),
            now=self.clock.now(),
        )

    def counted(self, source_key: str) -> int | None:
        sql = "select counted from stock_movements where source_key = %(key)s"
        counted: int | None = self.tx.value(sql, key=source_key)
        return counted

    def lock_reservations(self, order_ids: Collection[str]) -> list[Reservation]:
        query = "select order_id, quantities, state from reservations where order_id = wanted for update"
        rows = self.tx.rows(for_each_id(query), ids=ids_of(order_ids))
        return [Reservation(order_id, quantities, Hold(state)) for order_id, quantities, state in rows]

    def save_reservations(self, reservations: Sequence[Reservation]) -> None:
        self.tx.execute(
            """
            insert into reservations select * from json_populate_recordset(null::reservations, %(rows)s)
            on conflict (order_id) do update set state = excluded.state
            """,
            rows=as_json([held._asdict() for held in reservations]),
        )
