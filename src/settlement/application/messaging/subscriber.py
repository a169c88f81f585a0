"""Takes batches from the bus, and acknowledges each only after it has had its effect."""

from collections.abc import Callable, Sequence

from settlement.application.ports.event_bus import Message, Subscription
from settlement.application.transactions import BATCH_SIZE


class Subscriber:
    def __init__(
        self, subscribe: Callable[[], Subscription], receive: Callable[[Sequence[Message]], None]
    ) -> None:
        self._subscribe = subscribe
        self._receive = receive
        self._subscription: Subscription | None = None

    def step(self, patience: float) -> int:
        try:
            if self._subscription is None:
                self._subscription = self._subscribe()
            messages = self._subscription.poll(BATCH_SIZE, patience)
            if messages:
                self._receive(messages)
                self._subscription.acknowledge()  # only now that the database has committed
        except BaseException:
            self.close()  # hands the batch back, so that no later acknowledgement passes over it
            raise
        return len(messages)

    def close(self) -> None:
        subscription, self._subscription = self._subscription, None
        if subscription is not None:
            subscription.close()
