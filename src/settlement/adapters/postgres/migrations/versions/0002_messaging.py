"""The outbox, the inbox, dead letters, and the queue that stands in for Kafka."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    run_sql(TABLES)


# The tables that churn are vacuumed by a count of dead rows, not by a share of their size.
TABLES = """
create table outbox (
    id bigint generated always as identity primary key,
    event_id uuid not null unique,
    created_at timestamptz not null,
    published_at timestamptz,
    retry_at timestamptz,
    failures int not null default 0,
    status text not null default 'PENDING'
        check (status in ('PENDING', 'PUBLISHED', 'DEAD_LETTER', 'DISCARDED')),
    topic text not null,
    aggregate_id text not null,
    payload text not null,
    last_error text
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 100000);
create index outbox_pending on outbox (id) where status = 'PENDING';
create index outbox_published on outbox (published_at) where status = 'PUBLISHED';

create table processed_events (
    event_id uuid not null,
    processed_at timestamptz not null,
    consumer text collate "C" not null,
    primary key (event_id, consumer)
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 100000);
create index on processed_events (processed_at);

create table dead_letters (
    id bigint generated always as identity primary key,
    source text not null,
    digest bytea not null,
    topic text not null,
    key text not null,
    value bytea not null,
    reason text not null,
    outbox_id bigint,
    status text not null default 'open' check (status in ('open', 'retried', 'discarded')),
    parked_at timestamptz not null,
    unique (digest, source)
);
create index on dead_letters (id) where status = 'open';

create table deliveries (
    id bigint generated always as identity,
    consumer text collate "C" not null,
    topic text not null,
    key text not null,
    value bytea not null,
    primary key (consumer, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
"""
