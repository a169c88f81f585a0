"""Serving HTTP until the process is told to stop."""

import logging
import socket
from threading import Event, Thread

import uvicorn
from fastapi import FastAPI

from settlement.domain.errors import Invalid

log = logging.getLogger(__name__)

GRACE_SECONDS = 30


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Invalid("--port", f"cannot listen on {host}:{port}: {error.strerror}") from None


def serve_until(stop: Event, api: FastAPI, listener: socket.socket) -> None:
    """Requests under way get some time to finish."""
    config = uvicorn.Config(api, log_config=None, access_log=False, timeout_graceful_shutdown=GRACE_SECONDS)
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
