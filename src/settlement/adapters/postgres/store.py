"""What every Postgres store stands on."""

from settlement.adapters.postgres.database import Transaction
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
            self._id = int(self._tx.value("select open_batch(%(at)s)", at=self._clock.now()))
        return self._id

    def number_entries(self, count: int) -> range:
        self._entries += count
        return range(self._entries - count, self._entries)


class Store:
    def __init__(self, tx: Transaction, clock: Clock, batch: Batch) -> None:
        self.tx = tx
        self.clock = clock
        self.batch = batch
