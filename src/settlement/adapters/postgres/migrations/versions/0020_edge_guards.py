"""Finding a SKU's earlier counts, by which a repeat that has no id is known; the days of openings; and
attempts that are claimable from the start.
"""

from settlement.adapters.postgres.migrations import run_sql

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    run_sql("create index stock_counts on stock_movements (sku) where counted is not null")
    run_sql("create table opening_days (as_of date not null)")
    run_sql("update payments set due_at = requested_at where status = 'PENDING' and due_at is null")
