"""A bus in one process."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from threading import Condition

from settlement.application.ports.event_bus import Message, Undelivered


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


class SilentDoorbell:
    def wait(self, timeout: float) -> None:
        """Returns at once."""

    def close(self) -> None:
        """There is nothing to free."""
