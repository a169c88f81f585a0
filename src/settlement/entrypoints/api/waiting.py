"""`Prefer: wait=N` (RFC 7240) holds an answer until there is an outcome, or N seconds have passed."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Self, TypeVar

from fastapi import Header

T = TypeVar("T")

MAX_WAIT_SECONDS = 30
POLL_SECONDS = 1  # in case a hint is lost

Prefer = Annotated[
    str | None,
    Header(description=f"`wait=N` waits up to N seconds for the outcome, at most {MAX_WAIT_SECONDS}."),
]


class Waiting:
    """Enter it before the work is asked for, so that no news is missed. It holds no thread or connection."""

    def __init__(
        self, prefer: str | None, watch: Callable[[Callable[[], object]], Callable[[], None]]
    ) -> None:
        asked = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]{1,9})', prefer or "", re.IGNORECASE)
        self.seconds = min(int(asked[1]), MAX_WAIT_SECONDS) if asked else 0
        self._watch = watch
        self._news = asyncio.Event()
        self._loop = asyncio.get_running_loop()

    def __enter__(self) -> Self:
        self._stop_watching = self._watch(self._hear) if self.seconds else lambda: None
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_watching()
        del self._stop_watching  # it refers to this, and the cycle would lie until the next sweep

    async def outcome(self, look: Callable[[], Awaitable[tuple[T, bool]]], *, may_be_there: bool) -> T:
        """`look` gives the present state, and whether it is final."""
        deadline = self._loop.time() + self.seconds
        if may_be_there:
            self._news.set()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(deadline, self._loop.time() + POLL_SECONDS)):
                    await self._news.wait()
            self._news.clear()
            state, final = await look()
            if final or self._loop.time() >= deadline:
                return state

    def _hear(self) -> None:
        with suppress(RuntimeError):  # the loop has closed meanwhile
            self._loop.call_soon_threadsafe(self._news.set)
