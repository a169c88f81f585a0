"""Settlement rows, their totals, and the reserves that they hold."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from operator import attrgetter
from typing import Any, Literal

from sqlalchemy import Row, select, tuple_
from sqlalchemy.dialects import postgresql

from settlement.adapters.postgres.database import Transaction, array_of
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.settling.bulk import (
    SAME_LINE,
    count_standing,
    for_each_key,
    key_in,
    packed,
    picker,
    stands,
)
from settlement.adapters.postgres.settling.contracts import load_terms, store_terms, terms_id
from settlement.adapters.postgres.settling.fee_lines import lines_in, stored_lines
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import settlements
from settlement.application.settling.ports import SettledGroup
from settlement.application.settling.views import RowFilter, SellerTotals
from settlement.domain.settling.contracts import EVERY_SELLER
from settlement.domain.settling.promotions import Agreement, Occasion, Promotion
from settlement.domain.settling.sales import SaleKey
from settlement.domain.settling.settlements import Settlement, SettlementKind
from settlement.domain.settling.split import PARTS, Split

_PLAIN = tuple(name for name in Settlement._fields if name not in ("key", "split", "terms"))
SETTLEMENT_COLUMNS = (*SaleKey._fields, *Split._fields, *_PLAIN, "terms_id")
_COPIED = {
    name: settlements.c[name].type.compile(postgresql.dialect()).lower()  # type: ignore[no-untyped-call]
    for name in (*SETTLEMENT_COLUMNS, "business_day", "batch_id", "recorded_at")
} | {"further": "text"}  # which JSON is, on the wire
_plain_of = picker(_PLAIN, Settlement._fields)
_key_of, _split_of = picker(SaleKey._fields, SETTLEMENT_COLUMNS), picker(PARTS, SETTLEMENT_COLUMNS)
_rest_of = picker(
    ("kind", "reference", "step", "currency", "settlement_date", "occurred_at", "terms_id", "turn"),
    SETTLEMENT_COLUMNS,
)
_TERMS_ID, _FURTHER = SETTLEMENT_COLUMNS.index("terms_id"), SETTLEMENT_COLUMNS.index("further")
_KINDS = {kind.value: kind for kind in SettlementKind}


def _as_settlements(tx: Transaction, rows: Sequence[Row[Any]]) -> list[Settlement]:
    """`rows` begin with `SETTLEMENT_COLUMNS`."""
    terms = load_terms(tx, {row[_TERMS_ID] for row in rows})
    found = []
    for row in map(tuple, rows):
        kind, reference, step, currency, due, at, id, turn = _rest_of(row)
        key, split = SaleKey._make(_key_of(row)), Split._make((*_split_of(row), lines_in(row[_FURTHER])))
        found.append(
            Settlement(key, _KINDS[kind], reference, step, currency, split, due, terms[id], at, turn)
        )
    return found


def settlements_in(tx: Transaction, rows: Sequence[Row[Any]]) -> list[Settlement]:
    """Each sale's in the order applied."""
    return sorted(_as_settlements(tx, rows), key=attrgetter("step"))


def in_reach(agreements: Collection[Agreement]) -> tuple[str, dict[str, object]]:
    """A condition, with its parameters, for the sales' rows that these could govern."""
    sellers: set[str] = set()
    for each in agreements:
        sellers.update((each.sellers or [EVERY_SELLER]) if isinstance(each, Promotion) else [each.seller_id])
    since = "business_day >= %(first)s"
    if any(isinstance(each, Promotion) for each in agreements):
        # A sale may be paid after it is complete. The spare day covers any time zone.
        since = f"""({since} or (order_id, seller_id, line_id) in (
            select order_id, seller_id, line_id from sales
            where paid_at > completed_at and paid_at >= %(first)s::date - 1
        ))"""
    condition = (
        f"kind = 'sale' and {stands('settlements')} and {since} and currency = any(%(currencies)s::text[])"
    )
    return condition + " and seller_id = any(%(sellers)s::text[])" * (EVERY_SELLER not in sellers), {
        "first": min((each.effective_from for each in agreements), default=date.max),
        "currencies": list({each.currency for each in agreements}),
        "sellers": list(sellers),
    }


