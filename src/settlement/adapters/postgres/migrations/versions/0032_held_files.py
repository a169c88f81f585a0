"""An uploaded file, between its preview and its confirmation."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    run_sql(TABLE)


TABLE = """
-- Each file is encrypted with a key of its own, which only the preview's page holds. digest is that key's hash.
create table held_files (
    digest bytea not null,
    part integer not null,
    held_by text not null,
    expires_at timestamptz not null,
    content bytea not null,
    primary key (digest, part)
);
"""
