"""Volume rebates and monthly fees, and when each contract was loaded."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    run_sql(TABLES)
    append_only("contract_loads", "month_end_fees")


TABLES = """
create table contract_loads (
    id bigint generated always as identity primary key,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    effective_from date not null,
    name text not null,
    terms_id bigint not null references terms,
    by_the_month boolean not null, -- it has tiers or monthly fees
    loaded_at timestamptz not null
);
create index on contract_loads (id) where by_the_month;
insert into contract_loads (seller_id, currency, effective_from, name, terms_id, by_the_month, loaded_at)
select seller_id, currency, effective_from, name, terms_id, false, coalesce(
    (select max(recorded_at) from audit_records where subject = ('contract/' || name) collate "C"), now()
) from contracts;

-- Each row is a change, with a ledger entry of the same key. `due` is what then stands, and how it comes about.
create table month_end_fees (
    source_key text collate "C" primary key,
    month date not null,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    turn int not null,
    name text collate "C" not null,
    vat_rate text,
    vat_rounding text,
    amount bigint not null,
    tax bigint not null,
    net_sales bigint not null,
    due jsonb not null,
    unique (month, seller_id, currency, turn)
);
create index on month_end_fees (seller_id);

-- Every month up to this one is booked, for the sales in the batches up to this seal.
create table month_end_progress (
    only_row boolean primary key default true check (only_row),
    month date,
    mark bigint not null
);
insert into month_end_progress (mark) values (0);
"""
