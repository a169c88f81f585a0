"""The outbox, the inbox and a bus, in memory."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from threading import Condition
from typing import NamedTuple

from settlement.adapters.memory.database import MemoryStore, MemoryTransaction
from settlement.application.ports.clock import Clock
from settlement.application.ports.event_bus import Message, Undelivered
from settlement.application.ports.inbox import RELAY, DeadLetter, Parked, Status
from settlement.application.ports.outbox import PublishFailure, UnpublishedEvent
from settlement.domain.events import Event


class _Row(NamedTuple):
    event_id: str
    message: Message
    created_at: datetime
    failures: int = 0
    retry_at: datetime | None = None
    published_at: datetime | None = None


class MemoryOutbox(MemoryStore):
    """A row's status is the table that holds it."""

    def __init__(self, tx: MemoryTransaction, clock: Clock, encode: Callable[[Event], bytes]) -> None:
        super().__init__(tx, clock)
        self._encode = encode

    def add(self, events: Sequence[Event]) -> int:
        added = 0
        for event in events:
            if event.id not in self.tables["outbox_ids"]:
                id = self.tx.database.next_id("outbox")
                message = Message(event.type, event.aggregate_id, self._encode(event))
                self.tx.put("outbox_ids", event.id, id)
                self.tx.put("outbox_pending", id, _Row(event.id, message, self.clock.now()))
                added += 1
        return added

    def take_back(self, event_ids: Collection[str]) -> None:
        for event_id in event_ids:
            if (id := self.tables["outbox_ids"].get(event_id)) in self.tables["outbox_pending"]:
                self.tx.delete("outbox_pending", id)
                self.tx.delete("outbox_ids", event_id)

    def take_turn(self) -> bool:
        return self.tx.try_lock("relay")

    def pending(self, limit: int, added_before: datetime | None = None) -> list[UnpublishedEvent]:
        now = self.clock.now()
        return [
            UnpublishedEvent(id, row.failures, row.message, row.event_id)
            for id, row in sorted(self.tables["outbox_pending"].items())
            if (row.retry_at or now) <= now and (added_before is None or row.created_at < added_before)
        ][:limit]

    def mark_published(self, ids: Collection[int]) -> None:
        for id in ids:
            self._move(id, "outbox_pending", "outbox_published", published_at=self.clock.now())

    def mark_failed(self, failures: Sequence[PublishFailure]) -> None:
        for id, _, retry_at in failures:
            count = self.tables["outbox_pending"][id].failures + 1
            to = "outbox_pending" if retry_at else "outbox_dead"
            self._move(id, "outbox_pending", to, failures=count, retry_at=retry_at)

    def revive(self, id: int) -> None:
        self._move(id, "outbox_dead", "outbox_pending", failures=0)

    def discard(self, id: int) -> None:
        self._move(id, "outbox_dead", "outbox_discarded")

    def under_way(self, event_ids: Collection[str], published_since: datetime) -> set[str]:
        ids, published = self.tables["outbox_ids"], self.tables["outbox_published"]
        return {
            event_id
            for event_id in event_ids
            if (id := ids.get(event_id)) in self.tables["outbox_pending"]
            or (id in published and published[id].published_at >= published_since)
        }

    def prune(self, published_before: datetime, limit: int) -> int:
        published = self.tables["outbox_published"]
        old = [id for id, row in published.items() if row.published_at < published_before][:limit]
        for id in old:
            self.tx.delete("outbox_ids", published[id].event_id)
            self.tx.delete("outbox_published", id)
        return len(old)

    def _move(self, id: int, source: str, target: str, **changes: object) -> None:
        if row := self.tables[source].get(id):
            self.tx.delete(source, id)
            self.tx.put(target, id, row._replace(**changes))


class MemoryProcessedEvents(MemoryStore):
    def claim(self, consumer: str, event_ids: Collection[str]) -> set[str]:
        new = [id for id in event_ids if (consumer, id) not in self.tables["processed"]]
        for id in new:
            self.tx.put("processed", (consumer, id), self.clock.now())
        return set(new)

    def prune(self, processed_before: datetime, limit: int) -> int:
        old = [key for key, at in self.tables["processed"].items() if at < processed_before][:limit]
        for key in old:
            self.tx.delete("processed", key)
        return len(old)


