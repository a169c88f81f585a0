"""What invoices need to say of a seller, and the tax details that applied in earlier months."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    run_sql(TABLES)


TABLES = """
-- With no tax_details_from, the details have always applied.
alter table sellers
    add representative text,
    add address text,
    add business_type text,
    add business_item text,
    add email text,
    add industry_code text,
    add tax_details_from date check (extract(day from tax_details_from) = 1),
    add version integer not null default 1;

-- A seller's details before its latest; and, under an empty id, all of the marketplace's own.
create table dated_tax_details (
    seller_id text collate "C" not null,
    applies_from date not null check (extract(day from applies_from) = 1),
    name text not null,
    tax_type text,
    business_number text,
    representative text,
    address text,
    business_type text,
    business_item text,
    email text,
    industry_code text,
    primary key (seller_id, applies_from)
);
"""
