"""Connections, and plain SQL on them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from enum import IntEnum
from functools import cached_property
from time import monotonic
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import orjson
import psycopg
import sqlalchemy
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.types.json import set_json_loads

from settlement.adapters.postgres.cipher import Cipher
from settlement.adapters.postgres.heartbeat import Heartbeat
from settlement.adapters.postgres.keyring import Keyring
from settlement.adapters.postgres.pool import pooled_engine
from settlement.adapters.postgres.records import fields_of, named_rows, record_of
from settlement.adapters.postgres.signals import Signals
from settlement.application.errors import OutOfSpace, Unavailable
from settlement.domain.errors import Invalid

STREAM_BATCH_SIZE = 5000
# Planning costs more than running a statement for a few rows, so one that repeats is prepared. But a plan
# made for an empty table must not outlive it: plans expire, and a large batch is planned afresh.
PREPARE_AFTER = 1
MAX_PREPARED = 300
MAX_PREPARED_PARAMETER = 20_000  # characters
PLAN_SECONDS = 5

Query = sqlalchemy.Executable | str
T = TypeVar("T")


class Lock(IntEnum):
    """First keys of our advisory locks. The migrations name PERIODS by its number."""

    MIGRATION = 7301
    RELAY = 7302
    SEALER = 7303
    PERIODS = 7304
    CONTRACTS = 7305
    JOB = 7306
    PROCESS = 7307


class _Outcome(NamedTuple):
    touched: int
    rows: Sequence[Any]


class Database:
    def __init__(
        self, url: str, frozen_after_seconds: int | None = None, restart: Callable[[], None] | None = None
    ) -> None:
        """With `frozen_after_seconds`, it disconnects any other process that is silent for that long.

        `restart` is called when the server takes no connection, and may raise `Unavailable`.
        """
        try:
            conninfo_to_dict(url)
        except psycopg.ProgrammingError:  # its text would show the password
            raise Invalid(
                "SETTLEMENT_DATABASE_URL", "must look like postgresql://USER:PASSWORD@HOST/NAME"
            ) from None
        self.url = url
        self._restart = restart
        self._heartbeat = Heartbeat(self._open, int(Lock.PROCESS), frozen_after_seconds)
        self.engine = pooled_engine(self.connect)
        self.signals = Signals(self._open)

    def connect(self) -> psycopg.Connection[Any]:
        """A connection outside the pool."""
        connection = self._open()
        self._heartbeat.start()
        return connection

    def transaction(self, keyring: Keyring | None = None) -> "Transaction":
        with unavailable_on_outage():
            return Transaction(self.engine.connect(), keyring, self.signals)

    def close(self) -> None:
        self.signals.close()
        self._heartbeat.stop()
        self.engine.dispose()

    def _open(self) -> psycopg.Connection[Any]:
        try:
            return self._open_once()
        except psycopg.OperationalError:
            if self._restart is None:
                raise
        self._restart()
        return self._open_once()

    def _open_once(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(
            self.url,
            prepare_threshold=None,
            connect_timeout=10,
            keepalives_idle=30,
            tcp_user_timeout=60_000,
            client_encoding="utf8",
            fallback_application_name="settlement",
        )
        connection.prepared_max = MAX_PREPARED
        set_json_loads(orjson.loads, connection)
        connection.execute(
            "set timezone = 'UTC'; set jit = off; set default_transaction_isolation = 'read committed';"
            "select set_config('synchronous_commit', 'on', false)"
            " where current_setting('synchronous_commit') = 'off'"
        )
        self._heartbeat.mark(connection)
        connection.commit()
        return connection


class Transaction:
    """A query is a Core statement, or SQL with psycopg's `%(name)s` parameters. Closing without a commit rolls back."""

    def __init__(
        self, connection: sqlalchemy.Connection, keyring: Keyring | None, signals: Signals | None = None
    ) -> None:
        self._connection = connection
        self._signals = signals
        self._keyring = keyring
        self._news: set[str] = set()
        self._prepares = True

    @cached_property
    def cipher(self) -> Cipher:
        return Cipher(self._keyring or Keyring(), self.row)

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read_one_moment(self) -> None:
        """Call it first. Every statement then sees the same moment, and none may write."""
        self._prepares = False  # a report's best plan depends on its parameters
        self.execute("set transaction isolation level repeatable read, read only")

    def signal(self, *names: str) -> None:
        """Once this is committed, wake whoever watches these."""
        self._news.update(names)

    def execute(self, sql: Query, **parameters: object) -> int:
        """Returns the number of rows that the statement touched."""
        return self._run(sql, parameters).touched

    def rows(self, sql: Query, **parameters: object) -> Sequence[Any]:
        """Rows unpack as tuples, and their columns are attributes too."""
        return self._run(sql, parameters).rows

    def records(self, kind: type[T], sql: Query, /, **parameters: object) -> list[T]:
        """Each row as a dataclass or named tuple, filled by name. See `record_of`."""
        return [record_of(kind, row._mapping) for row in self.rows(sql, **parameters)]

    def record(self, kind: type[T], sql: Query, /, **parameters: object) -> T | None:
        row = self.row(sql, **parameters)
        return None if row is None else record_of(kind, row._mapping)

    def head_of_queue(self, sql: str, **parameters: object) -> Sequence[Any]:
        """As `rows`, for an `order by … limit` that an index serves.

        Statistics lag behind a sudden backlog, and the planner would sort all of it for each batch.
        """
        # This cursor quotes the parameters itself, so the three statements share a round trip.
        with self._driver() as driver, psycopg.ClientCursor(driver, row_factory=named_rows) as cursor:
            cursor.execute(f"set local enable_sort = off; {sql}; set local enable_sort = on", parameters)
            cursor.nextset()
            return cursor.fetchall()

    def row(self, sql: Query, **parameters: object) -> Any:
        """The first row, or None."""
        return next(iter(self.rows(sql, **parameters)), None)

    def value(self, sql: Query, **parameters: object) -> Any:
        """The first row's first column, or None."""
        row = self.row(sql, **parameters)
        return None if row is None else row[0]

    def column(self, sql: Query, **parameters: object) -> Sequence[Any]:
        return [row[0] for row in self.rows(sql, **parameters)]

    def stream(self, sql: str, **parameters: object) -> Iterator[Any]:
        """Plain tuples from a cursor on the server, so that memory does not grow with the result."""
        self.execute("set local cursor_tuple_fraction = 1")
        with self._driver() as driver:
            # The cursor ends with the transaction, so a reader may stop early.
            name = f"stream_{uuid4().hex}"
            driver.execute(f"declare {name} no scroll cursor for {sql}", parameters)
        while True:
            with self._driver() as driver:
                batch = driver.execute(f"fetch {STREAM_BATCH_SIZE} from {name}", binary=True).fetchall()
            yield from batch
            if len(batch) < STREAM_BATCH_SIZE:
                self.execute(f"close {name}")
                return

    def stream_rows(
        self, names: Sequence[str], sql: str, /, **parameters: object
    ) -> Iterator[dict[str, Any]]:
        """As `stream`: these columns of the query, by name."""
        rows = self.stream(f"select {', '.join(names)} from ({sql}) source", **parameters)
        return (dict(zip(names, row, strict=True)) for row in rows)

    def stream_records(self, kind: type[T], sql: str, /, **parameters: object) -> Iterator[T]:
        """As `stream`, with each row filled by name, as in `records`."""
        rows = self.stream_rows(fields_of(kind), sql, **parameters)  # type: ignore[arg-type]
        return (record_of(kind, row) for row in rows)

    def copy(self, table: str, columns: dict[str, str], rows: Iterable[Sequence[object]]) -> None:
        """Binary COPY, the fastest way to add rows. `columns` maps names to Postgres types."""
        statement = f"copy {table} ({', '.join(columns)}) from stdin (format binary)"
        with self._driver() as driver, driver.cursor().copy(statement) as copy:
            copy.set_types(list(columns.values()))
            write = copy.write_row
            for row in rows:
                write(row)

    def try_lock(self, lock: Lock, name: str = "") -> bool:
        """Take an advisory lock until the transaction ends, unless somebody holds it."""
        sql = "select pg_try_advisory_xact_lock(%(lock)s::int, hashtext(%(name)s))"
        return bool(self.value(sql, lock=int(lock), name=name))

    def lock(self, lock: Lock, *, shared: bool = False) -> None:
        function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        self.execute(f"select {function}({int(lock)}, 0)")

    def commit(self) -> None:
        with unavailable_on_outage():
            self._connection.commit()
        if self._news and self._signals:
            self._signals.send(self._news)
            self._news.clear()

    def close(self) -> None:
        try:
            self._end_quietly()
            self._connection.close()
        except sqlalchemy.exc.DBAPIError:
            # It was lost, so the server has rolled back already.
            if not self._connection.closed:
                self._connection.invalidate()

    def _end_quietly(self) -> None:
        """The driver's own rollback would forget every prepared statement, even after a mere look."""
        if self._connection.in_transaction() and not self._connection.invalidated:
            driver: Any = self._connection.connection.driver_connection
            if driver.info.transaction_status is TransactionStatus.INTRANS:
                with suppress(psycopg.OperationalError):
                    driver.pgconn.exec_(b"rollback")

    def _run(self, sql: Query, parameters: dict[str, object]) -> _Outcome:
        with self._driver() as driver:
            self._choose_planning(driver, parameters)
            if isinstance(sql, str):  # SQLAlchemy would only pass it on, at twice the driver's own cost
                cursor = driver.cursor(row_factory=named_rows).execute(sql, parameters)
                return _Outcome(cursor.rowcount, () if cursor.rownumber is None else cursor.fetchall())
            result = self._connection.execute(sql, parameters)
            return _Outcome(result.rowcount, result.all() if result.returns_rows else ())

    def _choose_planning(self, driver: psycopg.Connection[Any], parameters: dict[str, object]) -> None:
        if not self._prepares:
            return
        plans, now = self._connection.info, monotonic()
        if now > plans.setdefault("planned_at", now) + PLAN_SECONDS:
            plans["planned_at"] = now
            driver.execute("discard plans")
        if not any(isinstance(p, Sized) and len(p) > MAX_PREPARED_PARAMETER for p in parameters.values()):
            driver.prepare_threshold = PREPARE_AFTER

    @contextmanager
    def _driver(self) -> Iterator[psycopg.Connection[Any]]:
        with unavailable_on_outage():
            if not self._connection.in_transaction():
                self._connection.begin()
            driver: Any = self._connection.connection.driver_connection
            driver.prepare_threshold = None
            yield driver


