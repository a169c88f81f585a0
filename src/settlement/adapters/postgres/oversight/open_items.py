"""What the daily digest counts."""

from functools import partial

from settlement.adapters.postgres.database import Database
from settlement.application.oversight.digest import OpenItems

_KINDS = [
    ("Dead letters", "dead_letters where status = 'open'", "dead-letters list"),
    ("Discrepancies", "discrepancies where status = 'open'", "discrepancies list"),
    ("Payments that need a person", "payments where needs_person", "payments unresolved"),
    ("Refunds that need a person", "payment_refunds where needs_person", "payments unresolved"),
    ("Orders whose buyer is owed money", "orders where owed_back > 0", "payments unresolved"),
    ("Sales and refunds that wait", "waiting", "waiting list"),
]


def open_items(database: Database) -> list[OpenItems]:
    def count(rows: str) -> int:
        with database.transaction() as tx:
            return int(tx.value(f"select count(*) from {rows}"))

    return [OpenItems(what, partial(count, rows), command) for what, rows, command in _KINDS]
