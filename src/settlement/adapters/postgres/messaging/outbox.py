from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from settlement.adapters.postgres.database import Lock, Transaction, array_of, as_json
from settlement.adapters.postgres.tables import outbox
from settlement.application.ports.clock import Clock
from settlement.application.ports.event_bus import Message
from settlement.application.ports.outbox import PublishFailure, UnpublishedEvent
from settlement.domain.events import Event

OUTBOX_SIGNAL = "outbox"
_DEAD = outbox.update().filter_by(status="DEAD_LETTER")


class PostgresOutbox:
    def __init__(self, tx: Transaction, clock: Clock, encode: Callable[[Event], bytes]) -> None:
        self._tx = tx
        self._clock = clock
        self._encode = encode

    def add(self, events: Sequence[Event]) -> int:
        self._tx.signal(OUTBOX_SIGNAL)
        # Encoded JSON has no line breaks, and splitting it costs far less than parsing it.
        return self._tx.execute(
            """
            insert into outbox (event_id, topic, aggregate_id, payload, created_at)
            select *, %(now)s from rows from (
                unnest(%(ids)s::uuid[]), json_array_elements_text(%(topics)s), json_array_elements_text(%(keys)s),
                string_to_table(%(payloads)s, E'\\n')
            ) events
            on conflict (event_id) do nothing
            """,
            ids=array_of([event.id for event in events]),
            topics=as_json([event.type for event in events]),
            keys=as_json([event.aggregate_id for event in events]),
            payloads=b"\n".join(map(self._encode, events)).decode(),
            now=self._clock.now(),
        )

    def take_back(self, event_ids: Collection[str]) -> None:
        # The status is tested outside the look-up, which must go by the event's id however short the queue seems.
        sql = """
            delete from outbox where ctid = any(array(
                select place from unnest(%(ids)s::uuid[]) wanted, lateral (
                    select ctid as place, status from outbox where event_id = wanted offset 0 for update skip locked
                ) found
                where status = 'PENDING'
            ))
        """
        self._tx.execute(sql, ids=array_of(event_ids))

    def take_turn(self) -> bool:
        return self._tx.try_lock(Lock.RELAY)

    def pending(self, limit: int, added_before: datetime | None = None) -> list[UnpublishedEvent]:
        rows = self._tx.head_of_queue(
            """
            select id, failures, topic, aggregate_id, payload, event_id::text from outbox
            where status = 'PENDING' and (retry_at is null or retry_at <= %(now)s)
                and (%(added_before)s::timestamptz is null or created_at < %(added_before)s)
            order by id limit %(limit)s
            """,
            now=self._clock.now(),
            added_before=added_before,
            limit=limit,
        )
        return [
            UnpublishedEvent(
                r.id, r.failures, Message(r.topic, r.aggregate_id, r.payload.encode()), r.event_id
            )
            for r in rows
        ]

    def mark_published(self, ids: Collection[int]) -> None:
        self._tx.execute(
            "update outbox set status = 'PUBLISHED', published_at = %(now)s where id = any(%(ids)s::bigint[])",
            ids=array_of(ids),
            now=self._clock.now(),
        )

    def mark_failed(self, failures: Sequence[PublishFailure]) -> None:
        self._tx.execute(
            """
            update outbox set failures = failures + 1, last_error = f.reason, retry_at = f.retry_at,
                status = case when f.retry_at is null then 'DEAD_LETTER' else status end
            from json_to_recordset(%(failures)s) as f(id bigint, reason text, retry_at timestamptz)
            where outbox.id = f.id
            """,
            failures=as_json([failure._asdict() for failure in failures]),
        )

    def revive(self, id: int) -> None:
        self._tx.signal(OUTBOX_SIGNAL)
        self._tx.execute(_DEAD.filter_by(id=id).values(status="PENDING", failures=0))

    def discard(self, id: int) -> None:
        self._tx.execute(_DEAD.filter_by(id=id).values(status="DISCARDED"))

    def under_way(self, event_ids: Collection[str], published_since: datetime) -> set[str]:
        sql = """
            select event_id::text from outbox
            where event_id = any(%(ids)s::uuid[]) and (status = 'PENDING' or published_at >= %(since)s)
        """
        return set(self._tx.column(sql, ids=array_of(event_ids), since=published_since))

    def prune(self, published_before: datetime, limit: int) -> int:
        return self._tx.execute(
            """
            delete from outbox where ctid = any(array(
                select ctid from outbox where status = 'PUBLISHED' and published_at < %(before)s
                order by published_at limit %(limit)s for update skip locked
            ))
            """,
            before=published_before,
            limit=limit,
        )
