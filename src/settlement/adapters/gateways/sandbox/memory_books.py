"""The sandbox's books for tests and simulations."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from threading import Lock

from settlement.application.ports.sandbox_books import SandboxEntry


class MemorySandboxBooks:
    def __init__(self) -> None:
        self._histories: dict[str, tuple[SandboxEntry, ...]] = {}
        self._lock = Lock()

    def add(self, entry: SandboxEntry) -> bool:
        with self._lock:
            history = self.history(entry.attempt_id)
            if entry.position < len(history):
                return False
            self._histories[entry.attempt_id] = (*history, entry)
            return True

    def history(self, attempt_id: str) -> Sequence[SandboxEntry]:
        return self._histories.get(attempt_id, ())

    def between(self, start: datetime, end: datetime) -> Iterator[SandboxEntry]:
        with self._lock:
            entries = [e for history in self._histories.values() for e in history if start <= e.at < end]
        return iter(sorted(entries, key=lambda e: (e.at, e.attempt_id, e.position)))
