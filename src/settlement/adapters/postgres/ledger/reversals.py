"""Reversing entries by their keys. The reversal of K is K/reversal, and what is booked again for K is K/2."""

from collections.abc import Collection
from itertools import groupby

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.ledger.entries import PostgresLedger, keys_under
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.application.transactions import batches
from settlement.domain.ledger import Entry, Posting

# Whether the entry `e` is neither a reversal nor reversed.
STANDS = """
    e.source_key not like '%%/reversal'
    and not exists (select from ledger_entries r where r.source_key = e.source_key || '/reversal')
"""


def at_or_under(key: str) -> str:
    """SQL for the entries whose key is this expression, or starts with it and a slash."""
    prefix = f"({key} || '/')"
    return f"""
        select * from ledger_entries where source_key = {key}
        union all select * from ledger_entries where {keys_under(prefix)} offset 0
    """


_OF_KEYS = f"json_array_elements_text(%(keys)s) key, lateral ({at_or_under('key')}) e"
_STANDING = f"""
    select source_key, kind, occurred_at, p.* from {_OF_KEYS},
        lateral (select * from postings where (batch_id, entry_no) = (e.batch_id, e.entry_no) offset 0) p
    where {STANDS} order by source_key, position
"""
_TIMES_REVERSED = f"""
    select key, count(*) as times from {_OF_KEYS}
    where substr(source_key, length(key) + 1) ~ '^(/[0-9]+)?/reversal$' group by 1
"""


class PostgresReversals(PostgresStore):
    def reverse(self, keys: Collection[str]) -> list[Entry]:
        reversals = []
        for batch in batches(set(keys)):
            entries = []
            rows = self.tx.rows(_STANDING, keys=as_json(batch))
            for (key, *same), of_entry in groupby(
                rows, lambda row: (row.source_key, row.kind, row.currency, row.occurred_at)
            ):
                postings = tuple(record_of(Posting, row._mapping, amount=-row.amount) for row in of_entry)
                entries.append(Entry(f"{key}/reversal", same[0], same[1], same[2], postings))
            reversals += PostgresLedger(self.tx, self.clock, self.batch).append(entries)
        return reversals

    def free_keys(self, keys: Collection[str]) -> dict[str, str]:
        rows = self.tx.rows(_TIMES_REVERSED, keys=as_json(list(set(keys)))) if keys else ()
        return {key: key for key in keys} | {row.key: f"{row.key}/{row.times + 1}" for row in rows}
