"""The publication that Debezium reads. It costs nothing while no replication slot does."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    run_sql(PUBLICATION)


# Only Debezium needs it, so a role that may not create one still migrates. `doctor` reports the gap.
PUBLICATION = """
do $$
begin
    set local client_min_messages = error;
    create publication settlement_outbox for table outbox with (publish = 'insert');
exception when insufficient_privilege then
    null;
end $$;
"""