@contextmanager
def unavailable_on_outage() -> Iterator[None]:
    """Any other error of the database is raised as the driver's own, whose text quotes no parameters."""
    try:
        yield
    except (sqlalchemy.exc.SQLAlchemyError, psycopg.Error) as error:
        cause = getattr(error, "orig", error)
        if isinstance(cause, psycopg.errors.DiskFull):
            raise OutOfSpace(f"the database's disk is full: {cause}") from error
        if _passes(cause) or getattr(error, "connection_invalidated", False):
            raise Unavailable(f"the database is unavailable: {cause}") from error
        if isinstance(error, sqlalchemy.exc.DBAPIError):
            raise cause from None
        raise


def _passes(error: object) -> bool:
    """Whether the fault lies with the server's present state, and not with the statement."""
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):
        return False
    passing = psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction, sqlalchemy.exc.TimeoutError
    return isinstance(error, passing)


def as_json(value: object) -> str:
    """Many rows as one parameter, for `json_to_recordset`. Takes dataclasses, but no named tuples."""
    return orjson.dumps(value, default=str).decode()


def array_of(values: Collection[object]) -> str:
    """An array literal of numbers or UUIDs. Far quicker than having the driver adapt a list."""
    return "{" + ",".join(map(str, values)) + "}"
