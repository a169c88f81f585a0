"""Reading a topic again. What was handled before changes nothing."""

from collections.abc import Iterable, Iterator, Sequence

from settlement.application.messaging.consumer import Inbox
from settlement.application.ports.event_bus import Message
from settlement.application.ports.unit_of_work import Begin


def replay(begin: Begin, inboxes: Sequence[Inbox], history: Iterable[list[Message]]) -> Iterator[int]:
    """Yield the size of each batch once every inbox has had it."""
    for messages in history:
        for inbox in inboxes:
            # Dead letters are for a person to decide; a replay must not slip one through.
            with begin() as uow:
                unparked = uow.dead_letters.without_parked(inbox.consumer.name, messages)
            inbox.receive(unparked)
        yield len(messages)
