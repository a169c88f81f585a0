"""Finds two bank lines that only a file which is being withdrawn has kept apart, by its time or its balance."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

from settlement.adapters.postgres.reconciliation.bank_accounts import PostgresBankAccounts
from settlement.domain.reconciliation.statements import repeated_lines

# Its lines that stay, as the earliest other statement shows each. A sum or a part is shown by none.
_STAYING = """
    with repeats as (
        select r.*, array_agg(r.statement_id) over (
            partition by line_id order by r.statement_id rows between current row and unbounded following
        ) as shown_by, row_number() over (partition by line_id order by r.statement_id) as nth
        from bank_line_repeats r join bank_statements s on s.id = r.statement_id where import_id is distinct from %(id)s
    )
    select l.id, r.line, amount, r.booked_at, day, r.description, r.reference, r.balance, reversal,
        null as payout_id, shown_by, account_id
    from repeats r join bank_lines l on l.id = line_id join bank_statements s on s.id = l.statement_id
    where import_id = %(id)s and nth = 1 and r.description is not null order by shown_by, r.line
"""


class PostgresBankRejoining(PostgresBankAccounts):
    def rejoined(self, import_id: int) -> dict[int, int]:
        """By the id of each such line of its own, the line that this repeats once the file is gone."""
        found: dict[int, int] = {}
        accounts = {account.id: account for account in self._stored_accounts()}
        own = set(self.tx.column("select id from bank_statements where import_id = %(id)s", id=import_id))
        staying = self.tx.rows(_STAYING, id=import_id)
        for (account_id, shown_by), rows in groupby(staying, lambda row: (row.account_id, row.shown_by)):
            lines = [self._line(row) for row in rows]
            days = [line.day for line in lines]
            stored = self.statements_between(accounts[account_id], min(days), max(days))
            # Two lines that one statement shows are never one.
            apart = {line.id for id in stored.keys() & {*own, *shown_by} for line in stored[id].lines}
            apart.update(found.values())
            others = [
                replace(other, lines=[line for line in other.lines if line.id not in apart])
                for id, other in stored.items()
                if id not in own and id not in shown_by
            ]
            repeats = repeated_lines(replace(stored[shown_by[0]], lines=lines), others)
            parts = Counter(repeats.values())
            found |= {lines[at].id: ids[0] for at, ids in repeats.items() if len(ids) == parts[ids] == 1}
        return found
