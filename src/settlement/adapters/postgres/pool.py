"""A pool of connections that shrinks again after a rush, which SQLAlchemy's does not."""

import threading
from collections.abc import Callable
from time import monotonic
from typing import Any

import psycopg
import sqlalchemy

POOL_SIZE = 40
IDLE_SECONDS = 10

Connection = psycopg.Connection[Any]


def pooled_engine(connect: Callable[[], Connection]) -> sqlalchemy.Engine:
    """The connection that came back last goes out first, so those that are not needed stay idle."""
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=connect, pool_size=POOL_SIZE, pool_use_lifo=True
    )
    idle_since: dict[Connection, float] = {}
    changing = threading.RLock()  # the garbage collector may give a connection back at any moment

    def came_back(connection: Connection | None, *_: object) -> None:
        with changing:
            now = monotonic()
            for each, since in idle_since.copy().items():
                if since < now - IDLE_SECONDS and idle_since.pop(each, None) is not None:
                    each.close()
            if connection is not None:
                idle_since[connection] = now

    def goes_out(connection: Connection, *_: object) -> None:
        with changing:
            idle_since.pop(connection, None)
        if connection.closed:
            raise sqlalchemy.exc.DisconnectionError("it was idle")  # the pool opens another

    sqlalchemy.event.listen(engine, "checkin", came_back)
    sqlalchemy.event.listen(engine, "checkout", goes_out)
    return engine
