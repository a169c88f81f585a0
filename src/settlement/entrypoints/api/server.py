"""Serving HTTP until the process is told to stop."""

import asyncio
import logging
import socket
import sys
from threading import Event, Thread
from typing import cast

import uvicorn
from fastapi import FastAPI

from settlement.domain.errors import Invalid
from settlement.entrypoints.api.connections import IdleConnections

log = logging.getLogger(__name__)

GRACE_SECONDS = 30
BACKLOG = 4096


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except OSError as error:
        raise Invalid(
            "--port", "cannot listen on {host}:{port}: {reason}", host=host, port=port, reason=error.strerror
        ) from None


def serve_until(stop: Event, api: FastAPI, listener: socket.socket, timeout: int) -> None:
    """A caller may be silent for `timeout` seconds. Requests under way get some time to finish."""
    if sys.platform == "linux":  # drops a caller that stops reading its answer
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, timeout * 1000)
    idle = IdleConnections(api, timeout)
    config = uvicorn.Config(
        idle,
        http=cast(type[asyncio.Protocol], idle.protocol),
        backlog=BACKLOG,
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)

    def serve() -> None:
        try:
            server.run([listener])
        finally:
            stop.set()

    # Off the main thread, uvicorn leaves signals to us.
    thread = Thread(target=serve, name="http")
    thread.start()
    host, port = listener.getsockname()[:2]
    log.info("serving", extra={"url": f"http://{host}:{port}"})
    stop.wait()
    server.should_exit = True
    thread.join()
