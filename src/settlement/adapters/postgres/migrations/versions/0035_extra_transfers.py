"""A provider can pay one reference twice. Each extra transfer has a payout of its own, and only one."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    run_sql(TABLE)


TABLE = """
create table extra_transfers (
    rail text not null,
    transfer_id text not null,
    payout_id text not null unique references payouts,
    primary key (rail, transfer_id)
);
create trigger append_only before update or delete or truncate on extra_transfers
    for each statement execute function refuse_change();
"""
