"""The ledger, the audit log, and the batches that tie both into a hash chain."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0001"
down_revision = None


def upgrade() -> None:
    run_sql(TABLES)
    run_sql(GUARDS)
    append_only("batches", "seals", "ledger_entries", "postings", "audit_records", "closed_periods")


TABLES = """
-- One row for each transaction that writes to the books.
create table batches (
    id bigint generated always as identity primary key,
    recorded_at timestamptz not null
);

-- The sealer's queue. Neither ids nor times are in commit order, so it works by membership.
create table unsealed_batches (
    batch_id bigint primary key,
    writer xid8 not null default pg_current_xact_id()
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- Numbers committed batches without gaps. Each hash covers a batch's rows and the hash before.
create table seals (
    number bigint primary key,
    batch_id bigint not null unique,
    hash bytea not null
);

create table ledger_entries (
    batch_id bigint not null,
    entry_no int not null,
    occurred_at timestamptz not null,
    business_day date not null,
    period date not null,
    source_key text collate "C" not null unique,
    kind text not null,
    primary key (batch_id, entry_no)
);
create index on ledger_entries (period, business_day);

-- Debits are positive and credits negative.
create table postings (
    batch_id bigint not null,
    entry_no int not null,
    position int not null,
    amount bigint not null check (amount <> 0),
    due_on date,
    account text collate "C" not null,
    currency text collate "C" not null,
    seller_id text collate "C" not null,
    primary key (batch_id, entry_no, position)
);
create index sellers_postings on postings (seller_id, due_on) where account in ('seller_payable', 'seller_reserve');

create table audit_records (
    id bigint generated always as identity primary key,
    batch_id bigint not null,
    recorded_at timestamptz not null,
    actor text not null,
    action text not null,
    subject text collate "C" not null,
    reason text not null,
    details jsonb not null
);
create index on audit_records (batch_id);
create index on audit_records (subject);

-- Sums of the sealed batches. Only the sealer writes them, so booking locks no balance.
create table balance_checkpoints (
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    account text collate "C" not null,
    amount numeric not null,
    primary key (seller_id, currency, account)
) with (fillfactor = 50);

create table day_checkpoints (
    business_day date not null,
    period date not null,
    kind text not null,
    currency text collate "C" not null,
    account text collate "C" not null,
    amount numeric not null,
    primary key (business_day, period, kind, currency, account)
) with (fillfactor = 50);

-- What each period moved on a seller's own accounts, and between which batches.
create table seller_checkpoints (
    seller_id text collate "C" not null,
    currency text collate "C" not null,
    period date not null,
    account text collate "C" not null,
    amount numeric not null,
    first_batch bigint not null,
    last_batch bigint not null,
    primary key (seller_id, currency, period, account)
) with (fillfactor = 50);

-- "offset 0" keeps the planner on the few unsealed batches, however long the ledger grows.
create view unsealed_postings as
select p.* from unsealed_batches u,
    lateral (select * from postings where batch_id = u.batch_id offset 0) p;

create view balances as
select seller_id, currency, account, sum(amount) as amount
from (
    select seller_id, currency, account, amount from balance_checkpoints
    union all
    select seller_id, currency, account, amount from unsealed_postings
) parts
group by 1, 2, 3;

create view day_totals as
select business_day, period, kind, currency, account, sum(amount) as amount
from (
    select business_day, period, kind, currency, account, amount from day_checkpoints
    union all
    select p.* from unsealed_batches u, lateral (
        select business_day, period, kind, currency, account, amount
        from ledger_entries e join postings p using (batch_id, entry_no)
        where e.batch_id = u.batch_id and p.batch_id = u.batch_id offset 0
    ) p
) parts
group by 1, 2, 3, 4, 5;

-- In parts, which the reader adds up.
create view seller_periods as
select * from seller_checkpoints
union all
select p.* from unsealed_batches u, lateral (
    select seller_id, currency, period, account, amount::numeric, u.batch_id as first_batch, u.batch_id as last_batch
    from ledger_entries e join postings p using (batch_id, entry_no)
    where e.batch_id = u.batch_id and p.batch_id = u.batch_id and account in ('seller_payable', 'seller_reserve')
    offset 0
) p;

-- The zone in which every business day of these books was taken.
create table business_timezone (
    only_row boolean primary key default true check (only_row),
    name text not null
);

-- A period is a month, named by its first day. Closing one closes all before it.
create table closed_periods (
    period date primary key check (extract(day from period) = 1),
    closed_at timestamptz not null,
    closed_by text not null
);
"""

GUARDS = """
create function refuse_change() returns trigger language plpgsql as $$
begin
    raise exception '% is append-only: a correction is a new row', tg_table_name
        using errcode = 'integrity_constraint_violation';
end $$;

-- Closing a period takes the same lock exclusively, so no entry slips into it meanwhile.
create function first_open_period() returns date language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared(7304, 0);
    return coalesce((select (max(period) + interval '1 month')::date from closed_periods), '0001-01-01');
end $$;

create function open_batch(at timestamptz) returns bigint language plpgsql as $$
declare
    opened bigint;
begin
    insert into batches (recorded_at) values (at) returning id into opened;
    insert into unsealed_batches (batch_id) values (opened);
    return opened;
end $$;

create function check_own_batch() returns trigger language plpgsql as $$
begin
    if exists (
        select from (select distinct batch_id from added) a
        where not exists (
            select from unsealed_batches u where u.batch_id = a.batch_id and writer = pg_current_xact_id()
        )
    ) then
        raise exception 'rows of % must belong to a batch opened by the same transaction', tg_table_name
            using errcode = 'integrity_constraint_violation';
    end if;
    return null;
end $$;

create function check_open_period() returns trigger language plpgsql as $$
begin
    if (select min(period) from added) < first_open_period() then
        raise exception 'the period is closed' using errcode = 'integrity_constraint_violation';
    end if;
    return null;
end $$;

-- All of an entry's postings come in one statement, which makes the check cheap.
create function check_balanced() returns trigger language plpgsql as $$
begin
    if exists (select from added group by batch_id, entry_no, currency having sum(amount) <> 0) then
        raise exception 'a ledger entry does not balance' using errcode = 'integrity_constraint_violation';
    end if;
    return null;
end $$;

-- In place of a foreign key, which would cost a look-up for every posting.
create function check_batch_complete() returns trigger language plpgsql as $$
begin
    if array(select entry_no from ledger_entries where batch_id = new.id order by 1)
        <> array(select distinct entry_no from postings where batch_id = new.id order by 1) then
        raise exception 'a ledger entry has no postings, or a posting no entry'
            using errcode = 'integrity_constraint_violation';
    end if;
    return null;
end $$;

create trigger own_batch after insert on ledger_entries
    referencing new table as added for each statement execute function check_own_batch();
create trigger own_batch after insert on postings
    referencing new table as added for each statement execute function check_own_batch();
create trigger own_batch after insert on audit_records
    referencing new table as added for each statement execute function check_own_batch();
create trigger open_period after insert on ledger_entries
    referencing new table as added for each statement execute function check_open_period();
create trigger balanced after insert on postings
    referencing new table as added for each statement execute function check_balanced();
create constraint trigger complete after insert on batches
    deferrable initially deferred for each row execute function check_batch_complete();
"""
