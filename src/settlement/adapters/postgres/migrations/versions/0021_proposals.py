"""One list of the changes that need a second person."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    run_sql(TABLES)


TABLES = """
create table proposals (
    id bigint primary key,
    kind text not null,
    subject text collate "C" not null,
    version text not null,
    since date not null,
    summary jsonb not null,
    details jsonb not null,
    warnings jsonb not null,
    change jsonb not null,
    effect jsonb not null,
    reason text not null,
    proposed_by text not null,
    proposed_at timestamptz not null,
    status text not null check (status in ('proposed', 'approved', 'rejected', 'replaced')),
    decided_by text,
    decided_at timestamptz,
    decision_reason text not null,
    replaced_by bigint references proposals
);
create index on proposals (id) where status = 'proposed';
create index on proposals (subject, id);
create trigger append_only
    before update of id, kind, subject, version, since, summary, details, warnings, change, effect, reason,
        proposed_by, proposed_at or delete or truncate
    on proposals for each statement execute function refuse_change();
create trigger decided_once before update on proposals
    for each row when (old.status <> 'proposed') execute function refuse_change();
"""
