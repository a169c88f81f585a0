"""One list of imports, what each of them showed, and the means to undo one. Also the VAT in a gateway's fee."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0024"
down_revision = "0023"

_UNDOABLE = (
    "gateway_reports",
    "gateway_spans",
    "bank_statements",
    "bank_lines",
    "bank_line_repeats",
    "bank_matches",
    "disowned_debits",
)


def upgrade() -> None:
    run_sql(TABLES)
    for table in _UNDOABLE:
        run_sql(
            f"drop trigger if exists append_only on {table};"
            f" create trigger append_only before update or delete or truncate on {table}"
            " for each statement when (not undoing()) execute function refuse_change()"
        )
    run_sql(GUARDS)
    run_sql("set local settlement.undoing = 'on'")
    run_sql(STORED_IMPORTS)
    run_sql("set local settlement.undoing = 'off'")


TABLES = """
-- A transaction that withdraws an import or reopens a discrepancy says so. Any other finds the evidence append-only.
create function undoing() returns boolean language sql stable
    return coalesce(current_setting('settlement.undoing', true) = 'on', false);

-- `batch_id` is set on imports from before this table, which are known from their audit records.
create table imports (
    id int generated always as identity primary key,
    kind text not null,
    file text not null,
    rows bigint not null default 0,
    added bigint not null default 0,
    imported_by text not null,
    imported_at timestamptz not null,
    withdrawn_by text,
    withdrawn_at timestamptz,
    batch_id bigint
);
create trigger keep_all before delete or truncate on imports for each statement execute function refuse_change();
create trigger keep_withdrawn before update on imports
    for each row when (old.withdrawn_at is not null) execute function refuse_change();

-- A withdrawn report keeps its account only while it has lines that another report also showed.
alter table gateway_reports add import_id int, add gateway text, add merchants text[] not null default '{}',
    alter account_id drop not null;
alter table bank_statements add import_id int;
-- What the statement said of the line, for when the one that added it is withdrawn. Null unless it showed just that line.
alter table bank_line_repeats add line int, add description text, add reference text, add balance bigint,
    add booked_at timestamptz;
-- Whether the line is what made its payout paid, or returned.
alter table bank_matches add marked boolean not null default false;
alter table gateway_lines add fee_vat bigint not null default 0;
alter table gateway_sums add fee_vat numeric not null default 0;

-- What a report said of a line that is stored under an earlier one, its twin.
-- Before a repeat fills anything in, what the twin's own report said is kept here too.
create table gateway_sightings (
    report_id int not null,
    line int not null,
    twin_report int not null,
    twin_line int not null,
    fee bigint not null,
    fee_vat bigint not null,
    occurred_at timestamptz not null,
    payout_on date,
    order_id text collate "C" not null,
    reference text collate "C" not null,
    payment_reference text collate "C" not null,
    payout_id text collate "C" not null
);
create index on gateway_sightings (report_id);
create index on gateway_sightings (twin_report);

-- A returned payout whose debit was withdrawn. If its return is withdrawn too, nothing says that it was paid.
create table withdrawn_debits (payout_id text collate "C", unmarked int, primary key (payout_id, unmarked));

-- Some checks look at one report alone. This says which reports showed a mismatch, and which cleared it.
create table import_findings (
    import_id int not null,
    raised_by text not null,
    key text collate "C" not null,
    agreed boolean not null
);
create index on import_findings (import_id);
"""

GUARDS = """
drop trigger keep_finished on gateway_lines;
create trigger keep_finished after delete on gateway_lines referencing old table as removed
    for each statement when (not undoing()) execute function refuse_losing_lines();
drop trigger only_complete on gateway_lines;
create trigger only_complete
    before update of fee, fee_vat, occurred_at, payout_on, reference, payment_reference, payout_id
    on gateway_lines for each row when (not undoing() and (
        old.fee <> 0 and (old.fee, old.fee_vat) <> (new.fee, new.fee_vat) or old.reference not in ('', new.reference)
        or old.payment_reference not in ('', new.payment_reference) or old.payout_id not in ('', new.payout_id)
        or old.payout_on is not null and old.payout_on is distinct from new.payout_on
        or old.occurred_at <> new.occurred_at and extract(second from old.occurred_at) <> 0
    )) execute function refuse_change();

drop trigger keep_closed on discrepancies;
create trigger keep_closed before update on discrepancies
    for each row when (old.status <> 'open' and not undoing()) execute function refuse_change();
alter table discrepancies drop constraint discrepancies_status_check,
    add check (status in ('open', 'cleared', 'matched', 'resolved', 'withdrawn'));
"""

STORED_IMPORTS = """
insert into imports (kind, file, rows, added, imported_by, imported_at, batch_id)
select split_part(action, '.', 1), coalesce(details ->> 'name', substr(subject, length('file/') + 1)),
    coalesce(details ->> 'lines', details ->> 'new_rows')::bigint,
    coalesce(details ->> 'added', details ->> 'new_rows')::bigint, actor, recorded_at, batch_id
from audit_records where action in ('gateway_report.imported', 'bank_statement.imported', 'orders_file.recorded')
order by id;

update gateway_reports r set import_id = i.id from audit_records a join imports i using (batch_id)
where a.subject = 'gateway_report/' || r.id and a.action = 'gateway_report.imported' and i.kind = 'gateway_report';
update gateway_reports r set gateway = a.gateway, merchants = a.merchants from gateway_accounts a where a.id = account_id;
update bank_statements s set import_id = (
    select min(id) from imports i
    where (i.kind, i.file, i.imported_by) = ('bank_statement', s.name, s.imported_by) and i.imported_at >= s.imported_at
);

-- A line gave its own time to the payout that it marked.
update bank_matches m set marked = true from bank_lines l, payouts p
where l.id = line_id and starts_with(transfer, 'payout/') and p.payout_id = split_part(transfer, '/', 2) and case
    when transfer like '%/return' then returned_at = greatest(booked_at, coalesce(paid_at, sent_at))
    else paid_at = greatest(booked_at, sent_at) end;

insert into import_findings
select nearest.id, raised_by, key, false from discrepancies d, lateral (
    select id from imports i
    where i.kind = 'gateway_report' and starts_with(d.their_evidence -> 0 ->> 3, i.file)
    order by abs(extract(epoch from i.imported_at - d.opened_at)), id limit 1
) nearest
where raised_by in ('gateway_fees', 'gateway_restated_fees', 'gateway_reports');
"""
