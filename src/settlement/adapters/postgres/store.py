"""What every Postgres store stands on."""

from settlement.adapters.postgres.database import Lock, Transaction
from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock


class Batch:
    """A transaction's writes to the books, numbered on first use and sealed after the commit."""

    def __init__(self, tx: Transaction, clock: Clock) -> None:
        self._tx = tx
        self._clock = clock
        self._id: int | None = None
        self._entries = 0

    @property
    def id(self) -> int:
        if self._id is None:
            sql = "select open_batch(%(at)s) as id, (select name from business_timezone) as zone"
            [opened] = self._tx.rows(sql, at=self._clock.now())
            if (zone := opened.zone) not in (None, str(self._clock.zone)):
                # No fault of the work in hand, which a process in the right zone can still do.
                raise Unavailable(f"the books are now kept in {zone}: restart with that SETTLEMENT_TIMEZONE")
            self._id = int(opened.id)
        return self._id

    def number_entries(self, count: int) -> range:
        self._entries += count
        return range(self._entries - count, self._entries)


class PostgresStore:
    def __init__(self, tx: Transaction, clock: Clock, batch: Batch) -> None:
        self.tx = tx
        self.clock = clock
        self.batch = batch

    def wait_for_turn(self, name: str) -> None:
        """Take the lock of this name, until the transaction ends."""
        sql = "select pg_advisory_xact_lock(%(lock)s::int, hashtext(%(name)s))"
        self.tx.execute(sql, lock=int(Lock.JOB), name=name)