class PostgresSettlements(PostgresStore):
    def add(self, rows: Sequence[Settlement]) -> None:
        batch_id, now, day_of = self.batch.id, self.clock.now(), self.clock.day_of
        # By identity, since hashing terms for every row would cost more than settling it.
        used = {id(row.terms): row.terms for row in rows}
        ids = {identity: terms_id(terms) for identity, terms in used.items()}
        if promoted := [terms for terms in used.values() if terms.promotion]:
            store_terms(self.tx, promoted)  # a contract's own are stored with it
        values = (
            (
                *row.key,
                *row.split[:-1],
                stored_lines(row.split.further),
                *_plain_of(row),
                ids[id(row.terms)],
                day_of(row.occurred_at),
                batch_id,
                now,
            )
            for row in rows
        )
        self.tx.copy("settlements", _COPIED, values)

    def of(self, keys: Collection[SaleKey]) -> list[Settlement]:
        query = for_each_key(f"select {', '.join(SETTLEMENT_COLUMNS)} from settlements where {SAME_LINE}")
        return settlements_in(self.tx, self.tx.rows(query, keys=packed(set(keys))))

    def settled_since(self, agreements: Collection[Agreement]) -> Iterator[SettledGroup]:
        reached, parameters = in_reach(agreements)
        sql = f"""
            select coalesce(corrected.terms_id, k.terms_id), seller_id, k.currency, category, business_day,
                coalesce((paid_at at time zone %(zone)s)::date, business_day), count(*)
            from (select * from settlements where {reached}) k join sales using (order_id, seller_id, line_id)
            left join (
                select distinct on (1, 2, 3) order_id, seller_id, line_id, terms_id from settlements
                where kind = 'correction' and {stands("settlements")} order by 1, 2, 3, step desc
            ) corrected using (order_id, seller_id, line_id)
            where voided_at is null group by 1, 2, 3, 4, 5, 6
        """
        for id, *occasion, sales in self.tx.stream(sql, zone=self.clock.zone.key, **parameters):
            yield SettledGroup(Occasion._make(occasion), load_terms(self.tx, [id])[id], sales)


class PostgresSettlementReports(PostgresStore):
    def page(self, only: RowFilter, after: tuple[SaleKey, int] | None, limit: int) -> list[Settlement]:
        key, step = after or (SaleKey("", "", ""), -1)
        c, ids = settlements.c, {"order_id": only.order_id, "seller_id": only.seller_id}
        sale = c[SaleKey._fields]
        query = (
            select(*c[SETTLEMENT_COLUMNS])
            .filter_by(**{name: id for name, id in ids.items() if id is not None})
            .where(
                c.settlement_date.between(*only.days()),
                tuple_(*sale) >= key,
                tuple_(*sale, c.step) > (*key, step),
            )
        )
        return _as_settlements(self.tx, self.tx.rows(query.order_by(*sale, c.step).limit(limit)))

    def totals(
        self, by: Literal["day", "month"], only: RowFilter, after: tuple[str, str, str] | None
    ) -> Iterator[SellerTotals]:
        (first, last), (period, seller, currency) = only.days(), after or ("", "", "")
        columns = ("period", "seller_id", "currency", "sales", "refunds", *PARTS)
        rows = self.tx.stream(
            f"""
            select {", ".join(columns)} from (
                select to_char(business_day, %(format)s) collate "C" as period, seller_id, currency,
                    {count_standing("sale")} as sales, {count_standing("refund")} as refunds,
                    {", ".join(f"sum({part}) as {part}" for part in PARTS)}
                from settlements
                where business_day between %(first)s and %(last)s
                    and (%(seller_id)s::text is null or seller_id = %(seller_id)s)
                group by 1, 2, 3
            ) totals
            where (period, seller_id, currency) > (%(period)s, %(seller)s, %(currency)s)
            order by period, seller_id, currency
            """,
            format="YYYY-MM-DD" if by == "day" else "YYYY-MM",
            seller_id=only.seller_id,
            first=first,
            last=last,
            period=period,
            seller=seller,
            currency=currency,
        )
        for values in rows:
            row = dict(zip(columns, values, strict=True))
            yield record_of(SellerTotals, row, split=record_of(Split, row, further=()))


class PostgresReserves(PostgresStore):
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
        return list(map(key_in, rows))

    def mark_released(self, keys: Collection[SaleKey]) -> None:
        places = for_each_key(f"select ctid as place from reserves where {SAME_LINE}")
        self.tx.execute(
            f"update reserves set released = true where ctid = any(array({places}))", keys=packed(keys)
        )
