"""All that sales and refunds ever said, and the orders files that brought them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import insert, select

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.records import values_of
from settlement.adapters.postgres.settling.bulk import KEY_COLUMNS, SAME_LINE, for_each_key, key_in, packed
from settlement.adapters.postgres.settling.sales import REFUND_FIELDS, SALE_FIELDS, item_from
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import orders_files
from settlement.application.errors import Unavailable
from settlement.domain.checkout.buyer_money import CHARGEBACK_PREFIX
from settlement.domain.errors import Phrase
from settlement.domain.settling.revisions import ItemKey, Recorded, Revision
from settlement.domain.settling.sales import Origin, Refund, Sale, SaleKey, SaleOrRefund

_OF_THE_ORDER = "order_id = k.order_id"
_ITEM_KEY = (*SaleKey._fields, "refund_id")
_ITEM_COLUMNS = ", ".join(_ITEM_KEY)
# Sales and refunds in one shape.
_ITEMS = f"""(
    select {KEY_COLUMNS}, '' collate "C" as refund_id, import_id, voided_at from sales
    union all select {_ITEM_COLUMNS}, import_id, voided_at from refunds
)"""
# A refund may have been brought again before its line was known.
_ITS_REPEATS = """
    repeated_rows r where (r.order_id, r.seller_id, r.refund_id) = (i.order_id, i.seller_id, i.refund_id)
        and r.line_id in ('', i.line_id)
