"""The sandbox's books in Postgres. Its transactions are its own, as a vendor's would be."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from datetime import datetime
from threading import Lock

from sqlalchemy import Executable, select, tuple_

from settlement.adapters.postgres.database import Database, as_json
from settlement.adapters.postgres.records import values_of
from settlement.adapters.postgres.tables import sandbox_entries as entries
from settlement.application.ports.sandbox_books import SandboxEntry
from settlement.application.transactions import every_row

PAGE_SIZE = 5000


class PostgresSandboxBooks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[tuple[SandboxEntry, Future[bool]]] = deque()
        self._writing = Lock()

    def add(self, entry: SandboxEntry) -> bool:
        """Whoever writes takes along the entries that came meanwhile, so many calls need one connection."""
        added: Future[bool] = Future()
        self._waiting.append((entry, added))
        with self._writing:
            if not added.done():
                self._write([self._waiting.popleft() for _ in range(len(self._waiting))])
        return added.result()

    def history(self, attempt_id: str) -> Sequence[SandboxEntry]:
        return self._read(select(entries).filter_by(attempt_id=attempt_id).order_by(entries.c.position))

    def between(self, start: datetime, end: datetime) -> Iterator[SandboxEntry]:
        order = entries.c.at, entries.c.attempt_id, entries.c.position
        query = select(entries).where(entries.c.at < end).order_by(*order).limit(PAGE_SIZE)
        return every_row(
            lambda after: self._read(query.where(tuple_(*order) > after)),
            lambda entry: (entry.at, entry.attempt_id, entry.position),
            (start, "", -1),
        )

    def _write(self, waiting: Sequence[tuple[SandboxEntry, Future[bool]]]) -> None:
        first = {(entry.attempt_id, entry.position): (entry, added) for entry, added in reversed(waiting)}
        try:
            with self._database.transaction() as tx:
                rows = tx.rows(
                    """
                    insert into sandbox_entries select * from json_populate_recordset(null::sandbox_entries, %(rows)s)
                    order by attempt_id, position on conflict do nothing returning attempt_id, position
                    """,
                    rows=as_json([values_of(entry) for entry, _ in first.values()]),
                )
                tx.commit()
        except Exception as error:
            for _, added in waiting:
                added.set_exception(error)
            return
        winners = {first[row.attempt_id, row.position][1] for row in rows}
        for _, added in waiting:
            added.set_result(added in winners)

    def _read(self, query: Executable) -> list[SandboxEntry]:
        with self._database.transaction() as tx:
            return tx.records(SandboxEntry, query)
