"""What the outside sees of our work. Neither port ever raises."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

Layer = Literal["outbox", "inbox", "natural_key"]


class Monitor(Protocol):
    def published(self, count: int, seconds: float) -> None:
        """The bus acknowledged a batch of the outbox's events."""

    def consumed(self, consumer: str, count: int) -> None: ...

    def absorbed(self, layer: Layer, count: int) -> None:
        """A layer of idempotency stopped duplicates. A count of zero is ignored."""


class Gauge(NamedTuple):
    name: str
    help: str
    read: Callable[[], float | dict[str, float] | None]  # a dictionary holds a value for each label
    label: str = ""


class Alarms(Protocol):
    def sound(self, name: str, text: str) -> None:
        """Tell a person. May block for some seconds, so call it outside any transaction."""
