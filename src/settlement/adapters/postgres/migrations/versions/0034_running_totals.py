"""Sums by seller, so that the pages of filings and of overdue money need not read every sale."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    run_sql(TOTALS)
    run_sql(INDEXES)


TOTALS = """
-- Each of these tables holds the batches up to this seal.
create table totals_progress (
    name text primary key,
    seal bigint not null default 0
);
insert into totals_progress (name) values ('fee_totals'), ('sales_totals'), ('payable_totals');

-- With no terms, rate or rounding, these are 0 and empty.
create table fee_totals (
    period date not null,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    name text collate "C" not null,
    terms_id bigint not null,
    vat_rate text not null,
    vat_rounding text not null,
    fee numeric not null,
    vat numeric not null,
    primary key (period, seller_id, currency, name, terms_id, vat_rate, vat_rounding)
) with (fillfactor = 50);

create table sales_totals (
    counted_in date not null,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    payment_method text collate "C" not null,
    sold_in date not null,
    sales bigint not null,
    refunds bigint not null,
    total numeric not null,
    exempt numeric not null,
    platform_discount numeric not null,
    primary key (counted_in, seller_id, currency, payment_method, sold_in)
) with (fillfactor = 50);

-- The postings are those of the gathering that follows after_gathering, which may be still to come.
create table payable_totals (
    after_gathering bigint not null,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    due_on date not null,
    business_day date not null,
    amount numeric not null,
    has_credit boolean not null,
    primary key (after_gathering, seller_id, currency, due_on, business_day)
) with (fillfactor = 80);
"""

INDEXES = """
-- Few rows are such, so settling hardly ever writes to it.
create index rows_that_leave_nothing on settlements (seller_id) where seller_amount + reserve = 0;
"""
