"""Named fees on rows, postings and invoices; promotions; and the categories that a contract lists."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    run_sql(CHANGES)


CHANGES = """
-- Empty for the commission, and on every account but fee revenue and VAT payable.
alter table postings add fee_name text collate "C" not null default '';
alter table day_checkpoints add fee_name text collate "C" not null default '',
    drop constraint day_checkpoints_pkey,
    add primary key (business_day, period, kind, currency, account, fee_name);

create or replace view day_totals as
select business_day, period, kind, currency, account, sum(amount) as amount, fee_name
from (
    select business_day, period, kind, currency, account, amount, fee_name from day_checkpoints
    union all
    select p.* from unsealed_batches u, lateral (
        select business_day, period, kind, currency, account, amount, fee_name
        from ledger_entries e join postings p using (batch_id, entry_no)
        where e.batch_id = u.batch_id and p.batch_id = u.batch_id offset 0
    ) p
) parts
group by 1, 2, 3, 4, 5, fee_name;

-- [[name, amount, tax], ...] for the fees other than the commission, or null if there are none.
alter table settlements add further json;
alter table invoices add further json;

alter table contracts add all_categories text[] not null default '{}';

create table promotions (
    name text collate "C" not null,
    currency text collate "C" not null,
    body jsonb not null,
    primary key (name, currency)
);
"""