"""
_NO_IMPORT = 0
_CHARGED_BACK = f"""exists (
    select from sale_chargebacks where {_OF_THE_ORDER} and borne_by = 'seller' and won_at is null
) as charged_back"""
_ITS_CHARGEBACK = (
    f"sale_chargebacks where {_OF_THE_ORDER} and '{CHARGEBACK_PREFIX}' || chargeback_id = refund_id"
)
# The fields of `Recorded` after its item.
_SALES_STATE = f"voided_at is not null, withdrawn, moved_to, import_id, false, {_CHARGED_BACK}, null"
_REFUNDS_STATE = f"""voided_at is not null, withdrawn, null, import_id, exists (select from {_ITS_CHARGEBACK}),
    {_CHARGED_BACK}, (select won_at from {_ITS_CHARGEBACK})"""


def _ids(key: ItemKey) -> dict[str, object]:
    return {**key.sale._asdict(), "refund_id": key.refund_id}


def _same(names: Sequence[str], left: str, right: str) -> str:
    return " and ".join(f"{left}.{name} = {right}.{name}" for name in names)


class PostgresAmendments(PostgresStore):
    def records_of(self, order_ids: Collection[str]) -> dict[ItemKey, Recorded]:
        records = {}
        for table, names, state in (
            ("sales", SALE_FIELDS, _SALES_STATE),
            ("refunds", REFUND_FIELDS, _REFUNDS_STATE),
        ):
            query = for_each_key(f"select {state}, {', '.join(names)} from {table} where {_OF_THE_ORDER}")
            for row in self.tx.rows(query, keys="\n".join(order_ids)):
                values = dict(zip(names, row[7:], strict=True))
                item: SaleOrRefund = (
                    Sale.restored(values.items(), Origin(row.origin))
                    if table == "sales"
                    else Refund(**values)
                )
                records[ItemKey.of(item)] = Recorded(item, *row[:7])
        return records

    def revise(self, revisions: Sequence[Revision], actor: str, reason: str) -> None:
        noted = [
            _ids(revision.key)
            | {"kind": revision.kind, "was": revision.was and revision.was.item, "becomes": revision.now.item}
            | ({"first_step": revision.steps[0], "last_step": revision.steps[-1]} if revision.steps else {})
            for revision in revisions
        ]
        columns = f"{_ITEM_COLUMNS}, kind, was, becomes, first_step, last_step"
        self.tx.execute(
            f"""
            insert into amendments ({columns}, amended_at, amended_by, reason)
            select {columns}, %(now)s, %(actor)s, %(reason)s from json_populate_recordset(null::amendments, %(rows)s)
            """,
            rows=as_json(noted),
            now=self.clock.now(),
            actor=actor,
            reason=reason,
        )
        self._store("sales", [*SALE_FIELDS, "moved_to"], [r for r in revisions if not r.key.refund_id], actor)
        self._store("refunds", REFUND_FIELDS, [r for r in revisions if r.key.refund_id], actor)
        if reversed_sales := [revision.key.sale for revision in revisions if revision.steps]:
            places = for_each_key(f"select ctid as place from reserves where {SAME_LINE}")
            self.tx.execute(
                f"delete from reserves where ctid = any(array({places}))", keys=packed(reversed_sales)
            )

    def earlier_versions(self, order_ids: Collection[str]) -> set[SaleOrRefund]:
        query = for_each_key(f"select was from amendments where {_OF_THE_ORDER} and was is not null")
        return set(map(item_from, self.tx.column(query, keys="\n".join(order_ids))))

    def moves(self, order_ids: Collection[str]) -> dict[SaleKey, str]:
        # Not first whether there are any: until the table is analysed, Postgres would read all of it to say no.
        query = f"select {KEY_COLUMNS}, moved_to from sales where {_OF_THE_ORDER} and moved_to is not null"
        return {
            key_in(row): row.moved_to for row in self.tx.rows(for_each_key(query), keys="\n".join(order_ids))
        }

    def _store(self, table: str, fields: Sequence[str], revisions: Sequence[Revision], actor: str) -> None:
        now, names = self.clock.now(), [*fields, "withdrawn", "import_id"]
        given = f"json_populate_recordset(null::{table}, %(rows)s) given"

        def rows(records: Sequence[Recorded]) -> str:
            states: Iterator[dict[str, Any]] = (
                record._asdict() | {"item": None, "voided_at": now if record.void else None}
                for record in records
            )
            return as_json([values_of(r.item) | state for r, state in zip(records, states, strict=True)])

        if new := [revision.now for revision in revisions if revision.was is None]:
            columns = ", ".join([*names, "voided_at"])
            sql = f"""
                insert into {table} ({columns}, recorded_at, recorded_by)
                select {columns}, %(now)s, %(actor)s from {given} on conflict do nothing
            """
            if self.tx.execute(sql, rows=rows(new), now=now, actor=actor) < len(new):
                raise Unavailable("the same sale or refund was being recorded at the same moment")
        if changed := [revision.now for revision in revisions if revision.was]:
            key = [name for name in names if name in _ITEM_KEY]
            self.tx.execute(
                f"""
                update {table} t set {", ".join(f"{name} = given.{name}" for name in names if name not in key)},
                    voided_at = case when given.voided_at is not null then coalesce(t.voided_at, given.voided_at) end
                from {given}, lateral (select ctid as place from {table} f where {_same(key, "f", "given")} offset 0) found
                where t.ctid = found.place
                """,
                rows=rows(changed),
            )


class PostgresOrdersFiles(PostgresStore):
    def import_of(self, digest: str) -> int | None:
        self.wait_for_turn(f"orders file {digest}")
        id: int | None = self.tx.value(select(orders_files.c.import_id).filter_by(digest=digest))
        return id

    def add(self, import_id: int, digest: str) -> None:
        self.tx.execute(insert(orders_files).values(import_id=import_id, digest=digest))

    def knows(self, import_id: int) -> bool:
        return self.tx.row(select(orders_files).filter_by(import_id=import_id)) is not None

    def note_repeats(self, keys: Collection[ItemKey], import_id: int | None) -> None:
        self.tx.execute(
            f"""
            insert into repeated_rows (import_id, {_ITEM_COLUMNS})
            select %(id)s, {_ITEM_COLUMNS} from json_populate_recordset(null::repeated_rows, %(rows)s) given
            where exists (
                select from {_ITEMS} i where {_same(_ITEM_KEY, "i", "given")} and i.import_id <> %(id)s offset 0
            )
            order by {_ITEM_COLUMNS} on conflict do nothing
            """,
            id=import_id or _NO_IMPORT,
            rows=as_json([_ids(key) for key in keys]),
        )

    def lock_repeats(self) -> None:
        self.tx.execute("lock table repeated_rows in share mode")

    def carry(self, moves: Mapping[ItemKey, ItemKey]) -> None:
        if not moves:
            return
        self.tx.execute(
            f"""
            insert into repeated_rows (import_id, {_ITEM_COLUMNS})
            select sources.id, given.order_id, to_seller, to_line, given.refund_id
            from json_to_recordset(%(rows)s) given(
                order_id text, seller_id text, line_id text, refund_id text, to_seller text, to_line text
            ),
                lateral (select * from {_ITEMS} i where {_same(_ITEM_KEY, "i", "given")} offset 0) i,
                lateral (select coalesce(i.import_id, {_NO_IMPORT}) union select r.import_id from {_ITS_REPEATS}) sources(id)
            on conflict do nothing
            """,
            rows=as_json(
                [
                    _ids(key) | {"to_seller": to.sale.seller_id, "to_line": to.sale.line_id}
                    for key, to in moves.items()
                ]
            ),
        )

    def rows_of(self, import_id: int) -> Iterator[tuple[ItemKey, bool]]:
        gone = "select id from imports where withdrawn_at is not null or id = %(id)s"
        sql = f"""
            select {_ITEM_COLUMNS}, i.import_id is null or i.import_id not in ({gone})
                or exists (select from {_ITS_REPEATS} and r.import_id not in ({gone}))
            from (
                select * from {_ITEMS} i where import_id = %(id)s
                union
                select i.* from repeated_rows r, lateral (
                    select * from {_ITEMS} i where {_same(("order_id", "seller_id", "refund_id"), "i", "r")}
                        and r.line_id in ('', i.line_id) offset 0
                ) i
                where r.import_id = %(id)s
            ) i
            where voided_at is null order by {_ITEM_COLUMNS}
        """
        for *sale, refund_id, kept in self.tx.stream(sql, id=import_id):
            yield ItemKey(SaleKey._make(sale), refund_id), kept


def _differs_from_latest(table: str, same_refund: str) -> str:
    return f"""
        select 'order ' || order_id || ', seller ' || seller_id || ', line ' || line_id
        from {table} t join (
            select distinct on ({_ITEM_COLUMNS}) * from amendments order by {_ITEM_COLUMNS}, id desc
        ) a using ({KEY_COLUMNS})
        where a.refund_id = {same_refund} and to_jsonb(jsonb_populate_record(t, becomes)) <> to_jsonb(t)
    """


AMENDMENT_INVARIANTS = [
    sql_invariant(
        Phrase("Each amended sale and refund is as its last amendment left it"),
        _differs_from_latest("sales", "''") + " union all " + _differs_from_latest("refunds", "t.refund_id"),
    ),
    sql_invariant(
        Phrase("A sale is reversed only by an amendment, and in full"),
        f"""
        select 'order ' || order_id || ', seller ' || seller_id || ', line ' || line_id from settlements k
        where kind = 'sale_reversal' and (
            not exists (select from amendments where {SAME_LINE} and last_step = k.step)
            or (
                select (sum(gross), sum(platform_fee), sum(tax), sum(reserve), sum(seller_amount)) <> (0, 0, 0, 0, 0)
                from settlements where {SAME_LINE} and step <= k.step
            )
        )
        """,
    ),
    sql_invariant(
        Phrase("A sale that was moved is void with its old seller, and recorded with the new one"),
        """
        select 'order ' || order_id || ', seller ' || seller_id || ', line ' || line_id from sales k
        where moved_to is not null and (voided_at is null or not exists (
            select from sales where (order_id, seller_id, line_id) = (k.order_id, k.moved_to, k.line_id) and moved_to is null
        ))
        """,
    ),
]
