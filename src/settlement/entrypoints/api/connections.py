"""A deadline and a size for a request's headers, which uvicorn lacks, and a cap on connections that await them."""

import asyncio
import resource
from contextvars import ContextVar
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_IDLE_CONNECTIONS = 4096  # a rush of callers connects faster than their requests are read
MAX_HEADER_BYTES = 64 * 2**10
_HEADERS_TOO_LARGE = b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"

# A request's task is made while its connection takes data, and so inherits this.
_connection: ContextVar["_Connection"] = ContextVar("connection")


class IdleConnections:
    """Those with no request in progress. Past the cap the oldest is dropped, so a new caller always gets in.

    It wraps the application, to see requests begin and end, and its `protocol` extends uvicorn's.
    """

    def __init__(self, app: ASGIApp, timeout: float) -> None:
        self._app = app
        self._timeout = timeout
        self._deadlines: dict[_Connection, asyncio.TimerHandle] = {}
        open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._cap = open_files // 3 if 0 < open_files // 3 < MAX_IDLE_CONNECTIONS else MAX_IDLE_CONNECTIONS

    def protocol(self, **arguments: Any) -> asyncio.Protocol:
        return _Connection(self, **arguments)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        connection = _connection.get()
        connection.requests += 1
        self.discard(connection)
        try:
            return await self._app(scope, receive, send)
        finally:
            connection.requests -= 1
            if not connection.requests and not connection.transport.is_closing():
                self.add(connection)

    def add(self, connection: "_Connection") -> None:
        if len(self._deadlines) >= self._cap:
            self._drop(next(iter(self._deadlines)))
        self._deadlines[connection] = asyncio.get_running_loop().call_later(
            self._timeout, self._drop, connection
        )

    def discard(self, connection: "_Connection") -> None:
        if deadline := self._deadlines.pop(connection, None):
            deadline.cancel()

    def _drop(self, connection: "_Connection") -> None:
        self.discard(connection)
        connection.transport.close()


class _Connection(HttpToolsProtocol):
    """uvicorn's protocol, whose parser would hold a header or a trailer of any size."""

    def __init__(self, idle: IdleConnections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._idle = idle
        self._bytes_held = 0
        self.requests = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._idle.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        token = _connection.set(self)
        try:
            for start in range(0, len(data), MAX_HEADER_BYTES):
                piece = data[start : start + MAX_HEADER_BYTES]
                self._bytes_held += len(piece)
                super().data_received(piece)
                if self._bytes_held >= MAX_HEADER_BYTES and not self.transport.is_closing():
                    self.transport.write(_HEADERS_TOO_LARGE)
                    self.transport.close()
                if self.transport.is_closing():
                    return
        finally:
            _connection.reset(token)

    def on_headers_complete(self) -> None:
        self._bytes_held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._bytes_held = 0
        super().on_body(body)
