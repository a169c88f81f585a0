"""Orders, their steps and stock. A batch of any size takes one statement."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres.database import Database, as_json
from settlement.adapters.postgres.records import fields_of, record_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import stock, stock_movements
from settlement.application.ports.operations import Days
from settlement.domain.checkout.buyer_money import owed_back, position
from settlement.domain.checkout.orders import Order, OrderLine, Repayment, Share
from settlement.domain.checkout.stock import Level, Reservation, StockMovement
from settlement.domain.events import Event
from settlement.domain.fields import FIRST_YEAR


def ids_of(ids: Iterable[str]) -> str:
    """Sorted, so that locks are taken in order."""
    return as_json(sorted(set(ids)))


def for_each_id(query: str) -> str:
    """Run `query` by index for each `wanted` in the parameter `ids`, in turn."""
    return f"select found.* from json_array_elements_text(%(ids)s) wanted, lateral ({query} offset 0) found"


def signal_of_order(order_id: str) -> str:
    return f"order/{order_id}"


def watch_order(database: Database, order_id: str, watcher: Callable[[], object]) -> Callable[[], None]:
    return database.signals.watch(signal_of_order(order_id), watcher)


_OWN = [name for name in fields_of(Order) if name not in ("lines", "repayments")]
_CHANGING = ", ".join(
    [*(n for n in _OWN if n not in ("order_id", "currency", "placed_at")), "held", "owed_back"]
)
# One statement, so that an order, its lines and its repayments are seen at the same moment.
_LOAD = for_each_id(
    f"""
    select {", ".join(_OWN)},
        (select json_agg(l order by position) from order_lines l where l.order_id = wanted) as lines,
        (select json_agg(r order by position) from repayments r where r.order_id = wanted) as repayments
    from orders where order_id = wanted
    """
)


class PostgresOrders(PostgresStore):
    def add(self, orders: Sequence[Order]) -> set[str]:
        added = self.tx.column(
            """
            with added as (
                insert into orders select * from json_populate_recordset(null::orders, %(orders)s) order by order_id
                on conflict do nothing returning order_id
            ), lines as (
                insert into order_lines select * from json_populate_recordset(null::order_lines, %(lines)s)
                where order_id in (select order_id from added)
            )
            select order_id from added
            """,
            orders=as_json([_row(order) for order in orders]),
            lines=as_json([row for order in orders for row in _rows(order, order.lines)]),
        )
        return set(added)

    def hold(self, order_ids: Collection[str]) -> Sequence[str]:
        locking = for_each_id("select order_id from orders where order_id = wanted for no key update")
        return self.tx.column(locking, ids=ids_of(order_ids)) if order_ids else []

    def lock(self, order_ids: Collection[str]) -> dict[str, Order]:
        return self.read(self.hold(order_ids))

    def read(self, order_ids: Collection[str]) -> dict[str, Order]:
        rows = self.tx.rows(_LOAD, ids=ids_of(order_ids)) if order_ids else ()
        return {row.order_id: _order(row._asdict()) for row in rows}

    def save(self, orders: Sequence[Order]) -> None:
        self.tx.signal(*(signal_of_order(order.order_id) for order in orders))
        lines = (row for order in orders for row in _rows(order, order.lines))
        self.tx.execute(
            f"""
            with lines as (
                insert into order_lines as l select * from json_populate_recordset(null::order_lines, %(lines)s)
                on conflict (order_id, line_id) do update
                set (delivered_at, confirmed, completed_at, sold, sold_prepaid)
                    = (excluded.delivered_at, excluded.confirmed, excluded.completed_at, excluded.sold, excluded.sold_prepaid)
                where (l.delivered_at, l.confirmed, l.completed_at)
                    is distinct from (excluded.delivered_at, excluded.confirmed, excluded.completed_at)
            ), repaid as (
                insert into repayments as r select * from json_populate_recordset(null::repayments, %(repayments)s)
                on conflict (order_id, kind, id) do update
                set (status, moved_at, undone_at) = (excluded.status, excluded.moved_at, excluded.undone_at)
                where r.status <> excluded.status
            )
            insert into orders select * from json_populate_recordset(null::orders, %(orders)s)
            on conflict (order_id) do update set ({_CHANGING}) = (select {_CHANGING} from (select excluded.*) given)
            """,
            orders=as_json([_row(order) for order in orders]),
            lines=as_json([row for row in lines if row["confirmed"] or row["delivered_at"]]),
            repayments=as_json([row for order in orders for row in _rows(order, order.repayments)]),
        )

    def due(self, now: datetime, limit: int) -> list[str]:
        sql = "select order_id from orders where due_at <= %(now)s order by due_at limit %(limit)s"
        return [row.order_id for row in self.tx.head_of_queue(sql, now=now, limit=limit)]


def _row(order: Order) -> dict[str, Any]:
    figures = {"held": position(order).held, "owed_back": owed_back(order)}
    return {name: getattr(order, name) for name in (*_OWN, "total", "prepaid")} | figures


def _rows(order: Order, children: Sequence[OrderLine | Repayment]) -> list[dict[str, Any]]:
    return [vars(child) | {"order_id": order.order_id, "position": at} for at, child in enumerate(children)]


def _order(row: dict[str, Any]) -> Order:
    lines = tuple(record_of(OrderLine, line, **_times(line)) for line in row["lines"])
    repayments = tuple(
        record_of(Repayment, each, shares=tuple(Share(**s) for s in each["shares"]), **_times(each))
        for each in row["repayments"] or ()
    )
    return record_of(Order, row, lines=lines, repayments=repayments)


def _times(json: dict[str, Any]) -> dict[str, datetime]:
    return {name: datetime.fromisoformat(at) for name, at in json.items() if at and name.endswith("_at")}


class PostgresSteps(PostgresStore):
    def add(self, steps: Sequence[Event]) -> None:
        self.tx.execute(
            """
            insert into saga_steps (batch_id, event_id, occurred_at, order_id, type, data)
            select %(batch_id)s, s.* from json_to_recordset(%(rows)s)
                as s(id uuid, occurred_at timestamptz, aggregate_id text, type text, data jsonb)
            on conflict (event_id) do nothing
            """,
            batch_id=self.batch.id,
            rows=as_json([step._asdict() for step in steps]),
        )

    def orders_on(self, days: Days) -> Iterator[str]:
        rows = self.tx.stream(
            "select distinct order_id from saga_steps where occurred_at >= %(start)s and occurred_at < %(end)s",
            start=self.clock.start_of(days.first or date(FIRST_YEAR, 1, 1)),
            end=self.clock.start_of(days.last + timedelta(days=1)),
        )
        return (order_id for (order_id,) in rows)


class PostgresStock(PostgresStore):
    def list_sku(self, sku: str) -> None:
        self.tx.execute(insert(stock).values(sku=sku).on_conflict_do_nothing())

    def read(self, skus: Collection[str]) -> dict[str, Level]:
        query = for_each_id("select * from stock where sku = wanted")
        return {level.sku: level for level in self.tx.records(Level, query, ids=ids_of(skus))}

    def lock(self, skus: Collection[str]) -> dict[str, Level]:
        query = for_each_id("select * from stock where sku = wanted for update")
        return {level.sku: level for level in self.tx.records(Level, query, ids=ids_of(skus))}

    def move(self, movements: Sequence[StockMovement]) -> None:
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
        query = select(stock_movements.c.counted).where(stock_movements.c.source_key == source_key)
        counted: int | None = self.tx.value(query)
        return counted

    def when_counted(self, sku: str) -> dict[int, datetime]:
        c = stock_movements.c
        latest = select(c.counted, func.max(c.moved_at).label("at")).group_by(c.counted)
        return {
            row.counted: row.at for row in self.tx.rows(latest.where(c.sku == sku, c.counted.is_not(None)))
        }

    def lock_reservations(self, order_ids: Collection[str]) -> list[Reservation]:
        query = for_each_id("select * from reservations where order_id = wanted for update")
        return self.tx.records(Reservation, query, ids=ids_of(order_ids))

    def save_reservations(self, reservations: Sequence[Reservation]) -> None:
        self.tx.execute(
            """
            insert into reservations select * from json_populate_recordset(null::reservations, %(rows)s)
            on conflict (order_id) do update set state = excluded.state
            """,
            rows=as_json([held._asdict() for held in reservations]),
        )
