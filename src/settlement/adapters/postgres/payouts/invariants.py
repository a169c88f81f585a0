"""What must hold of payouts, and what an operator watches."""

from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.gauges import sql_gauge
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.application.ports.monitor import Gauge
from settlement.application.ports.rail import SANDBOX_RAILS
from settlement.domain.errors import Phrase

PAYOUT_INVARIANTS = [
    sql_invariant(
        Phrase("Every posting that a draft has seen is claimed once, or awaits a claim"),
        """
        select 'seller ' || seller_id || ' is off by ' || sum(amount) || ' ' || currency
        from (
            select gathering, seller_id, currency, amount from payout_items where not released
            union all
            select gathering, seller_id, currency, -amount from payable_postings join gathered_batches using (batch_id)
        ) sides
        group by gathering, seller_id, currency having sum(amount) <> 0
        union all
        select 'batch ' || batch_id || ' was passed over' from seals s
        where number <= (select max(sealed_through) from gatherings)
            and not exists (select from gathered_batches g where g.batch_id = s.batch_id)
        """,
    ),
    sql_invariant(
        Phrase("Each payout equals the items that it claims, and a void or returned one has let them go"),
        """
        select 'payout ' || payout_id from payouts p full join (
            select payout_id, sum(amount) as claimed, bool_and(released) as all_free, bool_or(released) as some_free,
                min(seller_id || currency) as first_payee, max(seller_id || currency) as last_payee,
                max(last_due) as last_due
            from payout_items where payout_id is not null group by 1
        ) i using (payout_id)
        where (gross, seller_id || currency, seller_id || currency) is distinct from (claimed, first_payee, last_payee)
            or last_due > day or case when status in ('void', 'returned') then not all_free else some_free end
        """,
    ),
    sql_invariant(
        Phrase("Each payout's ledger entries agree with its status"),
        """
        select 'payout ' || payout_id || ': ' || account || ' is off by ' || sum(amount)
        from (
            select split_part(source_key, '/', 2) as payout_id, account, amount
            from ledger_entries join postings using (batch_id, entry_no)
            where kind in ('payout', 'payout_paid', 'payout_return')
            union all
            select payout_id, expected.* from payouts, lateral (
                values ('seller_payable', -gross), ('withholding_payable', income_tax + local_tax),
                    (case status when 'paid' then 'bank' else 'payouts_in_transit' end, amount)
            ) expected
            where status in ('sent', 'paid')
        ) sides
        group by payout_id, account having sum(amount) <> 0
        """,
    ),
    sql_invariant(
        Phrase("Each seller bears its latest tax details"),
        """
        select 'seller ' || seller_id from dated_tax_details left join sellers using (seller_id)
        where seller_id <> '' and (applies_from < tax_details_from) is not true
        """,
    ),
    sql_invariant(
        Phrase("Sandbox sales are in runs of their own, which no real rail has carried"),
        """
        select distinct 'run ' || run_id
        from payout_items i join payouts using (payout_id) join payout_runs r using (run_id)
        where i.sandbox <> r.sandbox or r.sandbox and rail <> all(%(rails)s)
        """,
        rails=list(SANDBOX_RAILS),
    ),
    sql_invariant(
        Phrase("Each transfer in the sandbox rail's books is a sent payout"),
        """
        select 'transfer ' || reference from sandbox_transfers t left join payouts p on payout_id = reference
        where sent_at is null or (t.seller_id, t.amount, t.currency) <> (p.seller_id, p.amount, p.currency)
        """,
    ),
]


def payout_gauges(database: Database) -> list[Gauge]:
    return [
        sql_gauge(
            database,
            "payouts_unfinished_count",
            "Payouts that await approval (draft), sending (approved) or the bank's answer (sent).",
            """select s as label,
                (select count(*) from payouts where status = s and status in ('draft', 'approved', 'sent')) as value
            from unnest(array['draft', 'approved', 'sent']) s""",
            "status",
        ),
        sql_gauge(
            database,
            "payouts_oldest_unanswered_age_seconds",
            "Age of the oldest sent payout that is neither paid nor returned.",
            "select coalesce(extract(epoch from now() - min(sent_at)), 0) from payouts where status = 'sent'",
        ),
        sql_gauge(
            database,
            "payouts_left_out_count",
            "Sellers whom the latest draft left out, wholly or in part.",
            "select count(distinct seller_id) from left_out_sellers",
        ),
    ]
