"""What the ledger charged each seller in a period, from its entries or from `fee_totals`."""

from settlement.adapters.postgres.accounting.real_money import (
    IS_REAL,
    IS_REAL_BY_ITS_CAUSE,
    ITS_OWN_ROW,
    OF_ITS_SALE,
)
from settlement.adapters.postgres.database import Transaction, array_of
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.ledger.running_totals import GIVEN_BATCHES, RunningTotals, rows_in
from settlement.adapters.postgres.settling.fee_lines import each_line
from settlement.domain.accounting.invoices import VAT_RESPLIT
from settlement.domain.errors import Phrase
from settlement.domain.settling.fee_lines import ADJUSTING_KINDS, ADJUSTMENTS, COMMISSION

RULES = {"resplit": VAT_RESPLIT, "adjusting": list(ADJUSTING_KINDS)}
_KEY = "period, seller_id, currency, name, terms_id, vat_rate, vat_rounding"
_OF_THE_MONTH = "period = %(month)s"
_ITS_FEES = """
    postings where (batch_id, entry_no) = (e.batch_id, e.entry_no)
        and account in ('fee_revenue', 'vat_payable') and seller_id <> ''
"""
# Those of its own row or, if it has none, of the sale's latest row by then.
_ITS_TERMS = f"""coalesce(
    (select terms_id from settlements where {OF_ITS_SALE} and {ITS_OWN_ROW}),
    (select terms_id from settlements where {OF_ITS_SALE} and batch_id <= e.batch_id order by step desc limit 1)
)"""


def _posted(entries: str) -> str:
    """Each fee and its VAT, under the terms or the adjustment that caused it."""
    return f"""
        select period, p.seller_id, p.currency,
            case when p.fee_name <> '' then p.fee_name when e.kind = any(%(adjusting)s::text[])
                then '{ADJUSTMENTS}' else '{COMMISSION}' end as name,
            e.terms_id, case when a.vat <> 'none' then a.vat_rate else m.vat_rate end as vat_rate, m.vat_rounding,
            -p.amount * (account = 'fee_revenue')::int as fee, -p.amount * (account = 'vat_payable')::int as vat
        from (select *, {_ITS_TERMS} as terms_id from {entries} e where kind <> %(resplit)s offset 0) e
            left join adjustments a on a.source_key = e.source_key
            left join month_end_fees m on m.source_key = e.source_key
            cross join lateral (select * from {_ITS_FEES} offset 0) p
    """


def _moved(entries: str) -> str:
    """A correction may change the VAT treatment, so it moves what stood before it from the earlier terms to its own."""
    return f"""
        select period, t.seller_id, t.currency, line.name, side.terms_id, null, null,
            side.sign * line.amount, side.sign * line.tax
        from (select * from {entries} e where kind = 'correction' and exists (select from {_ITS_FEES} offset 0)) e,
            lateral (select * from settlements where {OF_ITS_SALE} and {ITS_OWN_ROW} offset 0) t,
            lateral (
                select platform_fee, tax, further, first_value(terms_id) over (order by step desc) as terms_id
                from settlements where {OF_ITS_SALE} and step < t.step
            ) before,
            lateral (
                select * from {each_line("before.further")} named
                union all
                select '{COMMISSION}', before.platform_fee - coalesce(sum(amount), 0), before.tax - coalesce(sum(tax), 0)
                from {each_line("before.further")} named
            ) line,
            lateral (values (t.terms_id, 1), (before.terms_id, -1)) side(terms_id, sign)
    """


def _charges(entries: str, is_real: str = IS_REAL_BY_ITS_CAUSE) -> str:
    real = f"(select * from {entries} e where {is_real})"
    return f"""
        select {_KEY}, sum(fee) as fee, sum(vat) as vat from ({_posted(real)} union all {_moved(real)}) parts
        group by {_KEY}
    """


_KEPT = """
    select period, seller_id, currency, name, nullif(terms_id, 0) as terms_id, nullif(vat_rate, '') as vat_rate,
        nullif(vat_rounding, '') as vat_rounding, fee, vat
    from fee_totals
"""
FROM_ENTRIES = _charges(f"(select * from ledger_entries where {_OF_THE_MONTH})", IS_REAL)
FROM_TOTALS = f"""
    select {_KEY}, sum(fee) as fee, sum(vat) as vat from (
        {_KEPT} where {_OF_THE_MONTH}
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
FEE_TOTALS_HOLD = sql_invariant(
    Phrase("Running totals of fees equal their postings"),
    f"""
    select concat_ws(' ', 'seller', seller_id, to_char(period, 'YYYY-MM'), currency, name)
        || ': fees are off by ' || sum(fee) || ' and VAT by ' || sum(vat)
    from (
        {_KEPT} union all select {_KEY}, -fee, -vat
        from ({_charges(rows_in(RunningTotals.FEES.added_batches, "ledger_entries"), IS_REAL)}) posted
    ) sides
    group by {_KEY} having sum(fee) <> 0 or sum(vat) <> 0
    """,
    **RULES,
)


def add_up_fees(tx: Transaction) -> int:
    """Returns the number of batches."""
    if batch_ids := RunningTotals.FEES.take_batches(tx):
        tx.execute(_ADD_UP, batches=array_of(batch_ids), **RULES)
    return len(batch_ids)
