"""The second layer of idempotency: each consumer's record of the events it has handled."""

from collections.abc import Collection
from datetime import datetime
from typing import Protocol


class ProcessedEventStore(Protocol):
    def claim(self, consumer: str, event_ids: Collection[str]) -> set[str]:
        """Note the ids for this consumer, and return those that it had not seen.

        A rollback frees them. A rival claim on one of them waits to see which it will be.
        """

    def prune(self, processed_before: datetime, limit: int) -> int:
        """Forget up to `limit` claims, and count them. Natural keys still guard their effects."""
