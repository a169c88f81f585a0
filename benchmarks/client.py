"""An HTTP client that costs next to nothing, since it shares two cores with what it measures."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

import orjson
import uvloop

from benchmarks.processes import PATIENCE_SECONDS

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

RECONNECTIONS = 10

_CLOSED = ConnectionError, asyncio.IncompleteReadError
_LENGTH = re.compile(rb"content-length: (\d+)")
_RETRY_AFTER = re.compile(rb"retry-after: (\d+)")


class Answer(NamedTuple):
    status: int
    head: bytes
    body: bytes


def request(path: str, key: str, document: object, method: str = "POST", wait: int = 0) -> bytes:
    body = orjson.dumps(document)
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    head += f"Prefer: wait={wait}\r\n" if wait else ""
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


class Client:
    """Has as many connections as it has had requests under way."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def accept(self, request: bytes) -> None:
        await self.send(request, 202)

    async def send(self, request: bytes, *expected: int) -> Answer:
        """Obeys Retry-After, as a shop would. Raises unless the last status is an expected one."""
        answer, deadline = await self._exchange(request), time.monotonic() + PATIENCE_SECONDS
        while (
            answer.status == 503
            and (pause := _RETRY_AFTER.search(answer.head))
            and time.monotonic() < deadline
        ):
            await asyncio.sleep(int(pause[1]))
            answer = await self._exchange(request)
        if answer.status not in expected:
            raise RuntimeError(f"{request.splitlines()[0]!r} was answered {answer}")
        return answer

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()

    async def _exchange(self, request: bytes) -> Answer:
        """The server closes connections that are idle or too many, and every request may be repeated."""
        while self._idle:
            with suppress(*_CLOSED):
                return await self._exchange_on(*self._idle.pop(), request)
        for _ in range(RECONNECTIONS):
            with suppress(*_CLOSED):
                return await self._exchange_on(
                    *await asyncio.open_connection("127.0.0.1", self._port), request
                )
        raise ConnectionError(f"{RECONNECTIONS} connections in a row were refused or closed")

    async def _exchange_on(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: bytes
    ) -> Answer:
        try:
            if writer.is_closing():
                raise ConnectionResetError
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(_LENGTH.search(head)[1]))
        except BaseException:
            writer.close()
            raise
        self._idle.append((reader, writer))
        return Answer(int(head[9:12]), head, body)


def at_once(
    port: int,
    act: Callable[[Client, Item], Awaitable[Outcome]],
    items: Iterable[Item],
    callers: int,
    per_second: float | None = None,
) -> list[Outcome]:
    """Each caller takes the next item when it is done with its last, and not before that item is due."""
    remaining, start, outcomes = enumerate(items), time.monotonic(), []

    async def call(client: Client) -> None:
        for n, item in remaining:
            if per_second:
                await asyncio.sleep(start + n / per_second - time.monotonic())
            outcomes.append(await act(client, item))

    async def call_all() -> None:
        with closing(Client(port)) as client:
            await asyncio.gather(*(call(client) for _ in range(callers)))

    uvloop.run(call_all())
    return outcomes
