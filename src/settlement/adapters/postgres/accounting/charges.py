"""What the ledger charged each seller in a period, from its entries or from `fee_totals`."""

from settlement.adapters.postgres.accounting.real_money import (
    IS_REAL,
    IS_REAL_BY_ITS_CAUSE,
    ITS_OWN_ROW,
    OF_ITS_SALE,
    posted_on,
)
from settlement.adapters.postgres.database import Transaction, array_of
from settlement.adapters.postgres.ledger.running_totals import GIVEN_BATCHES, RunningTotals, rows_in
from settlement.adapters.postgres.settling.fee_lines import each_line
from settlement.domain.accounting.invoices import VAT_RESPLIT
from settlement.domain.settling.fee_lines import ADJUSTING_KINDS, ADJUSTMENTS, COMMISSION

RULES = {"resplit": VAT_RESPLIT, "adjusting": list(ADJUSTING_KINDS)}
_KEY = "period, seller_id, currency, name, terms_id, vat_rate, vat_rounding"
_OF_THE_MONTH = "period = %(month)s"


def _charges(entries: str, is_real: str = IS_REAL_BY_ITS_CAUSE) -> str:
    """Each fee and its VAT, under the terms or the adjustment that caused it.

    A correction may change the VAT treatment, so it also moves what stood before it from the earlier terms to its own.
    """
    return f"""
        select e.period, p.seller_id, p.currency, part.name, part.terms_id,
            case when a.vat <> 'none' then a.vat_rate else m.vat_rate end as vat_rate, m.vat_rounding,
            sum(part.fee) as fee, sum(part.vat) as vat
        from {entries} e
        cross join lateral (
            select seller_id, currency, fee_name, row_number() over () = 1 as is_first,
                -{posted_on("fee_revenue")} as fee, -{posted_on("vat_payable")} as vat
            from postings where batch_id = e.batch_id and entry_no = e.entry_no
                and account in ('fee_revenue', 'vat_payable') and seller_id <> ''
            group by 1, 2, 3
        ) p
        left join adjustments a on a.source_key = e.source_key
        left join month_end_fees m on m.source_key = e.source_key
        left join lateral (
            select terms_id, step, {ITS_OWN_ROW} as own from settlements
            where {OF_ITS_SALE} and ({ITS_OWN_ROW} or batch_id <= e.batch_id) order by own desc, step desc limit 1
        ) t on true
        cross join lateral (
            select case when p.fee_name <> '' then p.fee_name when e.kind = any(%(adjusting)s::text[])
                then '{ADJUSTMENTS}' else '{COMMISSION}' end as name, t.terms_id, p.fee, p.vat
            union all
            select line.name, side.terms_id, side.sign * line.amount, side.sign * line.tax
            from (
                select platform_fee, tax, further, first_value(terms_id) over (order by step desc) as terms_id
                from settlements where e.kind = 'correction' and t.own and p.is_first and {OF_ITS_SALE} and step < t.step
            ) before,
                lateral (
                    select * from {each_line("before.further")} named
                    union all
                    select '{COMMISSION}', before.platform_fee - coalesce(sum(amount), 0), before.tax - coalesce(sum(tax), 0)
                    from {each_line("before.further")} named
                ) line,
                lateral (values (t.terms_id, 1), (before.terms_id, -1)) side(terms_id, sign)
        ) part
        where e.kind <> %(resplit)s and {is_real}
        group by 1, 2, 3, 4, 5, 6, 7
    """


FROM_ENTRIES = _charges(f"(select * from ledger_entries where {_OF_THE_MONTH})", IS_REAL)
FROM_TOTALS = f"""
    select {_KEY}, sum(fee) as fee, sum(vat) as vat from (
        select period, seller_id, currency, name, nullif(terms_id, 0) as terms_id, nullif(vat_rate, '') as vat_rate,
            nullif(vat_rounding, '') as vat_rounding, fee, vat
        from fee_totals where {_OF_THE_MONTH}
        union all {_charges(rows_in(RunningTotals.FEES.lacking_batches, "ledger_entries", _OF_THE_MONTH))}
    ) parts group by {_KEY}
"""
_ADD_UP = f"""
    insert into fee_totals as kept ({_KEY}, fee, vat)
    select period, seller_id, currency, name, coalesce(terms_id, 0), coalesce(vat_rate, ''), coalesce(vat_rounding, ''),
        fee, vat
    from ({_charges(rows_in(GIVEN_BATCHES, "ledger_entries"))}) news
    on conflict ({_KEY}) do update set fee = kept.fee + excluded.fee, vat = kept.vat + excluded.vat
"""


def add_up_fees(tx: Transaction) -> int:
    """Returns the number of batches."""
    if batch_ids := RunningTotals.FEES.take_batches(tx):
        tx.execute(_ADD_UP, batches=array_of(batch_ids), **RULES)
    return len(batch_ids)
