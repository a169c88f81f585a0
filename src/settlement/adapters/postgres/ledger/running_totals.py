"""Tables of sums that follow the seals. A reader adds the batches that they lack, so it is exact at any moment."""

from enum import StrEnum

from settlement.adapters.postgres.database import Transaction

# Planning a round costs as much as adding hundreds of entries, and a quiet shop's batches have one each.
BATCHES_AT_ONCE, ENTRIES_AT_ONCE = 5000, 50_000
# A table `b` of the batches in the parameter `batches`.
GIVEN_BATCHES = "unnest(%(batches)s::bigint[]) b(id)"
_NEXT_BATCHES = """
    select batch_id from (
        select number, batch_id, sum(entries) over (order by number) - entries as before
        from seals s, lateral (select coalesce(max(entry_no) + 1, 0) as entries from ledger_entries where batch_id = s.batch_id) e
        where number between %(first)s and %(last)s
    ) sized where before < %(entries)s order by number
"""


class RunningTotals(StrEnum):
    FEES = "fee_totals"
    SALES = "sales_totals"
    PAYABLES = "payable_totals"

    @property
    def added_batches(self) -> str:
        """SQL for a table `b`."""
        return f"(select batch_id from seals where number <= {self._seal}) b(id)"

    @property
    def lacking_batches(self) -> str:
        """SQL for a table `b`. Read it in one statement with the totals."""
        # A closed range is taken to be narrow, which keeps the planner on the index.
        return f"""unnest(array(
            select batch_id from seals where number > {self._seal} and number <= (select max(number) from seals)
            union all select batch_id from unsealed_batches
        )) b(id)"""

    @property
    def _seal(self) -> str:
        return f"(select seal from totals_progress where name = '{self}')"

    def take_batches(self, tx: Transaction) -> list[int]:
        """The next ones, which this transaction must add. There are none while another is adding."""
        sql = "select seal from totals_progress where name = %(name)s for update skip locked"
        if (seal := tx.value(sql, name=self.value)) is None:
            return []
        limits = {"first": seal + 1, "last": seal + BATCHES_AT_ONCE, "entries": ENTRIES_AT_ONCE}
        if batch_ids := list(tx.column(_NEXT_BATCHES, **limits)):
            sql = "update totals_progress set seal = %(seal)s where name = %(name)s"
            tx.execute(sql, seal=seal + len(batch_ids), name=self.value)  # seals have no gaps
        return batch_ids


def rows_in(batches: str, table: str, condition: str = "true") -> str:
    """SQL for a table's rows in the batches `b`. "offset 0" keeps the planner from scanning the table."""
    return f"""(
        select found.* from {batches}, lateral (select * from {table} where batch_id = b.id and {condition} offset 0) found
    )"""
