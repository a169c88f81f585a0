"""Amending sales and refunds, and knowing which of them each orders file brought."""

from settlement.adapters.postgres.migrations import append_only, run_sql

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    run_sql(AMENDMENTS)
    run_sql(ORDERS_FILES)
    append_only("amendments", "orders_files", "repeated_rows")


AMENDMENTS = """
-- An amended sale is settled again, so a row of one kind and reference may come more than once.
alter table settlements add turn int not null default 0,
    drop constraint settlements_pkey,
    add primary key (order_id, seller_id, line_id, kind, reference, turn);
create index reversed_sales on settlements (order_id, seller_id, line_id, step) where kind = 'sale_reversal';

alter table sales add import_id int, add withdrawn boolean not null default false, add moved_to text collate "C";
alter table refunds add import_id int, add withdrawn boolean not null default false;
create index moved_sales on sales (order_id) where moved_to is not null;

-- `sales` and `refunds` hold what is true now. This holds all that they ever said.
-- The steps are those of the settlement rows that were booked for a sale as it was.
create table amendments (
    id bigint generated always as identity primary key,
    amended_at timestamptz not null,
    first_step int,
    last_step int,
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    refund_id text collate "C" not null,
    kind text not null,
    amended_by text not null,
    reason text not null,
    was jsonb,
    becomes jsonb not null
);
create index on amendments (order_id, seller_id, line_id, refund_id, id);
create index on amendments (amended_at);

create function check_amended() returns trigger language plpgsql as $$
begin
    if not exists (
        select from (
            select was, becomes from amendments a
            where (a.order_id, a.seller_id, a.line_id, a.refund_id)
                = (old.order_id, old.seller_id, old.line_id, coalesce(to_jsonb(old) ->> 'refund_id', ''))
            order by id desc limit 1
        ) latest
        where to_jsonb(jsonb_populate_record(old, was)) = to_jsonb(old)
            and to_jsonb(jsonb_populate_record(new, becomes)) = to_jsonb(new)
    ) then
        raise exception '% is append-only: a correction is a new row in amendments', tg_table_name
            using errcode = 'integrity_constraint_violation';
    end if;
    return new;
end $$;

drop trigger append_only on sales;
create trigger append_only before update of order_id, seller_id, line_id or delete or truncate on sales
    for each statement execute function refuse_change();
create trigger only_amended
    before update of amount, seller_discount, platform_discount, currency, tax_free_amount, completed_at, category,
        origin, product, payment_method, paid_at
    on sales for each row execute function check_amended();

drop trigger append_only on refunds;
create trigger append_only before update of order_id, seller_id, line_id, refund_id or truncate on refunds
    for each statement execute function refuse_change();
create trigger only_amended before update of amount, currency, completed_at
    on refunds for each row execute function check_amended();
"""

ORDERS_FILES = """
-- The digest is of the file and of how it was read, so that loading it again is the same import.
create table orders_files (
    import_id int primary key,
    digest text not null unique
);

-- A row that a file recorded names it in `import_id`. Whoever brings it again is noted here:
-- another import, or 0 for the API and the bus.
create table repeated_rows (
    import_id int not null,
    order_id text collate "C" not null,
    seller_id text collate "C" not null,
    line_id text collate "C" not null,
    refund_id text collate "C" not null,
    primary key (order_id, seller_id, refund_id, line_id, import_id)
);
"""
