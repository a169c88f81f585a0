"""What the daily digest counts."""

from functools import partial

from settlement.adapters.postgres.database import Database
from settlement.application.oversight.digest import OpenItems

_KINDS = [
    ("Dead letters", "dead_letters where status = 'open'", "dead-letters list"),
    ("Sales and refunds that wait", "waiting", "waiting list"),
]


def open_items(database: Database) -> list[OpenItems]:
    def count(rows: str) -> int:
        with database.transaction() as tx:
            return int(tx.value(f"select count(*) from {rows}"))

    return [OpenItems(what, partial(count, rows), command) for what, rows, command in _KINDS]
