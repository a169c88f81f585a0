"""Fee invoices, closings and the daily cover reports."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    run_sql(TABLES)
    append_only("invoices", "closings", "cover_reports")


TABLES = """
-- An amendment holds the change from the documents before it.
create table invoices (
    number text collate "C" primary key,
    amends text collate "C" references invoices,
    month date not null check (extract(day from month) = 1),
    seller_id text collate "C" not null,
    seller_name text,
    business_number text,
    currency text collate "C" not null,
    taxable_fee bigint not null,
    vat bigint not null,
    untaxed_fee bigint not null,
    vat_moved bigint not null,
    issued_at timestamptz not null,
    issued_by text not null
);
create unique index one_original on invoices (month, seller_id, currency) where amends is null;
create index on invoices (month);
create index on invoices (seller_id);

-- How many entries each close froze.
create table closings (
    period date primary key references closed_periods,
    entries bigint not null
);

create table cover_reports (
    day date not null,
    currency text collate "C" not null,
    sellers numeric not null,
    in_transit numeric not null,
    buyers numeric not null,
    bank numeric not null,
    gateways numeric not null,
    sellers_in_debt numeric not null,
    taken_at timestamptz not null,
    primary key (day, currency)
);
"""
