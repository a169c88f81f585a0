"""The part of a sale that was paid with points or a gift card, and return shipping that a refund keeps back."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    run_sql(CHANGES)


CHANGES = """
-- The rule is null on a sale with nothing prepaid, and a refund's part is null if it goes by that rule.
alter table sales add prepaid bigint not null default 0, add refund_rule text;
alter table refunds add prepaid bigint, add return_shipping bigint not null default 0;
alter table settlements add prepaid bigint not null default 0, add return_shipping bigint not null default 0;
alter table order_lines add prepaid bigint not null default 0, add sold_prepaid bigint not null default 0;
alter table orders add prepaid bigint not null default 0,
    drop constraint orders_check, add check (held between 0 and total + prepaid);

create trigger tenders_only_amended before update of prepaid, refund_rule
    on sales for each row execute function check_amended();
create trigger tenders_only_amended before update of prepaid, return_shipping
    on refunds for each row execute function check_amended();
"""
