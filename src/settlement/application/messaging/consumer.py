"""Takes batches from the bus, and acknowledges each only after it has had its effect."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from settlement.application.ports.event_bus import EventBus, EventCodec, Message, Subscription
from settlement.application.ports.inbox import Parked
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.transactions import BATCH_SIZE, isolating_failures, transact
from settlement.domain.errors import Refusal
from settlement.domain.events import Event
from settlement.domain.secrecy import kept_failure

log = logging.getLogger(__name__)

U = TypeVar("U", bound=UnitOfWork)
Needed = TypeVar("Needed", contravariant=True)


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


# So many crashes in a row point to a broken release, which must not drain a topic into dead letters.
MAX_CRASHES_IN_A_ROW = 10


class Discarding(NamedTuple):
    actor: str
    reason: str
    reverse: bool = False  # whether what the event has already booked may be reversed


@dataclass(frozen=True)
class Consumer(Generic[Needed]):
    """Each function gets the unit of work of the consumer's own context, and does not commit."""

    name: str
    topics: tuple[str, ...]
    handle: Callable[[Needed, Sequence[Event]], None]
    # Puts the books right when a person gives up on one of its events.
    give_up: Callable[[Needed, Event, Discarding], None] | None = None
    # Members in each process. With two, one computes while the other waits for the database.
    members: int = 1
    # Handles an event whose look-alike ids a person has confirmed to be new.
    handle_as_new: Callable[[Needed, Event, str], None] | None = None

    def handle_once(self: "Consumer[U]", uow: U, events: Sequence[Event]) -> None:
        by_id = {event.id: event for event in reversed(events)}
        new_ids = uow.processed.claim(self.name, by_id.keys())
        # An id that comes twice with different data is for the natural key to judge.
        fresh = [e for e in events if e.id in new_ids and (e is by_id[e.id] or e.data != by_id[e.id].data)]
        if fresh:
            self.handle(uow, fresh)
        uow.monitor.absorbed("inbox", len(events) - len(fresh))


class HandlerBroken(Exception):
    """The consumer stays where it is, and tries the same messages again."""


class Inbox(Generic[U]):
    def __init__(self, consumer: Consumer[U], begin: Callable[[], U], codec: EventCodec) -> None:
        self.consumer = consumer
        self._begin = begin
        self._codec = codec
        self._crashed_in_a_row: set[Message] = set()

    def receive(self, messages: Sequence[Message]) -> None:
        """On return, each message has either had its effect or become a dead letter."""
        readable, unreadable = [], []
        for message in messages:
            try:
                readable.append((message, self._codec.decode(message)))
            except Refusal as error:
                unreadable.append(Parked(self.consumer.name, message, f"unreadable: {error}"))
        if unreadable:
            self._park(unreadable)
        if readable:
            isolating_failures(readable, self._handle, self._set_aside)

    def _handle(self, received: Sequence[tuple[Message, Event]]) -> None:
        def work(uow: U) -> None:
            self.consumer.handle_once(uow, [event for _, event in received])
            uow.monitor.consumed(self.consumer.name, len(received))

        transact(self._begin, work)
        self._crashed_in_a_row.clear()
        if log.isEnabledFor(logging.DEBUG):
            for _, event in received:
                log.debug("event handled", extra=self._context(event))

    def _set_aside(self, received: tuple[Message, Event], error: Exception) -> None:
        message, event = received
        reason = str(error)
        if not isinstance(error, Refusal):
            reason = f"{type(error).__name__}: {error}"
            log.error("handler crashed", exc_info=error, extra=self._context(event))
            if not self._may_give_up_on(message):
                raise HandlerBroken(f"{self.consumer.name} is paused after repeated crashes") from error
        self._park([Parked(self.consumer.name, message, reason)], event.id)

    def _may_give_up_on(self, message: Message) -> bool:
        """Only open letters count towards a pause, so a person ends one by dealing with them."""
        name, crashed = self.consumer.name, self._crashed_in_a_row
        if len(crashed) >= MAX_CRASHES_IN_A_ROW:
            with self._begin() as uow:
                if not uow.dead_letters.without_parked(name, [message]):
                    return True  # the batch has come again, and this one is a letter already
                letters = uow.dead_letters.open_for({each.key for each in crashed})
            still_open = {letter.parked.message.value for letter in letters if letter.parked.source == name}
            crashed -= {each for each in crashed if each.value not in still_open}
            if len(crashed) >= MAX_CRASHES_IN_A_ROW:
                return False
        crashed.add(message)
        return True

    def _park(self, letters: Sequence[Parked], event_id: str | None = None) -> None:
        letters = [each._replace(reason=kept_failure(each.reason, each.message.key)) for each in letters]
        transact(self._begin, lambda uow: uow.dead_letters.park(letters))
        for letter in letters:
            context = {"consumer": letter.source, "order_id": letter.message.key, "event_id": event_id}
            log.error("message kept as a dead letter", extra=context | {"reason": letter.reason})

    def _context(self, event: Event) -> dict[str, str]:
        return {"consumer": self.consumer.name, "order_id": event.aggregate_id, "event_id": event.id}


class ConsumerWorker(Subscriber):
    def __init__(self, inbox: Inbox[U], bus: EventBus) -> None:
        super().__init__(lambda: bus.subscribe(inbox.consumer.name), inbox.receive)
