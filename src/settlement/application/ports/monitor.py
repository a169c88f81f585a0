"""What the outside sees of our work. Neither port ever raises."""

from typing import Literal, Protocol

Layer = Literal["outbox", "inbox", "natural_key"]


class Monitor(Protocol):
    def published(self, count: int, seconds: float) -> None:
        """The bus acknowledged a batch of the outbox's events."""

    def consumed(self, consumer: str, count: int) -> None: ...

    def absorbed(self, layer: Layer, count: int) -> None:
        """A layer of idempotency stopped duplicates. A count of zero is ignored."""


class Alarms(Protocol):
    def sound(self, name: str, text: str) -> None:
        """Tell a person. May block for some seconds, so call it outside any transaction."""
