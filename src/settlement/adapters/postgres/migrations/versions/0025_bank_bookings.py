"""Bank lines that people have booked, charges that await their sales, and chargebacks on reported sales."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    run_sql(BANK_BOOKINGS + BUYER_FUNDS + CHARGEBACKS)


BANK_BOOKINGS = """
-- The bookings that stand. The ledger and the audit log keep those that were undone.
create table bank_bookings (
    line_id bigint primary key references bank_lines on delete cascade,
    transfer text collate "C" not null unique references bank_matches on delete cascade,
    kind text not null,
    seller_id text collate "C",
    text text not null,
    booked_by text not null,
    booked_at timestamptz not null
);
create index bank_postings on postings (batch_id) where account = 'bank';
"""

BUYER_FUNDS = """
-- How much more of an order's money awaits its sales at a month's end than at its start.
create table awaiting_charges (
    order_id text collate "C" not null,
    currency text collate "C" not null,
    month date not null,
    amount numeric not null
);
create index on awaiting_charges (order_id);

-- How far the ledger and the reports had come when that was last worked out.
create table buyer_funds_progress (
    single boolean primary key default true check (single),
    number bigint not null default 0,
    seal bigint not null default 0,
    unsealed bigint[] not null default '{}',
    report_id int not null default 0,
    opened_on date
);
insert into buyer_funds_progress default values;
create index on opening_balances (as_of) where revision = 0;

create table changed_orders (order_id text collate "C" not null);

-- A report that is still being imported has no row yet, and all of its lines will be news anyway.
create function note_changed_lines() returns trigger language plpgsql as $$
begin
    insert into changed_orders
    select order_id from changed where undoing() or report_id in (select id from gateway_reports);
    return null;
end $$;
create trigger note_removed after delete on gateway_lines
    referencing old table as changed for each statement execute function note_changed_lines();
create trigger note_former after update on gateway_lines
    referencing old table as changed for each statement execute function note_changed_lines();
create trigger note_present after update on gateway_lines
    referencing new table as changed for each statement execute function note_changed_lines();

create function note_changed_sale() returns trigger language plpgsql as $$
begin
    insert into changed_orders values (new.order_id);
    return null;
end $$;
create trigger note_paid_elsewhere after insert or update on sales
    for each row when (new.origin = 'paid_elsewhere') execute function note_changed_sale();
"""

CHARGEBACKS = """
create table sale_chargebacks (
    order_id text collate "C" not null,
    chargeback_id text collate "C" not null,
    status text not null,
    amount bigint not null check (amount > 0),
    written_off bigint not null,
    currency text collate "C" not null,
    borne_by text not null,
    lines jsonb not null,
    reason text not null,
    opened_at timestamptz not null,
    won_at timestamptz,
    primary key (order_id, chargeback_id)
);
"""
