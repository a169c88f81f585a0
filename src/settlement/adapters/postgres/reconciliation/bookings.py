"""Bank lines that people have booked. Each stands on a match, which keeps its line from any other, and goes with it."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import exists, select

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.ledger.reversals import at_or_under
from settlement.adapters.postgres.records import columns_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import (
    bank_bookings,
    bank_lines,
    bank_matches,
    bank_statements,
    opening_balances,
)
from settlement.domain.errors import Phrase
from settlement.domain.ledger import Account
from settlement.domain.reconciliation.bank_bookings import BookedLine, LineBooking
from settlement.domain.reconciliation.transfers import OpenLine

_BOOKED = (
    select(bank_bookings, bank_lines.c.day, bank_lines.c.amount, bank_statements.c.currency)
    .join(bank_lines, bank_lines.c.id == bank_bookings.c.line_id)
    .join(bank_statements, bank_statements.c.id == bank_lines.c.statement_id)
    .subquery()
)
_CORRECTED_LINES = f"""
    select split_part(key, '/', 2)::bigint
    from discrepancies d, lateral ({at_or_under("'discrepancy/' || d.id")}) e join postings using (batch_id, entry_no)
    where corrected and starts_with(key, 'bank_line/') and account = 'bank' group by 1 having sum(amount) <> 0
"""
_ADD = """
    with given as (
        select * from json_to_recordset(%(rows)s) g(line_id bigint, kind text, seller_id text, text text, amount bigint)
    ), matched as (
        insert into bank_matches (transfer, line_id, amount, matched_by, matched_at)
        select 'booking/' || line_id, line_id, amount, %(actor)s, %(now)s from given
    )
    insert into bank_bookings (line_id, transfer, kind, seller_id, text, booked_by, booked_at)
    select line_id, 'booking/' || line_id, kind, seller_id, text, %(actor)s, %(now)s from given
"""


class PostgresBankBookings(PostgresStore):
    def has_line(self, id: int) -> bool:
        return bool(self.tx.value(select(exists().where(bank_lines.c.id == id))))

    def corrected_lines(self) -> set[int]:
        return set(self.tx.column(_CORRECTED_LINES))

    def opening_days(self) -> dict[str, date]:
        c = opening_balances.c
        rows = self.tx.rows(select(c.currency, c.as_of).filter_by(account=Account.BANK, revision=0))
        return {row.currency: row.as_of for row in rows}

    def booked(self, line_id: int | None = None) -> list[BookedLine]:
        query = select(*columns_of(BookedLine, _BOOKED)).order_by("line_id")
        return self.tx.records(BookedLine, query if line_id is None else query.filter_by(line_id=line_id))

    def add(self, bookings: Sequence[tuple[LineBooking, OpenLine]], actor: str) -> None:
        rows = [vars(it) | {"text": line.shown_text, "amount": line.amount} for it, line in bookings]
        self.tx.execute(_ADD, rows=as_json(rows), actor=actor, now=self.clock.now())

    def remove(self, line_id: int) -> None:
        self.tx.execute(bank_matches.delete().filter_by(transfer=f"booking/{line_id}"))


BOOKINGS_POSTED = sql_invariant(
    Phrase(
        "A bank line is in the ledger by a booking exactly if that booking stands, and has no other match"
    ),
    """
    select 'bank line ' || line_id from (
        select split_part(source_key, '/', 2)::bigint as line_id, amount as posted, 0 as matched
        from ledger_entries join postings using (batch_id, entry_no)
        where account = 'bank' and source_key like 'bank_line/%%/booked%%'
        union all
        select line_id, -amount, -amount from bank_bookings join bank_lines on id = line_id
        union all
        select line_id, 0, amount from bank_matches
        where starts_with(transfer, 'booking/') or line_id in (select line_id from bank_bookings)
    ) sides group by line_id having sum(posted) <> 0 or sum(matched) <> 0
    """,
)
