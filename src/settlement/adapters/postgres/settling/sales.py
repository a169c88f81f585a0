"""Recorded sales and refunds, and those of them that wait."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, cast

from sqlalchemy import Table, func, update

from settlement.adapters.postgres import tables
from settlement.adapters.postgres.database import Transaction, as_json
from settlement.adapters.postgres.records import fields_of
from settlement.adapters.postgres.settling.bulk import (
    KEY_COLUMNS,
    SAME_LINE,
    SAME_SELLER,
    for_each_key,
    key_in,
    packed,
    unpacked,
)
from settlement.adapters.postgres.settling.checks import stream_figures
from settlement.adapters.postgres.settling.settlements import SETTLEMENT_COLUMNS, settlements_in
from settlement.adapters.postgres.store import PostgresStore
from settlement.application.errors import Unavailable
from settlement.application.ports.operations import Days
from settlement.application.settling.ports import SaleFigures
from settlement.application.settling.views import Wait
from settlement.domain.settling.history import RecordedRefund, SaleHistory
from settlement.domain.settling.sales import Origin, Refund, Sale, SaleKey, SaleOrRefund
from settlement.domain.settling.settlements import SettlementKind


def _stored_fields(kind: type, table: Table) -> list[str]:
    """All but `kind`, which the table stands for. A field that has no column stops the program from starting."""
    return [name for name in fields_of(kind) if name != "kind" and table.c[name] is not None]


SALE_FIELDS, REFUND_FIELDS = _stored_fields(Sale, tables.sales), _stored_fields(Refund, tables.refunds)
_SALE_COLUMNS, _REFUND_COLUMNS = ", ".join(SALE_FIELDS), ", ".join(REFUND_FIELDS)
_WAIT_COLUMNS = f"{KEY_COLUMNS}, refund_id, reason"
_ORIGINS = {origin.value: origin for origin in Origin}
_ORIGIN_AT = SALE_FIELDS.index("origin")
_GIVEN = "json_populate_recordset(null::refunds, %(rows)s) given"
_SAME_ID = "(r.order_id, r.seller_id, r.refund_id) = (given.order_id, given.seller_id, given.refund_id)"
_ROWS_AND_REFUNDS = for_each_key(
    f"""
    select {", ".join(SETTLEMENT_COLUMNS)}, null::json as refund from settlements where {SAME_LINE}
    union all
    select {"null, " * len(SETTLEMENT_COLUMNS)} to_json(r)
    from (select {_REFUND_COLUMNS}, voided_at from refunds where {SAME_LINE}) r
    """
)


def item_from(stored: Mapping[str, Any]) -> SaleOrRefund:
    """From the JSON that an amendment keeps. A field that was added since has its default."""
    values = {name: value for name, value in stored.items() if value is not None}
    values |= {name: datetime.fromisoformat(value) for name, value in values.items() if name.endswith("_at")}
    if "refund_id" in values:
        return Refund(**values)
    values["origin"] = Origin(values["origin"])
    return Sale(**values)


def _select_refunds(tx: Transaction, condition: str, keys: str) -> list[RecordedRefund]:
    query = for_each_key(f"select {_REFUND_COLUMNS}, voided_at from refunds where {condition}")
    return [
        RecordedRefund(Refund(**dict(zip(REFUND_FIELDS, values, strict=True))), voided_at)
        for *values, voided_at in tx.rows(query, keys=keys)
    ]


class PostgresSales(PostgresStore):
    def add_new(self, sales: Sequence[Sale], actor: str, import_id: int | None = None) -> set[SaleKey]:
        count, added = self.tx.row(
            f"""
            with added as (
                insert into sales ({_SALE_COLUMNS}, recorded_at, recorded_by, import_id)
                select {_SALE_COLUMNS}, %(now)s, %(actor)s, %(import_id)s::int
                from json_populate_recordset(null::sales, %(rows)s)
                order by {KEY_COLUMNS} on conflict do nothing returning {KEY_COLUMNS}
            )
            select count(*), string_agg(concat_ws(E'\\t', {KEY_COLUMNS}), E'\\n') from added
            """,
            rows=as_json(sales),
            now=self.clock.now(),
            actor=actor,
            import_id=import_id,
        )
        return {sale.key for sale in sales} if count == len(sales) else unpacked(added)

    def lock(self, keys: Collection[SaleKey]) -> dict[SaleKey, SaleHistory]:
        return self._load(sorted(set(keys)), "for update")

    def read(self, keys: Collection[SaleKey]) -> dict[SaleKey, SaleHistory]:
        return self._load(set(keys), "")

    def lines_beside(self, keys: Collection[SaleKey]) -> dict[SaleKey, list[str]]:
        lines = defaultdict(list)
        query = for_each_key(
            f"select k.*, line_id as found from sales where {SAME_SELLER} and not withdrawn limit 2"
        )
        for row in self.tx.rows(query, keys=packed(set(keys))):
            lines[key_in(row)].append(row.found)
        return dict(lines)

    def lock_order_ids(self, order_ids: Collection[str]) -> None:
        self.tx.execute("select lock_order_ids(string_to_array(%(ids)s, E'\\n'))", ids="\n".join(order_ids))

    def checkout_orders(self, order_ids: Collection[str]) -> set[str]:
        # Without a checkout there are none, which is cheaper to learn than to look for each id.
        if not self.tx.value("select exists (select from orders)"):
            return set()
        query = for_each_key("select order_id from orders where order_id = k.order_id")
        return set(self.tx.column(query, keys="\n".join(order_ids)))

    def known_orders(self, order_ids: Collection[str]) -> set[str]:
        query = for_each_key(
            "select order_id from sales where order_id = k.order_id"
            " union all select order_id from refunds where order_id = k.order_id and voided_at is null"
        )
        return set(self.tx.column(query, keys="\n".join(order_ids)))

    def void(self, key: SaleKey) -> None:
        first_time = func.coalesce(tables.sales.c.voided_at, self.clock.now())
        self.tx.execute(update(tables.sales).filter_by(**key._asdict()).values(voided_at=first_time))

    def figures(self, days: Days | None) -> Iterator[SaleFigures]:
        return stream_figures(self.tx, self.clock, days)

    def _load(self, keys: Collection[SaleKey], locking: str) -> dict[SaleKey, SaleHistory]:
        wanted = packed(keys)
        histories = {}
        state = "voided_at, withdrawn, moved_to, import_id"
        query = for_each_key(f"select {_SALE_COLUMNS}, {state} from sales where {SAME_LINE} {locking}")
        for row in map(tuple, self.tx.rows(query, keys=wanted)):
            sale = Sale.restored(zip(SALE_FIELDS, row, strict=False), _ORIGINS[row[_ORIGIN_AT]])
            voided_at, withdrawn, moved_to, import_id = row[len(SALE_FIELDS) :]
            histories[sale.key] = SaleHistory(
                sale, voided_at, withdrawn=withdrawn, moved_to=moved_to, import_id=import_id
            )
        if not histories:
            return {}
        # In later statements, which see what the last holder of each lock committed.
        if len(histories) < len(keys):
            wanted = packed(histories)
        booked = self.tx.rows(_ROWS_AND_REFUNDS, keys=wanted)
        for stored in (row.refund for row in booked if row.refund):
            voided_at = stored.pop("voided_at")
            refund = cast(Refund, item_from(stored))
            recorded = RecordedRefund(refund, voided_at and datetime.fromisoformat(voided_at))
            histories[refund.key].refunds.append(recorded)
        rows = settlements_in(self.tx, [row for row in booked if not row.refund])
        for row in rows:
            histories[row.key].rows.append(row)
        if reserved := {row.key for row in rows if row.split.reserve}:
            released = for_each_key(f"select k.* from reserves where {SAME_LINE} and released")
            for found in self.tx.rows(released, keys=packed(reserved)):
                histories[key_in(found)].reserve_released = True
        if amended := {row.key for row in rows if row.kind is SettlementKind.SALE_REVERSAL}:
            query = f"select k.*, last_step, was from amendments where {SAME_LINE} and last_step is not null"
            for found in self.tx.rows(for_each_key(query), keys=packed(amended)):
                if isinstance(was := item_from(found.was), Sale):
                    histories[key_in(found)].earlier[found.last_step] = was
        return histories


class PostgresRefunds(PostgresStore):
    def add(self, refunds: Sequence[Refund], actor: str, import_id: int | None = None) -> None:
        added = self.tx.execute(
            f"""
            insert into refunds ({_REFUND_COLUMNS}, recorded_at, recorded_by, import_id)
            select {_REFUND_COLUMNS}, %(now)s, %(actor)s, %(import_id)s::int from {_GIVEN} on conflict do nothing
            """,
            rows=as_json(refunds),
            now=self.clock.now(),
            actor=actor,
            import_id=import_id,
        )
        if added < len(refunds):
            raise Unavailable("the same refund was being recorded at the same moment")

    def with_ids_of(self, refunds: Collection[Refund]) -> list[RecordedRefund]:
        # The refund's id travels in the key's third place.
        ids = packed({SaleKey(refund.order_id, refund.seller_id, refund.refund_id) for refund in refunds})
        return _select_refunds(self.tx, f"{SAME_SELLER} and refund_id = k.line_id", ids)

    def without_line(self, keys: Collection[SaleKey]) -> list[Refund]:
        # Nearly always there are none, which is cheaper to learn than to look for each key.
        if not self.tx.value("select exists (select from refunds where line_id = '' and voided_at is null)"):
            return []
        return self.on_lines({key._replace(line_id="") for key in keys})

    def on_lines(self, keys: Collection[SaleKey]) -> list[Refund]:
        return [r for r, _ in _select_refunds(self.tx, f"{SAME_LINE} and voided_at is null", packed(keys))]

    def put_on_line(self, placed: Sequence[Refund]) -> None:
        kept = [
            name for name in (*REFUND_FIELDS, "recorded_at", "recorded_by", "import_id") if name != "line_id"
        ]
        sql = f"""
            with moved as (
                delete from refunds r using {_GIVEN} where {_SAME_ID} and r.line_id = '' and r.voided_at is null
                returning given.line_id, {", ".join(f"r.{name}" for name in kept)}
            )
            insert into refunds (line_id, {", ".join(kept)}) select * from moved on conflict do nothing
        """
        self.tx.execute(sql, rows=as_json(placed))

    def void(self, refunds: Sequence[Refund]) -> None:
        self.tx.execute(
            f"""
            update refunds r set voided_at = %(now)s from {_GIVEN}
            where {_SAME_ID} and r.line_id = given.line_id and r.voided_at is null
            """,
            rows=as_json(refunds),
            now=self.clock.now(),
        )


class PostgresSuspense(PostgresStore):
    def replace(self, keys: Collection[SaleKey], waits: Sequence[Wait]) -> None:
        if not waits and not self.tx.value("select exists (select from waiting)"):
            return
        ended = {(w.key, w.refund_id) for w in self.under(keys)} - {(w.key, w.refund_id) for w in waits}
        self.tx.execute(
            f"""
            with ended as (
                delete from waiting where (order_id, seller_id, line_id, refund_id) in (
                    select order_id, seller_id, line_id, refund_id
                    from json_populate_recordset(null::waiting, %(ended)s)
                )
            )
            insert into waiting ({_WAIT_COLUMNS}, since)
            select {_WAIT_COLUMNS}, %(now)s from json_populate_recordset(null::waiting, %(waits)s) order by 1, 2, 3, 4
            on conflict (order_id, seller_id, line_id, refund_id)
                do update set reason = excluded.reason where waiting.reason <> excluded.reason
            """,
            ended=as_json([key._asdict() | {"refund_id": refund_id} for key, refund_id in ended]),
            waits=as_json([wait.key._asdict() | wait._asdict() | {"key": None} for wait in waits]),
            now=self.clock.now(),
        )

    def after(self, key: SaleKey | None, limit: int) -> list[tuple[Wait, datetime]]:
        rows = self.tx.rows(
            f"""
            select found.* from (
                select distinct order_id, seller_id, line_id from waiting
                where (order_id, seller_id, line_id) > (%(order_id)s, %(seller_id)s, %(line_id)s)
                order by 1, 2, 3 limit %(limit)s
            ) k, lateral (select {_WAIT_COLUMNS}, since from waiting where {SAME_LINE} offset 0) found
            order by 1, 2, 3, 4
            """,
            **(key or SaleKey("", "", ""))._asdict(),
            limit=limit,
        )
        return [(Wait(key_in(row), row.refund_id, row.reason), row.since) for row in rows]

    def under(self, keys: Collection[SaleKey]) -> list[Wait]:
        query = for_each_key(f"select {_WAIT_COLUMNS} from waiting where {SAME_LINE}")
        return [
            Wait(key_in(row), row.refund_id, row.reason)
            for row in self.tx.rows(query, keys=packed(set(keys)))
        ]
