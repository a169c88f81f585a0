"""Dictionaries with transactions, which run one at a time and roll back from an undo log."""

from collections import defaultdict
from threading import RLock
from typing import Any

from settlement.application.ports.clock import Clock

_ABSENT = object()


class MemoryDatabase:
    def __init__(self) -> None:
        # Values must be immutable: a change made in place could not be undone.
        self.tables: dict[str, dict[Any, Any]] = defaultdict(dict)
        self.turn = RLock()
        self.held_locks: set[str] = set()
        self._sequences: dict[str, int] = defaultdict(int)

    def next_id(self, sequence: str) -> int:
        self._sequences[sequence] += 1
        return self._sequences[sequence]


class MemoryTransaction:
    def __init__(self, database: MemoryDatabase) -> None:
        database.turn.acquire()
        self.database = database
        self.tables = database.tables
        self._undo: list[tuple[dict[Any, Any], Any, Any]] = []
        self._locks: set[str] = set()

    def put(self, table: str, key: object, value: object) -> None:
        rows = self.tables[table]
        self._undo.append((rows, key, rows.get(key, _ABSENT)))
        rows[key] = value

    def delete(self, table: str, key: object) -> None:
        rows = self.tables[table]
        if key in rows:
            self._undo.append((rows, key, rows.pop(key)))

    def append(self, table: str, key: object, value: object) -> None:
        """Add to the tuple under a key."""
        self.put(table, key, (*self.tables[table].get(key, ()), value))

    def added_to(self, table: str) -> list[Any]:
        """The rows that this transaction has added."""
        rows = self.tables[table]
        return [rows[key] for changed, key, before in self._undo if changed is rows and before is _ABSENT]

    def try_lock(self, name: str) -> bool:
        if name in self.database.held_locks and name not in self._locks:
            return False
        self._locks.add(name)
        self.database.held_locks.add(name)
        return True

    def commit(self) -> None:
        self._undo.clear()

    def close(self) -> None:
        for rows, key, before in reversed(self._undo):
            if before is _ABSENT:
                del rows[key]
            else:
                rows[key] = before
        self.database.held_locks -= self._locks
        self.database.turn.release()


class MemoryStore:
    def __init__(self, tx: MemoryTransaction, clock: Clock) -> None:
        self.tx = tx
        self.tables = tx.tables
        self.clock = clock
