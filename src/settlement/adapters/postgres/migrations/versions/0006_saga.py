"""Orders, stock, payments, and the steps of each order's saga."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    run_sql(ORDERS + STOCK + PAYMENTS + STEPS)
    append_only("stock_movements", "saga_steps")


ORDERS = """
-- total is what the buyer pays, held its present share of buyer funds, and owed_back the part of
-- that which only another refund can clear.
create table orders (
    order_id text collate "C" primary key,
    currency text collate "C" not null,
    status text not null check (status in ('PLACED', 'PAID', 'COMPLETED', 'CANCELLED')),
    total bigint not null check (total >= 0),
    held bigint not null check (held between 0 and total),
    owed_back bigint not null,
    placed_at timestamptz not null,
    due_at timestamptz,
    paid_at timestamptz,
    cancelled_at timestamptz,
    payment_attempt_id text collate "C",
    origin text not null,
    cancel_reason text
);
create index on orders (due_at) where due_at is not null;
create index on orders (order_id) where owed_back > 0;

create table order_lines (
    order_id text collate "C" not null references orders,
    line_id text collate "C" not null,
    position int not null,
    seller_id text collate "C" not null,
    amount bigint not null check (amount > 0),
    seller_discount bigint not null,
    platform_discount bigint not null,
    tax_free_amount bigint not null,
    sku text collate "C",
    quantity int not null,
    category text,
    product text,
    payment_method text,
    confirmed boolean not null,
    completed_at timestamptz,
    sold bigint not null check (sold between 0 and amount),
    primary key (order_id, line_id)
);

-- Refunds and chargebacks as the order sees them. shares holds each line's part.
create table repayments (
    order_id text collate "C" not null references orders,
    kind text not null check (kind in ('refund', 'chargeback')),
    id text collate "C" not null,
    position int not null,
    attempt_id text collate "C" not null,
    status text not null,
    borne_by text not null,
    cash bigint not null check (cash >= 0),
    shares jsonb not null,
    reason text not null,
    requested_at timestamptz not null,
    moved_at timestamptz,
    undone_at timestamptz,
    primary key (order_id, kind, id)
);
create index on repayments (moved_at) where kind = 'chargeback';
"""

STOCK = """
create table stock (
    sku text collate "C" primary key,
    on_hand bigint not null default 0,
    reserved bigint not null default 0,
    moves bigint not null default 0,
    constraint never_oversold check (reserved between 0 and on_hand)
) with (fillfactor = 70);

create table stock_movements (
    source_key text collate "C" primary key,
    sku text collate "C" not null,
    on_hand bigint not null,
    reserved bigint not null,
    counted bigint,
    moved_at timestamptz not null
);

create table reservations (
    order_id text collate "C" primary key,
    quantities jsonb not null,
    state text not null check (state in ('reserved', 'committed', 'released'))
);
"""

_ERRAND = """
    number bigint generated always as identity,
    order_id text collate "C" not null,
    attempt_id text collate "C" not null,
    amount bigint not null check (amount >= 0),
    tax_free bigint not null default 0 check (tax_free between 0 and amount),
    currency text collate "C" not null,
    gateway text not null,
    reference text collate "C" not null,
    requested_at timestamptz not null,
    status text not null,
    failure text,
    failed_at timestamptz,
    failed_by text,
    needs_person boolean not null,
    mismatched boolean not null default false,
    action text not null,
    due_at timestamptz,
    recovering boolean not null,
    claim bigint not null,
    sends int not null,
    first_sent_at timestamptz,
    setbacks int not null,
"""

PAYMENTS = f"""
-- Money was taken if approved_at is set, even where the attempt had failed before.
create table payments ({_ERRAND}
    is_last boolean not null,
    method_digest text not null,
    token text not null,
    customer text not null,
    approved_at timestamptz,
    disputed boolean not null,
    primary key (attempt_id),
    check (status in ('PENDING', 'PROCESSING', 'APPROVED', 'FAILED'))
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000);
create unique index one_live_attempt on payments (order_id) where status <> 'FAILED';
create index on payments (order_id);
create index on payments (reference) where reference <> '';
create index on payments (approved_at) where approved_at is not null;
create index on payments (recovering, due_at) where due_at is not null;
create index on payments (requested_at) where needs_person or status in ('PENDING', 'PROCESSING');

create table payment_refunds ({_ERRAND}
    key text collate "C" primary key,
    refund_id text collate "C" not null,
    charged bigint not null check (charged >= amount),
    unwanted boolean not null,
    succeeded_at timestamptz,
    written_off boolean not null,
    check (status in ('PENDING', 'PROCESSING', 'SUCCEEDED', 'FAILED'))
);
create index on payment_refunds (order_id);
create index on payment_refunds (succeeded_at) where succeeded_at is not null;
create index on payment_refunds (recovering, due_at) where due_at is not null;
create index on payment_refunds (requested_at) where needs_person or status in ('PENDING', 'PROCESSING');

create view chargebacks as
select r.order_id, r.id as chargeback_id, r.attempt_id, r.status, r.cash as amount, p.currency, r.borne_by,
    p.gateway, p.reference, r.moved_at as opened_at, r.undone_at as won_at
from repayments r join payments p using (attempt_id) where r.kind = 'chargeback';
"""

STEPS = """
create table saga_steps (
    batch_id bigint not null,
    id bigint generated always as identity,
    event_id uuid not null unique,
    occurred_at timestamptz not null,
    order_id text collate "C" not null,
    type text not null,
    data jsonb not null,
    primary key (batch_id, id)
);
create index on saga_steps (order_id);
create index on saga_steps using brin (occurred_at) with (autosummarize = on);
"""
