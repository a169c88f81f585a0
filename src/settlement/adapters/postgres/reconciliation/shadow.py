from collections.abc import Iterable, Iterator

from sqlalchemy import select

from settlement.adapters.postgres.reconciliation.shared_sql import ReconcilingStore
from settlement.adapters.postgres.records import fields_of, record_of
from settlement.adapters.postgres.settling.bulk import stands
from settlement.adapters.postgres.settling.contracts import load_terms
from settlement.adapters.postgres.tables import contracts, sales
from settlement.application.transactions import batches
from settlement.domain.reconciliation.shadow_figures import AMOUNTS, OurSale, Pair, TheirRow
from settlement.domain.settling.sales import SaleKey

_TYPES = {"is_refund": "bool", "settlement_date": "date"} | dict.fromkeys(AMOUNTS, "int8")
_COLUMNS = {name: _TYPES.get(name, "text") for name in TheirRow._fields}
_SALE = [name for name in fields_of(OurSale) if name != "terms"]
_PAIR = [*fields_of(TheirRow), "row_count", "sales", "our_currency", "happened_at", "due"]
_STANDS_FOR = "(s.order_id, s.seller_id) = (t.order_id, t.seller_id) and t.line_id in ('', s.line_id)"

_PAIRS = f"""
    select t.*, ours.* from (
        select order_id, seller_id, line_id, is_refund, currency,
            {", ".join(f"sum({name})::bigint as {name}" for name in AMOUNTS)},
            min(settlement_date) as settlement_date, count(*) as row_count
        from their_rows group by 1, 2, 3, 4, 5 order by 1, 2, 3, 4, 5
    ) t, lateral (
        select json_agg(json_build_array({", ".join(_SALE)}, latest[2]) order by happened_at, s.line_id) as sales,
            min(s.currency) as our_currency, min(happened_at) as happened_at, min(due) as due
        from sales s, lateral (
            select max(array[step, terms_id]) as latest,
                coalesce(sum(return_shipping - gross) filter (where kind in ('refund', 'refund_reversal')), 0) as refunded,
                sum(return_shipping)::bigint as return_shipping,
                min(occurred_at) filter (where kind = compared) as happened_at,
                min(settlement_date) filter (where kind = compared) as due
            from settlements r, (select case when t.is_refund then 'refund' else 'sale' end as compared) k
            where (r.order_id, r.seller_id, r.line_id) = (s.order_id, s.seller_id, s.line_id) and {stands("r")}
        ) booked
        where {_STANDS_FOR} and voided_at is null and latest is not null
    ) ours
"""
_LEFT_OUT = f"""
    with days as (
        select min(business_day) as first_day, max(business_day) as last_day
        from their_rows t join settlements s on {_STANDS_FOR} and kind = 'sale' and not is_refund and {stands("s")}
    )
    select order_id, seller_id, line_id, s.currency from settlements s join sales using (order_id, seller_id, line_id)
    where kind = 'sale' and voided_at is null and {stands("s")}
        and business_day between (select first_day from days) and (select last_day from days)
        and not exists (select from their_rows t where {_STANDS_FOR})
    order by 1, 2, 3
"""


class PostgresShadowFigures(ReconcilingStore):
    def currencies(self) -> list[str]:
        return list(self.tx.column(select(contracts.c.currency).distinct().order_by(contracts.c.currency)))

    def currency_of(self, order_id: str, seller_id: str) -> str | None:
        query = select(sales.c.currency).filter_by(order_id=order_id, seller_id=seller_id).limit(1)
        currency: str | None = self.tx.value(query)
        return currency

    def load(self, rows: Iterable[TheirRow]) -> None:
        columns = (f"{name} {kind}" + ' collate "C"' * (kind == "text") for name, kind in _COLUMNS.items())
        self.tx.execute(f"create temp table their_rows ({', '.join(columns)}) on commit drop")
        # In batches, because reading a row may itself ask the database for its currency.
        for batch in batches(rows, 10_000):
            self.tx.copy("their_rows", _COLUMNS, batch)
        self.tx.execute("analyze their_rows")

    def pairs(self) -> Iterator[Pair]:
        for row in self.stream(_PAIR, _PAIRS):
            found = [dict(zip([*_SALE, "terms"], sale, strict=True)) for sale in row["sales"] or ()]
            terms = load_terms(self.tx, [sale["terms"] for sale in found])
            ours = [record_of(OurSale, sale, terms=terms[sale["terms"]]) for sale in found]
            theirs = record_of(TheirRow, row)
            yield Pair(theirs, row["row_count"], ours, row["our_currency"], row["happened_at"], row["due"])

    def left_out(self) -> Iterator[tuple[SaleKey, str]]:
        rows = self.stream([*fields_of(SaleKey), "currency"], _LEFT_OUT)
        return ((record_of(SaleKey, row), row["currency"]) for row in rows)
