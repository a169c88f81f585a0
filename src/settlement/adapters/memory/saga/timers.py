"""When things are due, without a scan of all that are not."""

from collections.abc import Callable
from datetime import datetime
from heapq import heappop, heappush

from settlement.adapters.memory.database import MemoryTransaction


class Timers:
    """A heap that keeps stale entries, which are dropped only once no rollback can revive them."""

    def __init__(self, tx: MemoryTransaction, name: str) -> None:
        self._heap: list[tuple[datetime, str]] = tx.tables["timers"].setdefault(name, [])

    def set(self, key: str, due_at: datetime | None) -> None:
        if due_at is not None:
            heappush(self._heap, (due_at, key))

    def due(self, now: datetime, limit: int, due_at: Callable[[str], datetime | None]) -> list[str]:
        """Call it before the transaction changes any timer."""
        found: dict[str, datetime] = {}
        while self._heap and self._heap[0][0] <= now and len(found) < limit:
            at, key = heappop(self._heap)
            if due_at(key) == at:
                found[key] = at
        for key, at in found.items():
            self.set(key, at)
        return list(found)