class MemoryDeadLetters(MemoryStore):
    def park(self, letters: Sequence[Parked]) -> None:
        for parked in letters:
            earlier = self._find(parked.source, parked.message)
            if earlier is None:
                id = self.tx.database.next_id("dead_letters")
                self.tx.put("dead_letters", id, DeadLetter(id, parked, "open", self.clock.now()))
            elif earlier.status != "discarded":
                self.tx.put("dead_letters", earlier.id, earlier._replace(parked=parked, status="open"))

    def get(self, id: int) -> DeadLetter | None:
        return self._letters.get(id)

    lock = get

    def close(self, id: int, status: Status) -> None:
        self.tx.put("dead_letters", id, self._letters[id]._replace(status=status))

    def open_letters(self, after: int, limit: int) -> list[DeadLetter]:
        return [d for d in self._letters.values() if d.status == "open" and d.id > after][:limit]

    def open_for(self, keys: Collection[str]) -> list[DeadLetter]:
        return [d for d in self._letters.values() if d.status == "open" and d.parked.message.key in keys]

    def without_parked(self, source: str, messages: Sequence[Message]) -> list[Message]:
        def is_parked(message: Message) -> bool:
            letters = self._find(source, message), self._find(RELAY, message)
            return any(letter and letter.status != "retried" for letter in letters)

        return [message for message in messages if not is_parked(message)]

    @property
    def _letters(self) -> dict[int, DeadLetter]:
        return self.tables["dead_letters"]

    def _find(self, source: str, message: Message) -> DeadLetter | None:
        for letter in self._letters.values():
            kept = letter.parked.message
            if (letter.parked.source, kept.topic, kept.value) == (source, message.topic, message.value):
                return letter
        return None


class MemoryEventBus:
    def __init__(self, consumers: Mapping[str, Collection[str]]) -> None:
        self._consumers = consumers
        self.log: list[Message] = []
        self.queues: dict[str, deque[Message]] = {name: deque() for name in consumers}
        self.unacknowledged = dict.fromkeys(consumers, 0)
        self.lock = Condition()

    def prepare(self) -> None:
        """There is nothing to create."""

    def publish(self, messages: Sequence[Message]) -> dict[int, Undelivered]:
        with self.lock:
            self.log += messages
            for name, topics in self._consumers.items():
                self.queues[name].extend(message for message in messages if message.topic in topics)
            self.lock.notify_all()
        return {}

    def subscribe(self, consumer: str) -> "MemorySubscription":
        return MemorySubscription(self, consumer)

    def lag(self) -> dict[str, int]:
        return {name: len(queue) + self.unacknowledged[name] for name, queue in self.queues.items()}

    def close(self) -> None:
        """There is nothing to free."""


class MemorySubscription:
    def __init__(self, bus: MemoryEventBus, consumer: str) -> None:
        self._bus = bus
        self._consumer = consumer
        self._held: list[Message] = []

    def poll(self, limit: int, timeout: float) -> list[Message]:
        with self._bus.lock:
            queue = self._bus.queues[self._consumer]
            self._bus.lock.wait_for(lambda: queue, timeout)
            self._held = [queue.popleft() for _ in range(min(limit, len(queue)))]
            self._bus.unacknowledged[self._consumer] += len(self._held)
        return list(self._held)

    def acknowledge(self) -> None:
        with self._bus.lock:
            self._bus.unacknowledged[self._consumer] -= len(self._held)
            self._held = []

    def close(self) -> None:
        with self._bus.lock:
            self._bus.queues[self._consumer].extendleft(reversed(self._held))
            self._bus.lock.notify_all()
        self.acknowledge()


class NoWakeup:
    def wait(self, timeout: float) -> bool:
        return True

    def interrupt(self) -> None:
        """No wait takes any time."""

    def close(self) -> None:
        """There is nothing to free."""
