"""Sellers, holds, payout runs, and the claims that tie each posting to the payout that pays it."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    run_sql(UNCHECKED_REFUNDS)
    run_sql(SELLERS)
    run_sql(PAYOUTS)
    run_sql(ITEMS)
    append_only("payout_files", "gathered_batches")


SELLERS = """
-- minimum_payout is in major units, since a seller has no currency of its own.
create table sellers (
    seller_id text collate "C" primary key,
    name text not null,
    tax_type text,
    business_number text,
    withholding boolean not null,
    minimum_payout numeric not null check (minimum_payout >= 0),
    bank_code text,
    account_number text,
    account_holder text,
    account_changed_by text,
    check (num_nulls(bank_code, account_number, account_holder) in (0, 3))
);

-- An empty order_id holds the seller, and an empty line_id all of its lines in the order.
create table holds (
    id bigint generated always as identity primary key,
    seller_id text collate "C" not null,
    order_id text collate "C" not null,
    line_id text collate "C" not null,
    reason text not null,
    placed_by text not null,
    placed_at timestamptz not null,
    released_at timestamptz
);
create unique index on holds (seller_id, order_id, line_id) where released_at is null;
"""

PAYOUTS = """
create sequence payout_run_numbers;
create sequence payout_numbers maxvalue 999999999;

create table payout_runs (
    run_id text collate "C" primary key,
    day date not null,
    currency text collate "C" not null,
    sandbox boolean not null,
    drafted_by text not null,
    drafted_at timestamptz not null,
    rail text,
    sent_by text,
    sent_at timestamptz
);

create table payouts (
    gross bigint not null,
    income_tax bigint not null check (income_tax >= 0),
    local_tax bigint not null check (local_tax >= 0),
    amount bigint not null generated always as (gross - income_tax - local_tax) stored check (amount > 0),
    approved_at timestamptz,
    sent_at timestamptz,
    paid_at timestamptz,
    returned_at timestamptz,
    day date not null,
    payout_id text collate "C" primary key,
    run_id text collate "C" not null,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    status text not null,
    reason text not null,
    bank_code text not null,
    account_number text not null,
    account_holder text not null,
    approved_by text,
    unique (run_id, seller_id),
    check ((sent_at is not null) = (status in ('sent', 'paid', 'returned'))),
    check (approved_by is not null or status in ('draft', 'void'))
);
create index on payouts (seller_id);
create index unfinished_payouts on payouts (status) where status in ('draft', 'approved', 'sent');
create trigger append_only
    before update of payout_id, run_id, day, seller_id, currency, gross, income_tax, local_tax
        or delete or truncate on payouts
    for each statement execute function refuse_change();
create trigger frozen before update on payouts for each row when (
    old.status in ('void', 'returned') or old.sent_at is not null
        and (old.sent_at, old.bank_code, old.account_number, old.account_holder)
            is distinct from (new.sent_at, new.bank_code, new.account_number, new.account_holder)
) execute function refuse_change();

-- The bytes that were exported, so that a second export cannot differ.
create table payout_files (
    run_id text collate "C" primary key references payout_runs,
    name text not null,
    media_type text not null,
    content bytea not null
);

-- Whom the latest draft did not pay, and why.
create table left_out_sellers (
    position int primary key,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    due bigint not null,
    reason text not null
);

-- leased_until is null until the first claim, after which the rail may have the transfer.
create table pending_transfers (
    payout_id text collate "C" primary key references payouts,
    rail text not null,
    leased_until timestamptz,
    accepted boolean not null default false
);

-- The sandbox rail's own books.
create table sandbox_transfers (
    reference text collate "C" primary key,
    seller_id text collate "C" not null,
    amount bigint not null,
    currency text collate "C" not null,
    state text not null,
    reason text not null,
    received_at timestamptz not null default now()
);
"""

ITEMS = """
-- Each committed batch of the ledger is gathered once, by whichever draft or send first sees it.
-- Every batch that is sealed up to sealed_through is in this gathering or an earlier one.
create table gatherings (
    id bigint generated always as identity primary key,
    sealed_through bigint not null
);
create table gathered_batches (
    batch_id bigint primary key,
    gathering bigint not null
);
create index on gathered_batches (gathering);

-- A row is one posting or, with no batch_id, a bundle: all of a seller's postings in a gathering
-- that fall due from first_due to last_due. A row is claimed once. When its payout is void or
-- returned it is marked released, and a copy takes its place.
create table payout_items (
    gathering bigint not null,
    amount bigint not null,
    batch_id bigint,
    entry_no int,
    position int,
    first_due date not null,
    last_due date not null,
    sandbox boolean not null default false,
    released boolean not null default false,
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    order_id text collate "C",
    line_id text collate "C",
    payout_id text collate "C"
);
create unique index bundle_claimed_once on payout_items (gathering, seller_id, currency, first_due)
    where batch_id is null and not released;
create unique index posting_claimed_once on payout_items (batch_id, entry_no, position)
    where batch_id is not null and not released;
create index on payout_items (payout_id);

-- A draft sums new batches from this index alone. It grows at its end, so it is cheap to keep.
create index payables_by_batch on postings (batch_id) include (entry_no, due_on, amount, seller_id, currency)
    where account = 'seller_payable';
create index payouts_own_entries on ledger_entries (batch_id, entry_no) where kind in ('payout', 'payout_return');
create index sandbox_sellers on sales (seller_id) where origin = 'sandbox';

-- What sellers are owed, as positive amounts, apart from what payouts themselves have booked.
create view payable_postings as
select batch_id, entry_no, position, seller_id, currency, due_on, -amount as amount
from postings p
where account = 'seller_payable' and not exists (
    select from ledger_entries e
    where kind in ('payout', 'payout_return') and (e.batch_id, e.entry_no) = (p.batch_id, p.entry_no)
);

create view payout_postings as
select i.payout_id, i.seller_id, p.batch_id, p.entry_no, p.position, p.due_on, p.amount, i.released
from payout_items i join gathered_batches g using (gathering)
    join payable_postings p on (p.batch_id, p.seller_id, p.currency) = (g.batch_id, i.seller_id, i.currency)
where i.payout_id is not null and i.batch_id is null and p.due_on between i.first_due and i.last_due
union all
select payout_id, seller_id, batch_id, entry_no, position, first_due, amount, released
from payout_items where payout_id is not null and batch_id is not null;
"""

UNCHECKED_REFUNDS = """
-- Refunds that payouts have not yet seen settled or void, so that a draft need not read them all.
create table unchecked_refunds (
    id bigint generated always as identity primary key,
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    refund_id text collate "C" not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

create function queue_refunds() returns trigger language plpgsql as $$
begin
    insert into unchecked_refunds (order_id, seller_id, line_id, refund_id)
    select order_id, seller_id, line_id, refund_id from added;
    return null;
end $$;
create trigger queued after insert on refunds
    referencing new table as added for each statement execute function queue_refunds();
"""
