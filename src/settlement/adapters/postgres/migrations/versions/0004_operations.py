"""API keys, scheduled jobs, reconciliation runs and verifications."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    run_sql(TABLES)
    append_only("findings", "verifications")


TABLES = """
create table api_keys (
    id bigint generated always as identity primary key,
    digest bytea not null unique,
    name text not null,
    role text not null,
    seller_id text,
    created_at timestamptz not null,
    revoked_at timestamptz
);

-- error is set while the latest attempt stands failed.
create table job_runs (
    job text primary key,
    last_done date,
    finished_at timestamptz,
    error text
);

-- No first_day means from the beginning.
create table reconciliation_runs (
    id bigint generated always as identity primary key,
    first_day date,
    last_day date not null,
    actor text not null,
    started_at timestamptz not null,
    finished_at timestamptz,
    checked bigint,
    in_flight bigint,
    waiting bigint,
    findings bigint
);

create table findings (
    id bigint generated always as identity primary key,
    run_id bigint not null references reconciliation_runs,
    kind text not null,
    order_id text collate "C" not null,
    subject text not null,
    detail text not null,
    repaired boolean not null
);
create index on findings (run_id);
create index on findings (order_id);

-- failed names the invariants that did not hold.
create table verifications (
    id bigint generated always as identity primary key,
    finished_at timestamptz not null,
    actor text not null,
    failed text[] not null
);
"""
