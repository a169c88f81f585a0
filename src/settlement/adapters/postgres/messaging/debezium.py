"""The database's side of Debezium: confirmations, and the state of its replication slot."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from uuid import UUID

import orjson

from settlement.adapters.postgres.database import Database, as_json
from settlement.adapters.postgres.gauges import sql_gauge
from settlement.application.ports.clock import Clock
from settlement.application.ports.event_bus import Message
from settlement.application.ports.monitor import Gauge

OUR_SLOTS = "pg_replication_slots where database = current_database()"


class PostgresConfirmations:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def confirm(self, messages: Sequence[Message]) -> None:
        seen = []
        for message in messages:
            # Whatever else is on a topic is for its consumers to set aside.
            with suppress(ValueError, LookupError, TypeError):
                id = UUID(str(orjson.loads(message.value)["eventId"]))
                seen.append({"id": id, "topic": message.topic, "digest": sha256(message.value).hexdigest()})
        with self._database.transaction() as tx:
            # By each id in turn: the planner must not scan a backlog that it believes to be empty.
            tx.execute(
                """
                update outbox set status = 'PUBLISHED', published_at = %(now)s
                where id = any(array(
                    select o.id from json_to_recordset(%(seen)s) as s(id uuid, topic text, digest text),
                        lateral (select * from outbox where event_id = s.id offset 0) o
                    where o.status = 'PENDING' and o.topic = s.topic
                        and sha256(convert_to(o.payload, 'UTF8')) = decode(s.digest, 'hex')
                ))
                """,
                seen=as_json(seen),
                now=self._clock.now(),
            )
            tx.commit()

    def any_missed(self, added_before: datetime) -> bool:
        with self._database.transaction() as tx:
            oldest = tx.value(
                "select created_at from outbox where status = 'PENDING' and last_error is null order by id limit 1"
            )
        return oldest is not None and oldest < added_before


def debezium_gauges(database: Database, expected: bool) -> list[Gauge]:
    """Shown in either mode: a slot that was left behind fills the disk just the same."""
    columns = [
        (
            "debezium_connector_lag_bytes",
            "WAL that the connector has not acknowledged.",
            "pg_current_wal_lsn() - confirmed_flush_lsn",
        ),
        (
            "debezium_retained_wal_bytes",
            "WAL that the replication slot keeps on disk.",
            "pg_current_wal_lsn() - restart_lsn",
        ),
        ("debezium_connector_active", "1 while a connector reads the slot.", "active::int"),
    ]
    return [Gauge("debezium_expected", "1 when Debezium is to publish the outbox.", lambda: expected)] + [
        sql_gauge(
            database,
            name,
            help,
            f"select slot_name::text as label, {value} as value from {OUR_SLOTS}",
            "slot",
        )
        for name, help, value in columns
    ]
