"""The first layer of idempotency: events are stored with the change that they announce."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from settlement.application.ports.event_bus import Message
from settlement.domain.events import Event


class UnpublishedEvent(NamedTuple):
    id: int
    failures: int
    message: Message
    event_id: str


class PublishFailure(NamedTuple):
    id: int
    reason: str
    retry_at: datetime | None  # None makes it a dead letter


class OutboxStore(Protocol):
    def add(self, events: Sequence[Event]) -> int:
        """Store the events whose ids are new, in order, and count them. Joins the transaction."""

    def take_back(self, event_ids: Collection[str]) -> None:
        """Delete those that are still pending, since this transaction has done what they ask. Waits for no relay."""

    def take_turn(self) -> bool:
        """Become the only relay until this transaction ends. False, at once, if another is."""

    def pending(self, limit: int, added_before: datetime | None = None) -> list[UnpublishedEvent]:
        """The oldest events that are due, by status, so that a late commit is never skipped."""

    def mark_published(self, ids: Collection[int]) -> None: ...

    def mark_failed(self, failures: Sequence[PublishFailure]) -> None: ...

    def revive(self, id: int) -> None:
        """Make a dead letter pending again, with no failures."""

    def discard(self, id: int) -> None:
        """Give up on a dead letter."""

    def under_way(self, event_ids: Collection[str], published_since: datetime) -> set[str]:
        """Those that are still pending, or were published too lately to have been consumed."""

    def prune(self, published_before: datetime, limit: int) -> int:
        """Delete up to `limit` published events, and count them."""
