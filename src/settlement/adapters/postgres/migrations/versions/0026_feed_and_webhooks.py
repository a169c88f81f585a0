"""Finding each batch's rows for the feed of events, and the webhooks that deliver it."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    run_sql(FEED)
    run_sql(WEBHOOKS)


FEED = """
create index on settlements (batch_id);
create index entries_beside_sales on ledger_entries (batch_id)
    where not (source_key like 'order/%' and split_part(source_key, '/', 3) = 'sale');

-- An invoice's batch is that of the audit record which was written just after it.
alter table invoices add column batch_id bigint;
alter table invoices disable trigger append_only;
update invoices i set batch_id = (
    select batch_id from audit_records
    where subject = 'period/' || to_char(i.month, 'YYYY-MM') and action = 'invoices.issued'
        and recorded_at >= i.issued_at
    order by recorded_at, id limit 1
);
alter table invoices enable trigger append_only;
create index on invoices (batch_id);
"""

WEBHOOKS = """
create table webhook_endpoints (
    id bigint generated always as identity primary key,
    url text not null unique,
    types text[] not null,
    created_at timestamptz not null,
    -- Both are encrypted.
    secret text not null,
    old_secret text,
    old_secret_until timestamptz,
    -- Its cursor in the feed.
    seal bigint not null,
    place bigint not null,
    failures int not null default 0,
    failing_since timestamptz,
    last_error text not null default '',
    paused_until timestamptz,
    leased_until timestamptz,
    disabled_at timestamptz
) with (fillfactor = 50);

create table webhook_deliveries (
    id bigint generated always as identity primary key,
    endpoint_id bigint not null references webhook_endpoints on delete cascade,
    attempts int not null default 0,
    created_at timestamptz not null,
    attempted_at timestamptz,
    failing_since timestamptz,
    next_attempt_at timestamptz,
    status text not null default 'pending' check (status in ('pending', 'delivered', 'failed')),
    event_id text not null,
    type text not null,
    answer text not null default '',
    body text not null,
    check ((status = 'pending') = (next_attempt_at is not null))
);
create index on webhook_deliveries (endpoint_id, id);
create index on webhook_deliveries (endpoint_id, next_attempt_at, id) where next_attempt_at is not null;
create index on webhook_deliveries (status, id) where status <> 'delivered';
create index on webhook_deliveries (status, attempted_at) where status <> 'pending';
"""
