"""The sandbox gateway's own books."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    run_sql(TABLES)
    append_only("sandbox_entries")


TABLES = """
create table sandbox_entries (
    attempt_id text collate "C" not null,
    position integer not null,
    order_id text collate "C" not null,
    topic text not null,
    subject text not null,
    state text not null,
    amount bigint not null,
    currency text not null,
    moved bigint not null,
    key text not null,
    at timestamptz not null,
    primary key (attempt_id, position)
);
create index on sandbox_entries (at, attempt_id, position);
"""
