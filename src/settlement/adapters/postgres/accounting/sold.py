"""What each seller sold in some months, from the settlement rows or from `sales_totals`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import itemgetter
from zoneinfo import ZoneInfo

from settlement.adapters.postgres.database import Lock, Transaction, array_of, as_json
from settlement.adapters.postgres.ledger.entries import ROWS_ENTRY_KEY
from settlement.adapters.postgres.ledger.invariants import Snapshot
from settlement.adapters.postgres.ledger.running_totals import GIVEN_BATCHES, RunningTotals, rows_in
from settlement.adapters.postgres.settling.bulk import SAME_LINE, as_booked, count_standing, with_earlier_sale
from settlement.adapters.postgres.tax_details import named_on
from settlement.domain.accounting.invoices import exempt_part

_KEY = ("counted_in", "seller_id", "currency", "payment_method", "sold_in")
_SUMS = ("sales", "refunds", "total", "platform_discount")
_key_of = itemgetter(*_KEY)
_Totals = dict[tuple[object, ...], Counter[str]]  # by `_KEY`

# The day on which a row counts. One that came after its month was closed counts in the month of its entry.
_COUNTS_ON = f"""case
    when k.recorded_at < (date_trunc('month', k.business_day::timestamp) + interval '1 month') at time zone %(zone)s
    then k.business_day
    else greatest(k.business_day, coalesce(
        (select period from ledger_entries where source_key = {ROWS_ENTRY_KEY}),
        (select (max(period) + interval '1 month')::date from closed_periods where closed_at < k.recorded_at)
    ))
end"""

# A row's prepaid part stands apart. The row counts once: under `prepaid` only if its sale was paid wholly so.
_TENDERS = f"""
    select k.kind, k.gross - k.seller_discount - k.prepaid as total, k.platform_discount, 0 as after, case
        when nullif({as_booked("prepaid", "bigint")}, 0) + {as_booked("seller_discount", "bigint")}
            + {as_booked("platform_discount", "bigint")} = sold.amount then 'prepaid'
    end as method
    union all
    select '', k.prepaid, 0, k.gross - k.seller_discount - k.prepaid, 'prepaid' where k.prepaid <> 0
"""

_THEIRS = "(%(only)s::text is null or seller_id = %(only)s)"
_MAY_COUNT = f"""{_THEIRS} and (
    business_day between %(first)s and %(last)s or recorded_at >= %(start)s and business_day < %(first)s
)"""
_COUNTS = f"{_COUNTS_ON} between %(first)s and %(last)s"
_EACH_SALE = f"cross join lateral (select * from sales where {SAME_LINE} offset 0) s"


def _sums(rows: str, counted_in: str, condition: str) -> str:
    """Of the rows `k` with their sales `s`. Only those of a partly exempt sale stay apart, since their shares are rounded."""
    return f"""
        select {", ".join(_KEY)}, tax_free_amount, amount, before,
            {count_standing("sale")} as sales, {count_standing("refund")} as refunds,
            sum(total) as total, sum(platform_discount) as platform_discount
        from (
            select {counted_in}::date as counted_in, k.seller_id, k.currency,
                tender.kind, tender.total, tender.platform_discount,
                coalesce(tender.method, lower(btrim({as_booked("payment_method")})), '') collate "C" as payment_method,
                date_trunc('month', business_day::timestamp)::date as sold_in,
                case when partly then row(k.order_id, k.line_id, k.step)::text end as apart,
                case when partly then sold.tax_free_amount else least(sold.tax_free_amount, 1) end as tax_free_amount,
                case when partly then sold.amount else 1 end as amount,
                case when partly then (
                    select coalesce(sum(gross - seller_discount), 0) from settlements where {SAME_LINE} and step < k.step
                ) + tender.after else 0 end as before
            from {rows} {with_earlier_sale("k")},
                lateral (
                    select {as_booked("amount", "bigint")} as amount, {as_booked("origin")} as origin,
                        {as_booked("tax_free_amount", "bigint")} as tax_free_amount
                ) sold,
                lateral ({_TENDERS}) tender,
                lateral (select sold.tax_free_amount not in (0, sold.amount) as partly) exempt
            where {condition} and sold.origin <> 'sandbox'
                and not (k.kind in ('sale', 'sale_reversal') and sold.origin = 'paid_elsewhere')
        ) each_row
        group by {", ".join(_KEY)}, apart, tax_free_amount, amount, before
    """


def _named(sums: str) -> str:
    return f"""select * from (
        select *, case when sold_in < %(first)s then to_char(sold_in, %(period_format)s) end as amends from ({sums}) sums
    ) sold {named_on("sold.seller_id", "sold_in")}
    order by seller_id, currency, payment_method, amends nulls first, sold_in"""


FROM_ROWS = _named(
    _sums(
        f"(select * from settlements where {_MAY_COUNT}) k join sales s using (order_id, seller_id, line_id)",
        "null",
        _COUNTS,
    )
)
_LACKING = rows_in(RunningTotals.SALES.lacking_batches, "settlements", _MAY_COUNT)
FROM_TOTALS = _named(f"""
    select {", ".join(_KEY)}, part.* from sales_totals, lateral (
        select 0 as tax_free_amount, 1 as amount, 0 as before, sales, refunds, total - exempt as total, platform_discount
        union all select 1, 1, 0, 0, 0, exempt, 0 where exempt <> 0
    ) part
    where counted_in = any(array(select generate_series(%(first)s::timestamp, %(last)s, '1 month')::date)) and {_THEIRS}
    union all {_sums(f"{_LACKING} k {_EACH_SALE}", "null", _COUNTS)}
