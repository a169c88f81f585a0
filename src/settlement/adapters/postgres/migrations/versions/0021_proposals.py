"""One list of the changes that need a second person, with those stored so far. Also dated adjustments and unmarking."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    run_sql(TABLES)
    run_sql(STORED_PROPOSALS)
    run_sql(DATED_ADJUSTMENTS)
    run_sql(UNMARKING)


TABLES = """
create table proposals (
    id bigint primary key,
    kind text not null,
    subject text collate "C" not null,
    version text not null,
    since date not null,
    summary jsonb not null,
    details jsonb not null,
    warnings jsonb not null,
    change jsonb not null,
    effect jsonb not null,
    reason text not null,
    proposed_by text not null,
    proposed_at timestamptz not null,
    status text not null check (status in ('proposed', 'approved', 'rejected', 'replaced')),
    decided_by text,
    decided_at timestamptz,
    decision_reason text not null,
    replaced_by bigint references proposals
);
create index on proposals (id) where status = 'proposed';
create index on proposals (subject, id);
create trigger append_only
    before update of id, kind, subject, version, since, summary, details, warnings, change, effect, reason,
        proposed_by, proposed_at or delete or truncate
    on proposals for each statement execute function refuse_change();
create trigger decided_once before update on proposals
    for each row when (old.status <> 'proposed') execute function refuse_change();
"""

# The adjustments of a load that were decided together are one proposal, and so are those that still wait.
STORED_PROPOSALS = """
with decided as (
    select load, status, decided_by, decided_at, min(proposed_by) as proposed_by, min(proposed_at) as proposed_at,
        array_agg(adjustment_id order by adjustment_id) as ids, bool_and(type = 'opening') as opening,
        min(seller_id) as seller_id, left(string_agg(distinct reason, '; '), 200) as reason
    from adjustments group by 1, 2, 3, 4
), stored as (
    select case when opening then 'opening_balances' else 'adjustments' end as kind, 'load/' || load as subject,
        case when cardinality(ids) = 1 and not opening then jsonb_build_object(
            'phrase', 'Adjustment {id} for seller {seller}', 'with', jsonb_build_object('id', ids[1], 'seller', seller_id)
        ) else jsonb_build_object(
            'phrase', 'Load {load}: ' || case when opening then 'opening balances' else '{count:,} adjustments' end,
            'with', jsonb_build_object('load', load, 'count', cardinality(ids))
        ) end as summary,
        jsonb_build_object('load', load, 'ids', case status when 'proposed' then '{}' else ids end) as change,
        (
            select jsonb_agg(jsonb_build_array(
                account, seller, currency, case direction when 'credit' then part.amount else -part.amount end
            ))
            from unnest(ids) id join adjustments a on adjustment_id = id, lateral (values
                ('seller_payable', a.seller_id, -net - tax),
                ('vat_payable', a.seller_id, tax),
                (
                    case when type = 'opening' then 'opening_balances' when vat = 'none' then 'adjustments'
                        else 'fee_revenue' end,
                    case type when 'opening' then '' else a.seller_id end, net
                )
            ) part(account, seller, amount)
            where part.amount <> 0
        ) as effect,
        reason, proposed_by, proposed_at, status, decided_by, decided_at, 'adjustment/' || ids[1] as audited_as
    from decided
    union all
    select 'correction', 'correction/' || id,
        jsonb_build_object('phrase', 'Correction {id} of contracts', 'with', jsonb_build_object('id', id)),
        jsonb_build_object('id', id),
        (
            select jsonb_agg(jsonb_build_array(account, seller_id, currency, -credit))
            from correction_differences, lateral (values
                ('seller_payable', seller_amount), ('seller_reserve', reserve),
                ('fee_revenue', platform_fee), ('vat_payable', tax)
            ) part(account, credit)
            where correction_id = id and not booked and credit <> 0
        ),
        reason, proposed_by, proposed_at, status, decided_by, decided_at, 'correction/' || id
    from contract_corrections
)
insert into proposals (
    id, kind, subject, version, since, summary, details, warnings, change, effect, reason,
    proposed_by, proposed_at, status, decided_by, decided_at, decision_reason
)
select row_number() over (order by proposed_at, subject, decided_at nulls last, audited_as), kind, subject, '',
    (proposed_at at time zone coalesce((select name from business_timezone), 'UTC'))::date,
    summary, '[]', '[]', change, coalesce(effect, '[]'), reason, proposed_by, proposed_at, status, decided_by, decided_at,
    coalesce((
        select min(r.reason) from audit_records r
        where r.subject = audited_as collate "C" and action in ('adjustment.rejected', 'correction.rejected')
    ), '')
from stored;
"""

DATED_ADJUSTMENTS = """
alter table adjustments add occurred_on date;
create trigger keep_date before update of occurred_on on adjustments
    for each statement execute function refuse_change();
"""

UNMARKING = """
alter table payouts add unmarked int not null default 0, add return_undone boolean not null default false;
create or replace trigger frozen before update on payouts for each row when (
    old.status = 'returned' and (new.status, new.unmarked) <> ('sent', old.unmarked + 1)
    or old.status = 'void' and new.status <> 'sent'
    or old.sent_at is not null and (old.sent_at, old.bank_code, old.account_number, old.account_holder)
        is distinct from (new.sent_at, new.bank_code, new.account_number, new.account_holder)
) execute function refuse_change();

-- Bank lines whose match people have undone, and which only a person may match again.
create table freed_lines (line_id bigint primary key);
"""
