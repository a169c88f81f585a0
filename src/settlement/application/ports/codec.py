"""Events as bytes."""

from typing import Protocol

from settlement.application.ports.event_bus import Message
from settlement.domain.events import Event


class EventCodec(Protocol):
    def encode(self, event: Event) -> bytes: ...

    def decode(self, message: Message) -> Event:
        """Raises a `Refusal` that says why the message cannot be read."""
