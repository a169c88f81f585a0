"""An impatient caller of the API, which tries again when in doubt and sometimes sends twice."""

import json
from collections import Counter
from collections.abc import Collection, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from random import Random
from threading import Lock
from typing import Any, TypeVar

from settlement.entrypoints.drill.fleet import Member

T = TypeVar("T")
# Work that yields the seconds to wait before it goes on, so that a few threads serve many orders.
Steps = Generator[float, None, T]

# Shorter than a pause, so that a paused process wakes with requests that were since sent elsewhere.
FIRST_TIMEOUT_SECONDS = 3
MAX_TIMEOUT_SECONDS = 30
MAX_WAIT_SECONDS = 2
DUPLICATED = 0.08


class Refused(Exception):
    """The API gave a final answer that the plan does not allow for."""


class Client:
    def __init__(self, members: Sequence[Member], key: str, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self._members = members
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._random = Random(seed)
        self._lock = Lock()

    def call(self, method: str, path: str, body: object = None, also: Collection[int] = ()) -> Steps[Any]:
        """The answer's body. Raises `Refused` for a 4xx that is not in `also`."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        copies = 2 if method == "POST" and self._random.random() < DUPLICATED else 1
        self._count("duplicates", copies - 1)
        timeout, wait = FIRST_TIMEOUT_SECONDS, 0.25
        while True:
            for status, answer in self._exchange(method, f"/v1/{path}", content, copies, timeout):
                if status < 300 or status in also:
                    return json.loads(answer)
                if status < 500:
                    raise Refused(f"{method} {path} got {status}: {answer.decode(errors='replace')}")
            self._count("retries", 1)
            yield wait
            copies, timeout = 1, min(timeout * 2, MAX_TIMEOUT_SECONDS)
            wait = min(wait * 2, MAX_WAIT_SECONDS)

    def _exchange(
        self, method: str, path: str, content: bytes | None, copies: int, timeout: float
    ) -> list[tuple[int, bytes]]:
        """All copies are sent before any answer is read, so that they race. The worst answer is first."""
        urls = [url for member in self._members if (url := member.url)]
        answers = []
        with ExitStack() as stack, suppress(OSError, HTTPException):
            sent = []
            for url in self._random.sample(urls * copies, copies) if urls else ():
                connection = HTTPConnection(url.removeprefix("http://"), timeout=timeout)
                stack.enter_context(closing(connection)).request(method, path, content, self._headers)
                sent.append(connection)
            for connection in sent:
                response = connection.getresponse()
                answers.append((response.status, response.read()))
        return sorted(answers, reverse=True)

    def _count(self, what: str, count: int) -> None:
        with self._lock:
            self.counts[what] += count
