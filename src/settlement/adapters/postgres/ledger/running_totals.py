"""Tables of sums that follow the seals. A reader adds the batches that they lack, so it is exact at any moment."""

from enum import StrEnum

from settlement.adapters.postgres.database import Transaction

BATCHES_AT_ONCE = 50
# A table `b` of the batches in the parameter `batches`.
GIVEN_BATCHES = "unnest(%(batches)s::bigint[]) b(id)"


class RunningTotals(StrEnum):
    FEES = "fee_totals"
    SALES = "sales_totals"
    PAYABLES = "payable_totals"

    @property
    def lacking_batches(self) -> str:
        """SQL for a table `b`. Read it in one statement with the totals."""
        # A closed range is taken to be narrow, which keeps the planner on the index.
        return f"""unnest(array(
            select batch_id from seals where number > (select seal from totals_progress where name = '{self}')
                and number <= (select max(number) from seals)
            union all select batch_id from unsealed_batches
        )) b(id)"""

    def take_batches(self, tx: Transaction) -> list[int]:
        """The next ones, which this transaction must add. There are none while another is adding."""
        sql = "select seal from totals_progress where name = %(name)s for update skip locked"
        if (seal := tx.value(sql, name=self.value)) is None:
            return []
        sql = "select batch_id from seals where number between %(first)s and %(last)s"
        if batch_ids := list(tx.column(sql, first=seal + 1, last=seal + BATCHES_AT_ONCE)):
            sql = "update totals_progress set seal = %(seal)s where name = %(name)s"
            tx.execute(sql, seal=seal + len(batch_ids), name=self.value)  # seals have no gaps
        return batch_ids


def rows_in(batches: str, table: str, condition: str = "true") -> str:
    """SQL for a table's rows in the batches `b`. "offset 0" keeps the planner from scanning the table."""
    return f"""(
        select found.* from {batches}, lateral (select * from {table} where batch_id = b.id and {condition} offset 0) found
    )"""
