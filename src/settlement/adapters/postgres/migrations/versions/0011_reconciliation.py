"""What gateways and banks say, and where it differs from our books."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    run_sql(GATEWAY)
    run_sql(BANK)
    run_sql(DISCREPANCIES)
    append_only("gateway_reports", "gateway_spans", "bank_statements", "bank_lines", "bank_matches")


GATEWAY = """
-- A report's row is written last, when its lines are final.
create sequence gateway_report_ids as int;
create table gateway_reports (
    id int primary key,
    name text not null,
    added bigint not null,
    imported_by text not null,
    imported_at timestamptz not null
);

-- The days that a report covers. No currency means every one.
create table gateway_spans (
    report_id int not null references gateway_reports,
    currency text collate "C",
    first_day date not null,
    last_day date not null,
    sandbox boolean not null,
    inferred boolean not null
);

-- A line counts towards one order, so it matches at most once. Where that is not the order that
-- the gateway named, stated_order_id keeps what it did name.
create table gateway_lines (
    report_id int not null,
    line int not null,
    amount bigint not null,
    fee bigint not null,
    occurred_at timestamptz not null,
    payout_on date,
    kind text collate "C" not null,
    currency text collate "C" not null,
    order_id text collate "C" not null,
    reference text collate "C" not null,
    payment_reference text collate "C" not null,
    payout_id text collate "C" not null,
    stated_order_id text collate "C"
);
create index on gateway_lines (report_id);
create index on gateway_lines (order_id);
create index on gateway_lines using brin (occurred_at) with (autosummarize = on);
create index on gateway_lines (reference) where reference <> '';
create index on gateway_lines (payment_reference) where payment_reference <> '';
create index gateway_lines_of_no_order on gateway_lines (kind) where kind in ('payout', 'adjustment');

create function refuse_losing_lines() returns trigger language plpgsql as $$
begin
    if exists (select from gateway_reports where id in (select distinct report_id from removed)) then
        raise exception 'the lines of a finished report stay' using errcode = 'integrity_constraint_violation';
    end if;
    return null;
end $$;
create trigger keep_finished after delete on gateway_lines
    referencing old table as removed for each statement execute function refuse_losing_lines();
create trigger append_only
    before update of report_id, line, amount, fee, occurred_at, payout_on, kind, currency, reference,
        payment_reference, payout_id or truncate on gateway_lines
    for each statement execute function refuse_change();

-- How far orders have been compared. It has one row at most.
create table order_comparisons (
    single boolean primary key default true check (single),
    compared_at timestamptz not null,
    awaited_since date not null
);
"""

BANK = """
-- An account is known only by a fingerprint.
create table bank_statements (
    id int generated always as identity primary key,
    name text not null,
    account text collate "C" not null,
    currency text collate "C" not null,
    first_day date not null,
    last_day date not null,
    opening bigint,
    closing bigint,
    closing_currency text,
    imported_by text not null,
    imported_at timestamptz not null
);

create table bank_lines (
    id bigint generated always as identity primary key,
    statement_id int not null references bank_statements,
    line int not null,
    amount bigint not null,
    balance bigint,
    booked_at timestamptz not null,
    day date not null,
    reversal boolean not null,
    reference text not null,
    description text not null
);
create index on bank_lines (statement_id);
create index on bank_lines (day);
create index on bank_lines (amount, day);

-- What a line was found to be. Only one line can be a given transfer. A line has several rows
-- when it is a whole payout run, or a deposit for several days' charges.
create table bank_matches (
    transfer text collate "C" primary key,
    line_id bigint not null references bank_lines,
    amount bigint not null,
    matched_by text not null,
    matched_at timestamptz not null
);
create index on bank_matches (line_id);
"""

DISCREPANCIES = """
create table discrepancies (
    id bigint generated always as identity primary key,
    source text not null,
    raised_by text not null,
    key text collate "C" not null,
    kind text not null,
    subject text not null,
    currency text collate "C" not null,
    ours numeric not null,
    theirs numeric not null,
    difference numeric not null,
    occurred_on date not null,
    detail text not null,
    order_id text collate "C",
    seller_ids jsonb not null,
    our_evidence json not null,
    their_evidence json not null,
    opened_at timestamptz not null,
    status text not null default 'open' check (status in ('open', 'cleared', 'matched', 'resolved')),
    corrected boolean not null default false,
    closed_at timestamptz,
    closed_by text,
    reason text,
    check ((status = 'open') = (closed_at is null))
);
create unique index open_discrepancies on discrepancies (raised_by, key) where status = 'open';
create index on discrepancies (raised_by, key) where status = 'resolved';
create index on discrepancies (order_id);
create trigger keep_all before delete or truncate on discrepancies
    for each statement execute function refuse_change();
create trigger keep_closed before update on discrepancies
    for each row when (old.status <> 'open') execute function refuse_change();
"""
