"""Contracts, recorded sales and refunds, and their settlements."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    run_sql(TABLES)
    append_only("terms", "settlements")


TABLES = """
-- The id is a hash of the body, so it means the same in any process and any database.
create table terms (
    id bigint primary key,
    body jsonb not null
);

-- An empty seller_id is the default for the currency.
create table contracts (
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    effective_from date not null,
    name text not null,
    terms_id bigint not null references terms,
    primary key (seller_id, currency, effective_from)
);

create table calendar_overrides (
    country text not null,
    day date not null,
    is_open boolean not null,
    primary key (country, day)
);

create table sales (
    amount bigint not null check (amount > 0),
    seller_discount bigint not null,
    platform_discount bigint not null,
    tax_free_amount bigint not null,
    completed_at timestamptz not null,
    recorded_at timestamptz not null,
    paid_at timestamptz,
    voided_at timestamptz,
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    currency text collate "C" not null,
    origin text not null,
    recorded_by text not null,
    category text,
    product text,
    payment_method text,
    primary key (order_id, seller_id, line_id)
);
create index on sales (completed_at);
create index on sales using brin (recorded_at) with (autosummarize = on);
create trigger append_only
    before update of order_id, seller_id, line_id, amount, seller_discount, platform_discount, currency,
        tax_free_amount, completed_at, category, origin or delete or truncate on sales
    for each statement execute function refuse_change();

-- An empty line_id means that the refund named no line, and none has been found for it yet.
create table refunds (
    amount bigint not null check (amount > 0),
    completed_at timestamptz not null,
    recorded_at timestamptz not null,
    voided_at timestamptz,
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    refund_id text collate "C" not null,
    currency text collate "C" not null,
    recorded_by text not null,
    primary key (order_id, seller_id, line_id, refund_id)
);
create index on refunds (completed_at);
create index on refunds (recorded_at);
create index refunds_without_line on refunds (order_id, seller_id) where line_id = '';
create trigger append_only
    before update of order_id, seller_id, line_id, refund_id, amount, currency, completed_at or truncate
    on refunds for each statement execute function refuse_change();
create trigger keep_placed before delete on refunds
    for each row when (old.line_id <> '') execute function refuse_change();

-- The primary key is the natural key. It holds no date, and is never pruned.
create table settlements (
    batch_id bigint not null,
    terms_id bigint not null,
    gross bigint not null,
    seller_discount bigint not null,
    platform_discount bigint not null,
    platform_fee bigint not null,
    tax bigint not null,
    reserve bigint not null,
    seller_amount bigint not null,
    occurred_at timestamptz not null,
    recorded_at timestamptz not null,
    business_day date not null,
    settlement_date date not null,
    step int not null,
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    kind text collate "C" not null,
    reference text collate "C" not null,
    currency text collate "C" not null,
    primary key (order_id, seller_id, line_id, kind, reference),
    constraint parts_add_up check (gross = seller_discount + platform_fee + tax + reserve + seller_amount)
);
create index on settlements (seller_id, settlement_date);
create index on settlements (business_day);
create index on settlements using brin (recorded_at) with (autosummarize = on);

create table reserves (
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    release_on date not null,
    released boolean not null default false,
    primary key (order_id, seller_id, line_id)
);
create index on reserves (release_on) where not released;

create table waiting (
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    refund_id text collate "C" not null,
    reason text not null,
    since timestamptz not null,
    primary key (order_id, seller_id, line_id, refund_id)
);
"""
