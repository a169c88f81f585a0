"""Tells callers when their orders are paid, with one query for all of them."""

import time
from contextlib import suppress
from threading import Lock

from settlement.application.errors import Unavailable
from settlement.entrypoints.container.drill import DrillBooks
from settlement.entrypoints.drill.client import Steps

LOOK_SECONDS = 1


class Lookout:
    def __init__(self, books: DrillBooks) -> None:
        self._books = books
        self._waiting: set[str] = set()
        self._next_look = 0.0
        self._lock = Lock()

    def until_decided(self, order_id: str) -> Steps[None]:
        with self._lock:
            self._waiting.add(order_id)
        while self._still_waiting(order_id):
            yield LOOK_SECONDS

    def _still_waiting(self, order_id: str) -> bool:
        with self._lock:
            if time.monotonic() >= self._next_look:
                with suppress(Unavailable):
                    self._waiting -= self._books.decided(self._waiting)
                self._next_look = time.monotonic() + LOOK_SECONDS / 2
            return order_id in self._waiting
