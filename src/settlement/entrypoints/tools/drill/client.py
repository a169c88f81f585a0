"""An impatient caller of the API, which tries again when in doubt and sometimes sends twice."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Sequence
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from random import Random
from threading import Lock
from typing import Any, TypeVar

from settlement.adapters.postgres.operations.drill_books import DrillBooks
from settlement.application.errors import Unavailable
from settlement.entrypoints.tools.drill.supervisor import SupervisedProcess

T = TypeVar("T")
# Work that yields the seconds to wait before it goes on, so that a few threads serve many orders.
Steps = Generator[float, None, T]

# Shorter than a pause, so that a paused process wakes with requests that were since sent elsewhere.
FIRST_TIMEOUT_SECONDS = 3
MAX_TIMEOUT_SECONDS = 30
MAX_WAIT_SECONDS = 2
KEEP_ALIVE_SECONDS = 3  # less than the server's
DUPLICATED = 0.08
LOOK_SECONDS = 1  # between looks at whether a payment is decided


class CallRefused(Exception):
    """The API gave a final answer that the plan does not allow for."""


class Client:
    def __init__(self, processes: Sequence[SupervisedProcess], key: str, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self._processes = processes
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._random = Random(seed)
        self._idle: dict[str, list[tuple[float, HTTPConnection]]] = defaultdict(list)
        self._lock = Lock()

    def call(self, method: str, path: str, body: object = None, also: Collection[int] = ()) -> Steps[Any]:
        """The answer's body. Raises `CallRefused` for a 4xx that is not in `also`."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        copies = 2 if method == "POST" and self._random.random() < DUPLICATED else 1
        self._count("duplicates", copies - 1)
        timeout, wait = FIRST_TIMEOUT_SECONDS, 0.25
        while True:
            for status, answer in self._exchange(method, f"/v1/{path}", content, copies, timeout):
                if status < 300 or status in also:
                    return json.loads(answer)
                if status < 500:
                    raise CallRefused(f"{method} {path} got {status}: {answer.decode(errors='replace')}")
            self._count("retries", 1)
            yield wait
            copies, timeout = 1, min(timeout * 2, MAX_TIMEOUT_SECONDS)
            wait = min(wait * 2, MAX_WAIT_SECONDS)

    def _exchange(
        self, method: str, path: str, content: bytes | None, copies: int, timeout: float
    ) -> list[tuple[int, bytes]]:
        """All copies are sent before any answer is read, so that they race. The worst answer is first."""
        urls = [url for process in self._processes if (url := process.url)]
        sent: list[tuple[str, HTTPConnection]] = []
        answers = []
        with suppress(OSError, HTTPException):
            for url in self._random.sample(urls * copies, copies) if urls else ():
                sent.append((url, connection := self._connection_to(url, timeout)))
                connection.request(method, path, content, self._headers)
            while sent:
                url, connection = sent[0]
                response = connection.getresponse()
                answers.append((response.status, response.read()))
                with self._lock:
                    self._idle[url].append((time.monotonic(), sent.pop(0)[1]))
        for _, connection in sent:
            connection.close()
        return sorted(answers, reverse=True)

    def _connection_to(self, url: str, timeout: float) -> HTTPConnection:
        with self._lock:
            if url not in self._idle:  # an API has been started again, so the old one's are useless
                self._close_idle()
            while self._idle[url]:
                since, connection = self._idle[url].pop()
                if connection.sock and time.monotonic() < since + KEEP_ALIVE_SECONDS:
                    connection.sock.settimeout(timeout)
                    return connection
                connection.close()
        return HTTPConnection(url.removeprefix("http://"), timeout=timeout)

    def close(self) -> None:
        with self._lock:
            self._close_idle()

    def _close_idle(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop()[1].close()

    def _count(self, what: str, count: int) -> None:
        with self._lock:
            self.counts[what] += count


class PaymentWatcher:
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
