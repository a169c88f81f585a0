"""What must hold between invoices, closed periods and the ledger."""

from settlement.adapters.postgres.accounting.real_money import IS_REAL, SANDBOX_POSTINGS, posted_on
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.settling.fee_lines import each_line
from settlement.domain.errors import Phrase
from settlement.domain.settling.fee_lines import ADJUSTMENTS

ACCOUNTING_INVARIANTS = [
    sql_invariant(
        Phrase("A closed month's invoices equal its fees and VAT in the ledger, for each seller"),
        f"""
        select concat_ws(' ', 'seller', seller_id, to_char(month, 'YYYY-MM'), currency)
            || ': fees are off by ' || sum(fee) || ' and VAT by ' || sum(vat)
        from (
            select month, seller_id, currency, taxable_fee + untaxed_fee as fee, vat from invoices
            union all
            select period, seller_id, currency,
                amount * (account = 'fee_revenue')::int, amount * (account = 'vat_payable')::int
            from postings join ledger_entries e using (batch_id, entry_no)
            where account in ('fee_revenue', 'vat_payable') and seller_id <> '' and {IS_REAL}
            union all
            select period, seller_id, currency,
                amount * (account = 'fee_revenue')::int, amount * (account = 'vat_payable')::int
            from ({SANDBOX_POSTINGS}) s
            where account in ('fee_revenue', 'vat_payable') and seller_id <> ''
                and period <= (select max(period) from closings where sandbox_invoiced)
        ) sides
        where month <= (select max(period) from closed_periods)
        group by month, seller_id, currency having sum(fee) <> 0 or sum(vat) <> 0
        """,
    ),
    sql_invariant(
        Phrase("A closed month's invoices list each further fee as the ledger has it"),
        f"""
        select concat_ws(' ', 'seller', seller_id, to_char(month, 'YYYY-MM'), currency, name)
            || ' is off by ' || sum(total)
        from (
            select month, seller_id, currency, name collate "C", amount + tax as total
            from invoices, lateral {each_line("further")} line where name <> '{ADJUSTMENTS}'
            union all
            select period, seller_id, currency, fee_name, amount
            from postings join ledger_entries e using (batch_id, entry_no) where fee_name <> '' and {IS_REAL}
        ) sides
        where month <= (select max(period) from closed_periods)
        group by month, seller_id, currency, name having sum(total) <> 0
        """,
    ),
    sql_invariant(
        Phrase("Each invoice's VAT entry moves what the invoice says, in its month, and nothing else"),
        f"""
        select coalesce('invoice ' || number, source_key)
        from (select * from invoices where vat_moved <> 0) i full join (
            select source_key, period, seller_id, currency, count(*) as postings,
                {posted_on("fee_revenue")} as fee, {posted_on("vat_payable")} as vat
            from ledger_entries join postings using (batch_id, entry_no)
            where kind = 'invoice_vat' group by 1, 2, 3, 4
        ) e on source_key = 'invoice/' || number
        where (month, i.seller_id, i.currency, vat_moved, -vat_moved, 2::bigint)
            is distinct from (period, e.seller_id, e.currency, e.fee, e.vat, postings)
        """,
    ),
    sql_invariant(
        Phrase("Every amendment is linked to the original for its seller and month"),
        """
        select 'invoice ' || a.number from invoices a left join invoices o on o.number = a.amends
        where a.amends is not null and (a.month, a.seller_id, a.currency, true)
            is distinct from (o.month, o.seller_id, o.currency, o.amends is null)
        """,
    ),
    sql_invariant(
        Phrase("Every entry is in its own month, or in a later one only because its own was closed"),
        """
        select source_key from ledger_entries
        where period <> date_trunc('month', business_day::timestamp)::date and (
            period < business_day
            or period not in (select (period + interval '1 month')::date from closed_periods)
        )
        """,
    ),
    sql_invariant(
        Phrase("A closed month holds the entries that it held when it was closed"),
        """
        select to_char(c.period, 'YYYY-MM') || ' had ' || c.entries || ' entries, and has ' || found.entries
        from (
            select *, lag(period, 1, '0001-01-01') over (order by period) as previous
            from closed_periods left join closings using (period)
        ) c, lateral (
            select count(*) as entries from ledger_entries where period > c.previous and period <= c.period
        ) found
        where c.entries <> found.entries
        """,
    ),
]
