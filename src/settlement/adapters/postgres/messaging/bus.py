"""A bus made of one table, for set-ups without Kafka."""

import logging
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter

from sqlalchemy import func, select

from settlement.adapters.postgres.database import Database, Transaction
from settlement.adapters.postgres.messaging.wakeup import PostgresWakeup
from settlement.adapters.postgres.tables import deliveries, outbox
from settlement.application.errors import Unavailable
from settlement.application.ports.event_bus import Message, Undelivered

log = logging.getLogger(__name__)

HISTORY_BATCH_SIZE = 1000
_COLUMNS = {"consumer": "text"} | {
    name: {str: "text", bytes: "bytea"}[kind] for name, kind in Message.__annotations__.items()
}


def _signal_of(consumer: str) -> str:
    return f"deliveries/{consumer}"


class PostgresEventBus:
    def __init__(self, database: Database, consumers: Mapping[str, Collection[str]]) -> None:
        self._database = database
        self._consumers = consumers

    def prepare(self) -> None:
        """The migrations have made the table."""

    def publish(self, messages: Sequence[Message]) -> dict[int, Undelivered]:
        readers = {
            topic: [name for name, topics in self._consumers.items() if topic in topics]
            for topic in {message.topic for message in messages}
        }
        try:
            with self._database.transaction() as tx:
                tx.copy("deliveries", _COLUMNS, ((name, *m) for m in messages for name in readers[m.topic]))
                tx.signal(*(_signal_of(name) for names in readers.values() for name in names))
                tx.commit()
        except Unavailable as outage:
            return dict.fromkeys(range(len(messages)), Undelivered(str(outage), own_fault=False))
        return {}

    def subscribe(self, consumer: str) -> "PostgresSubscription":
        return PostgresSubscription(self._database, consumer)

    def lag(self) -> dict[str, int]:
        with self._database.transaction() as tx:
            rows = tx.rows(select(deliveries.c.consumer, func.count().label("lag")).group_by("consumer"))
        counts = {row.consumer: row.lag for row in rows}
        return {name: counts.get(name, 0) for name in self._consumers}

    def close(self) -> None:
        """The database belongs to the caller."""


class PostgresSubscription:
    """A poll deletes its deliveries in a transaction that only the acknowledgement commits."""

    def __init__(self, database: Database, consumer: str) -> None:
        self._database = database
        self._consumer = consumer
        self._wakeup = PostgresWakeup(database, _signal_of(consumer))
        self._drained = False
        self._claim: Transaction | None = None

    def poll(self, limit: int, timeout: float) -> list[Message]:
        deadline = time.monotonic() + timeout
        while not (timeout and self._drained) or self._wakeup.wait(deadline - time.monotonic()):
            self._drained = False
            messages = self._take(limit)
            self._drained = len(messages) < limit
            if messages:
                return messages
            self._release()
            if not timeout:
                break
        return []

    def acknowledge(self) -> None:
        try:
            if self._claim:
                self._claim.commit()
        except Unavailable as outage:
            self._drained = False
            log.warning("acknowledgement lost; the batch will come again", extra={"reason": str(outage)})
        finally:
            self._release()

    def close(self) -> None:
        self._release()
        self._wakeup.close()

    def _take(self, limit: int) -> list[Message]:
        self._release()
        self._claim = self._database.transaction()
        rows = self._claim.head_of_queue(
            """
            delete from deliveries where ctid = any(array(
                select ctid from deliveries where consumer = %(consumer)s
                order by id limit %(limit)s for update skip locked
            ))
            returning id, topic, key, value
            """,
            consumer=self._consumer,
            limit=limit,
        )
        return [Message(row.topic, row.key, row.value) for row in sorted(rows, key=attrgetter("id"))]

    def _release(self) -> None:
        claim, self._claim = self._claim, None
        if claim:
            claim.close()


class OutboxHistory:
    """Without Kafka, a topic's past is what the outbox still holds, and an offset is a row's id."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(
        self, topic: str, *, since: datetime | None = None, offset: int = 0, partition: int | None = None
    ) -> Iterator[list[Message]]:
        with self._database.transaction() as tx:
            end = tx.value(select(func.max(outbox.c.id))) or 0
        published = outbox.c.published_at >= since if since else outbox.c.published_at.is_not(None)
        query = outbox.select().where(outbox.c.topic == topic, published).order_by(outbox.c.id)
        while not partition:
            with self._database.transaction() as tx:
                rows = tx.rows(query.where(outbox.c.id.between(offset, end)).limit(HISTORY_BATCH_SIZE))
            if not rows:
                return
            yield [Message(topic, row.aggregate_id, row.payload.encode()) for row in rows]
            offset = rows[-1].id + 1
