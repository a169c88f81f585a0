"""People, their sessions, and the indexes that keep the console's pages quick."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    run_sql(TABLES)
    run_sql(INDEXES)


TABLES = """
-- folded is the name without letter case, as the rule of the second person compares it.
create table people (
    folded text collate "C" primary key,
    name text not null,
    role text not null,
    password_hash text not null,
    created_at timestamptz not null,
    disabled_at timestamptz
);

create table sessions (
    digest bytea primary key,
    person text collate "C" not null references people,
    expires_at timestamptz not null
);

-- What is counted is a hash, since people type passwords into the field for the name.
create table sign_in_attempts (
    counted bytea primary key,
    attempts int not null,
    expires_at timestamptz not null
);

-- Each form that has acted, so that a second click gets the first one's outcome.
create table submissions (
    digest bytea primary key,
    submitted_by text not null,
    submitted_at timestamptz not null,
    outcome json
);
"""

INDEXES = """
-- What consumers and the scheduler write enters neither.
create index on audit_records (id) where actor <> 'scheduler' and actor not like 'consumer:%';
create index on audit_records (lower(actor), id) where actor <> 'scheduler' and actor not like 'consumer:%';

create index on refunds (refund_id);
create index on payment_refunds (refund_id);
create index on dead_letters (key);
"""
