"""Messages that could not be published or handled, kept whole for a person."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from settlement.application.ports.event_bus import Message

RELAY = "relay"
Status = Literal["open", "retried", "discarded"]


class Parked(NamedTuple):
    source: str  # a consumer's name, or RELAY
    message: Message
    reason: str
    outbox_id: int | None = None


class DeadLetter(NamedTuple):
    id: int
    parked: Parked
    status: Status
    parked_at: datetime


class DeadLetterStore(Protocol):
    def park(self, letters: Sequence[Parked]) -> None:
        """The same bytes from the same source are kept once, and a discarded letter stays so."""

    def lock(self, id: int) -> DeadLetter | None: ...

    def close(self, id: int, status: Status) -> None: ...

    def open_letters(self, after: int, limit: int) -> list[DeadLetter]: ...

    def open_for(self, keys: Collection[str]) -> list[DeadLetter]:
        """The open letters whose messages have one of these keys."""

    def without_parked(self, source: str, messages: Sequence[Message]) -> list[Message]:
        """Leave out the messages that are open or discarded letters of this source or the relay."""
