"""Adjustments, opening balances and corrections of contracts."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    run_sql(TABLES)


TABLES = """
create table adjustments (
    adjustment_id text collate "C" primary key,
    source_key text collate "C" not null unique,
    seller_id text collate "C" not null,
    type text not null,
    direction text not null check (direction in ('charge', 'credit')),
    amount bigint not null check (amount > 0),
    currency text collate "C" not null,
    vat text not null,
    vat_rate text not null,
    net bigint not null,
    tax bigint not null,
    reason text not null,
    order_id text collate "C",
    due_on date,
    load bigint not null,
    proposed_by text not null,
    proposed_at timestamptz not null,
    status text not null check (status in ('proposed', 'approved', 'rejected')),
    decided_by text,
    decided_at timestamptz
);
create index on adjustments (load, adjustment_id);
create index on adjustments (seller_id, adjustment_id);
create index on adjustments (adjustment_id) where status = 'proposed';
create trigger append_only
    before update of adjustment_id, source_key, seller_id, type, direction, amount, currency, vat, vat_rate,
        net, tax, reason, order_id, due_on, load, proposed_by, proposed_at or delete or truncate
    on adjustments for each statement execute function refuse_change();
create trigger decided_once before update on adjustments
    for each row when (old.status <> 'proposed') execute function refuse_change();

-- The amount is what the seller is owed, or what the marketplace has.
create table opening_balances (
    source_key text collate "C" primary key,
    account text collate "C" not null,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    amount bigint not null check (amount <> 0),
    due_on date,
    revision int not null,
    as_of date not null,
    released boolean not null default false
);
create index on opening_balances (seller_id);
create index on opening_balances (due_on) where account = 'seller_reserve' and not released;
create trigger append_only
    before update of source_key, account, seller_id, currency, amount, due_on, revision, as_of
        or delete or truncate
    on opening_balances for each statement execute function refuse_change();

create table contract_corrections (
    id bigint primary key,
    contracts jsonb not null,
    replaced jsonb not null,
    with_paid_elsewhere boolean not null,
    reason text not null,
    proposed_by text not null,
    proposed_at timestamptz not null,
    status text not null check (status in ('proposed', 'approved', 'rejected')),
    decided_by text,
    decided_at timestamptz,
    queued bigint,
    done bigint not null
);
create trigger append_only
    before update of id, contracts, replaced, with_paid_elsewhere, reason, proposed_by, proposed_at
        or delete or truncate
    on contract_corrections for each statement execute function refuse_change();

-- Each seller's totals, as previewed and as booked.
create table correction_differences (
    correction_id bigint not null references contract_corrections,
    booked boolean not null,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    sales bigint not null,
    platform_fee bigint not null,
    tax bigint not null,
    reserve bigint not null,
    seller_amount bigint not null,
    primary key (correction_id, booked, seller_id, currency)
);

-- The sales that a correction under way must look at.
create table correction_queue (
    correction_id bigint not null,
    position bigint not null,
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    primary key (correction_id, position)
);
"""
