"""The ledger, and its source keys in SQL."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date

from sqlalchemy import ARRAY, Text, any_, literal

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import balances
from settlement.application.ports.ledger import Posted
from settlement.domain.ledger import Account, Balance, Entry, Posting


def escaped(column: str) -> str:
    """The column as one part of a key."""
    return f"replace(replace({column}, '%%', '%%25'), '/', '%%2F')"


def key_part(position: int) -> str:
    """One part of the key of the entry `e`, as it was given to `key_of`."""
    return f"replace(replace(split_part(e.source_key, '/', {position}), '%%2F', '/'), '%%25', '%%')"


# Whether the key of the entry `e` is order/<order>/sale/<seller>/<line>/...
ABOUT_A_SALE = "(e.source_key like 'order/%%' and split_part(e.source_key, '/', 3) = 'sale')"
# `SaleKey.ledger_prefix` of the sale `k`.
LEDGER_PREFIX = (
    f"('order/' || {escaped('k.order_id')} || '/sale/' || {escaped('k.seller_id')}"
    f" || '/' || {escaped('k.line_id')} || '/')"
)
# The key of the entry for the settlement row `k`.
ROWS_ENTRY_KEY = f"""({LEDGER_PREFIX} || case
    when k.turn > 0 then concat_ws('/', case k.kind when 'sale' then 'settlement' else k.kind end, {escaped("k.reference")}, k.turn)
    when k.kind = 'sale' then 'settlement' else k.kind || '/' || {escaped("k.reference")}
end)"""


_TYPES = {Account: "text", int: "int8", str: "text", date | None: "date"}
_POSTING_COLUMNS = {"batch_id": "int8", "entry_no": "int4", "position": "int4", "currency": "text"} | {
    name: _TYPES[kind] for name, kind in Posting.__annotations__.items()
}


def keys_under(prefix: str) -> str:
    """SQL for source keys that start with an expression ending in "/". The next character is "0"."""
    return f"source_key >= {prefix} and source_key < left({prefix}, -1) || '0'"


class PostgresLedger(PostgresStore):
    def append(self, entries: Sequence[Entry]) -> list[Entry]:
        if not entries:
            return []
        batch_id, day_of = self.batch.id, self.clock.day_of
        numbered = dict(zip(self.batch.number_entries(len(entries)), entries, strict=True))
        rows = [
            {"n": n, "key": e.source_key, "kind": e.kind, "at": e.occurred_at, "day": day_of(e.occurred_at)}
            for n, e in numbered.items()
        ]
        added = self.tx.value(
            """
            with added as (
                insert into ledger_entries (batch_id, entry_no, source_key, kind, occurred_at, business_day, period)
                select %(batch_id)s, n, key, kind, at, day,
                    greatest(date_trunc('month', day::timestamp)::date, (select first_open_period()))
                from json_to_recordset(%(rows)s) as e(n int, key text, kind text, at timestamptz, day date)
                on conflict (source_key) do nothing returning entry_no
            )
            select coalesce(json_agg(entry_no), '[]') from added
            """,
            batch_id=batch_id,
            rows=as_json(rows),
        )
        new = {n: numbered.pop(n) for n in added}
        postings = (
            (batch_id, n, position, entry.currency) + posting  # noqa: RUF005 (twice as fast as unpacking)
            for n, entry in new.items()
            for position, posting in enumerate(entry.postings)
        )
        if new:
            self.tx.copy("postings", _POSTING_COLUMNS, postings)
        if numbered:
            self._check_same_as_booked(numbered.values())
        return list(new.values())

    def balances(self, seller_ids: Collection[str] | None = None) -> list[Balance]:
        query = balances.select().order_by("seller_id", "currency", "account")
        if seller_ids is not None:
            query = query.where(balances.c.seller_id == any_(literal(list(seller_ids), ARRAY(Text))))
        return self.tx.records(Balance, query)

    def posted_under(self, prefixes: Collection[str]) -> dict[str, Posted]:
        rows = self.tx.rows(
            f"""
            select prefix, account, seller_id, fee_name, amount
            from json_array_elements_text(%(prefixes)s) prefix, lateral (
                select account, seller_id, fee_name, sum(amount) as amount
                from (select batch_id, entry_no from ledger_entries where {keys_under("prefix")} offset 0) e,
                    lateral (
                        select * from postings p where (p.batch_id, p.entry_no) = (e.batch_id, e.entry_no) offset 0
                    ) p
                group by 1, 2, 3
            ) totals
            """,
            prefixes=as_json(list(set(prefixes))),
        )
        posted: dict[str, Posted] = defaultdict(dict)
        for row in rows:
            posted[row.prefix][Account(row.account), row.seller_id, row.fee_name] = int(row.amount)
        return dict(posted)

    def _check_same_as_booked(self, entries: Collection[Entry]) -> None:
        booked: dict[str, Counter[tuple[object, ...]]] = defaultdict(Counter)
        for row in self.tx.rows(
            """
            select source_key, currency, account, amount, seller_id, fee_name
            from ledger_entries join postings using (batch_id, entry_no)
            where source_key = any(%(keys)s::text[])
            """,
            keys=[entry.source_key for entry in entries],
        ):
            booked[row.source_key][row.currency, row.account, row.amount, row.seller_id, row.fee_name] += 1
        for entry in entries:
            if booked[entry.source_key] != entry.figures:
                raise entry.booked_otherwise()