""")
_ADD_UP = f"""
    insert into sales_totals as kept select * from json_populate_recordset(null::sales_totals, %(rows)s)
    on conflict ({", ".join(_KEY)})
    do update set {", ".join(f"{name} = kept.{name} + excluded.{name}" for name in (*_SUMS, "exempt"))}
"""


def add_up_sales(tx: Transaction, zone: ZoneInfo) -> int:
    """Returns the number of batches."""
    if not (batch_ids := RunningTotals.SALES.take_batches(tx)):
        return 0
    tx.lock(Lock.PERIODS, shared=True)  # a close under way may yet move a row to the next month
    totals = _totals_of(tx, GIVEN_BATCHES, batches=array_of(batch_ids), zone=zone.key)
    # As text, since a sum may pass 64 bits.
    rows = [
        dict(zip(_KEY, key, strict=True)) | {name: str(sum) for name, sum in sums.items()}
        for key, sums in totals.items()
    ]
    tx.execute(_ADD_UP, rows=as_json(rows))
    return len(batch_ids)


def wrong_sales_totals(snapshot: Snapshot, zone: ZoneInfo) -> Iterator[str]:
    off = _totals_of(snapshot.tx, RunningTotals.SALES.added_batches, zone=zone.key)
    for row in snapshot.tx.stream_rows([*_KEY, *_SUMS, "exempt"], "select * from sales_totals"):
        off[_key_of(row)].subtract({name: int(row[name]) for name in (*_SUMS, "exempt")})
    for (counted_in, seller_id, currency, *_), sums in off.items():
        if names := [name for name, amount in sums.items() if amount]:
            yield f"seller {seller_id} {counted_in:%Y-%m} {currency}: {', '.join(names)}"


def _totals_of(tx: Transaction, batches: str, /, **given: object) -> _Totals:
    month = f"date_trunc('month', ({_COUNTS_ON})::timestamp)"
    sums = _sums(f"{rows_in(batches, 'settlements')} k {_EACH_SALE}", month, "true")
    totals: _Totals = defaultdict(Counter)
    for row in tx.stream_rows([*_KEY, *_SUMS, "before", "tax_free_amount", "amount"], sums, **given):
        exempt = exempt_part(int(row["total"]), int(row["before"]), row["tax_free_amount"], row["amount"])
        totals[_key_of(row)].update({name: int(row[name]) for name in _SUMS}, exempt=exempt)
    return totals
