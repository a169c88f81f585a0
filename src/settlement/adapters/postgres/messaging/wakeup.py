"""Waking an idle worker by a signal, or now and then in case one was lost."""

import threading
from collections.abc import Callable
from time import monotonic

from settlement.adapters.postgres.database import Database

POLL_SECONDS = 5.0


class PostgresWakeup:
    def __init__(self, database: Database, signal: str, poll: float = POLL_SECONDS) -> None:
        self._database = database
        self._signal = signal
        self._poll = poll
        self._next_look = 0.0
        self._interrupted = False
        self._changed = threading.Condition()
        self._stop_watching: Callable[[], None] | None = None

    def wait(self, timeout: float) -> bool:
        if self._stop_watching is None:
            self._stop_watching = self._database.signals.watch(self._signal, self._ring)
        deadline = monotonic() + timeout
        with self._changed:
            while not self._interrupted and (left := min(deadline, self._next_look) - monotonic()) > 0:
                self._changed.wait(left)
            self._interrupted = False
            if (now := monotonic()) < self._next_look:
                return False
            self._next_look = now + self._poll
            return True

    def interrupt(self) -> None:
        with self._changed:
            self._interrupted = True
            self._changed.notify()

    def close(self) -> None:
        if self._stop_watching is not None:
            self._stop_watching()

    def _ring(self) -> None:
        with self._changed:
            self._next_look = 0
            self._changed.notify()
