from collections.abc import Collection
from datetime import datetime

from settlement.adapters.postgres.database import array_of
from settlement.adapters.postgres.store import Store


class PostgresProcessedEvents(Store):
    def claim(self, consumer: str, event_ids: Collection[str]) -> set[str]:
        # In one order, so that two members with the same events cannot deadlock.
        claimed = self.tx.value(
            """
            with claimed as (
                insert into processed_events (consumer, event_id, processed_at)
                select %(consumer)s, unnest(%(ids)s::uuid[]), %(now)s
                on conflict do nothing returning event_id
            )
            select coalesce(string_agg(event_id::text, ' '), '') from claimed
            """,
            consumer=consumer,
            ids=array_of(sorted(event_ids)),
            now=self.clock.now(),
        )
        return set(claimed.split())

    def prune(self, processed_before: datetime, limit: int) -> int:
        return self.tx.execute(
            """
            delete from processed_events where ctid = any(array(
                select ctid from processed_events where processed_at < %(before)s
                order by processed_at limit %(limit)s for update skip locked
            ))
            """,
            before=processed_before,
            limit=limit,
        )
