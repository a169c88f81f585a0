"""Runs many errands at once on a few threads."""

import heapq
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from threading import Condition, Thread

from settlement.entrypoints.drill.client import Refused, Steps

THREADS = 16


class Crowd:
    def __init__(self) -> None:
        self.under_way = 0
        self.refusals: list[str] = []
        self._due: list[tuple[float, int, Steps[None]]] = []
        self._tickets = count()
        self._changed = Condition()
        self._last_finish = time.monotonic()
        self._failure: Exception | None = None
        self._dispersed = False

    def start(self, errand: Steps[None]) -> None:
        with self._changed:
            self.under_way += 1
            self._put(errand, 0)

    def wait(self, done: Callable[[], bool], patience: float) -> bool:
        """False if no errand has finished for `patience` seconds."""
        began = time.monotonic()
        while not self._failure:
            if done():
                return True
            if time.monotonic() > max(began, self._last_finish) + patience:
                return False
            time.sleep(0.02)
        raise self._failure

    def serve(self) -> None:
        while errand := self._next():
            wait = None
            try:
                wait = next(errand, None)
            except Refused as refusal:
                self.refusals.append(f"refused: {refusal}")
            except Exception as error:
                self._failure = error
            with self._changed:
                if wait is None:
                    self.under_way -= 1
                    self._last_finish = time.monotonic()
                else:
                    self._put(errand, wait)

    def disperse(self) -> None:
        with self._changed:
            self._dispersed = True
            self._changed.notify_all()

    def _put(self, errand: Steps[None], wait: float) -> None:
        heapq.heappush(self._due, (time.monotonic() + wait, next(self._tickets), errand))
        self._changed.notify()

    def _next(self) -> Steps[None] | None:
        with self._changed:
            while not self._dispersed:
                wait = self._due[0][0] - time.monotonic() if self._due else 1
                if wait <= 0:
                    return heapq.heappop(self._due)[2]
                self._changed.wait(wait)
        return None


@contextmanager
def gathered_crowd() -> Iterator[Crowd]:
    crowd = Crowd()
    for _ in range(THREADS):
        Thread(target=crowd.serve, name="caller", daemon=True).start()
    try:
        yield crowd
    finally:
        crowd.disperse()
