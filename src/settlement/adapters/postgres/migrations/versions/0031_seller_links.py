"""Links to sellers' pages, and the sessions that they open."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    run_sql(TABLES)


TABLES = """
-- key_id is the key that asked for the link. Revoking it ends the link, and its sessions.
create table seller_passes (
    digest bytea primary key,
    seller_id text collate "C" not null,
    key_id bigint not null references api_keys,
    expires_at timestamptz not null,
    is_session boolean not null
);
create index on seller_passes (expires_at);
"""
