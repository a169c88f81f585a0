"""Webhook endpoints, their deliveries, and the gauges of both."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, and_, bindparam, or_, select

from settlement.adapters.postgres.database import Database, as_json
from settlement.adapters.postgres.gauges import sql_gauge
from settlement.adapters.postgres.records import columns_of, values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import seals
from settlement.adapters.postgres.tables import webhook_deliveries as deliveries
from settlement.adapters.postgres.tables import webhook_endpoints as endpoints
from settlement.application.feed.ports import NewDelivery
from settlement.application.ports.monitor import Gauge
from settlement.domain.feed.events import FeedPosition
from settlement.domain.feed.webhooks import DeliveryStatus, WebhookDelivery, WebhookEndpoint

_ENDPOINT, _DELIVERY = endpoints.c, deliveries.c
_SHOWN = columns_of(WebhookEndpoint, endpoints)


def _is_free(now: datetime | ColumnElement[datetime]) -> ColumnElement[bool]:
    over = (or_(until.is_(None), until <= now) for until in (_ENDPOINT.leased_until, _ENDPOINT.paused_until))
    return and_(_ENDPOINT.disabled_at.is_(None), *over)


_NOW = bindparam("now", type_=_DELIVERY.next_attempt_at.type)
_UNREAD = select(seals).where(seals.c.number == _ENDPOINT.seal).exists()
_DUE = (
    select(deliveries)
    .where(_DELIVERY.endpoint_id == _ENDPOINT.id, _DELIVERY.next_attempt_at <= _NOW)
    .exists()
)
# Built once, since it runs each second.
_WITH_WORK = select(_ENDPOINT.id).where(_is_free(_NOW), _UNREAD | _DUE)


class PostgresEndpoints(PostgresStore):
    def add(self, url: str, types: Sequence[str], start: FeedPosition, secret: str) -> WebhookEndpoint:
        added = endpoints.insert().values(
            url=url,
            types=list(types),
            secret=self.tx.cipher.encrypt(secret),
            created_at=self.clock.now(),
            **start._asdict(),
        )
        return self.tx.records(WebhookEndpoint, added.returning(*_SHOWN))[0]

    def all(self, lock: bool = False) -> list[WebhookEndpoint]:
        if lock:
            self.wait_for_turn("webhook_endpoints")
        return self.tx.records(WebhookEndpoint, select(*_SHOWN).order_by(_ENDPOINT.id))

    def lock(self, id: int) -> WebhookEndpoint | None:
        return self.tx.record(WebhookEndpoint, select(*_SHOWN).filter_by(id=id).with_for_update())

    def put(self, endpoint: WebhookEndpoint) -> None:
        values = values_of(endpoint)
        self.tx.execute(endpoints.update().filter_by(id=values.pop("id")).values(values))

    def remove(self, id: int) -> None:
        self.tx.execute(endpoints.delete().filter_by(id=id))

    def secrets(self, id: int) -> list[str]:
        row = self.tx.row(endpoints.select().filter_by(id=id))
        overlapping = row.old_secret_until and row.old_secret_until > self.clock.now()
        return [self.tx.cipher.decrypt(each) for each in (row.secret, *[row.old_secret] * bool(overlapping))]

    def rotate(self, id: int, secret: str, old_until: datetime) -> None:
        rotated = endpoints.update().filter_by(id=id).values(secret=self.tx.cipher.encrypt(secret))
        self.tx.execute(rotated.values(old_secret=_ENDPOINT.secret, old_secret_until=old_until))

    def with_work(self) -> list[int]:
        return list(self.tx.column(_WITH_WORK, now=self.clock.now()))

    def lease(self, id: int, until: datetime) -> WebhookEndpoint | None:
        leased = (
            endpoints.update().filter_by(id=id).where(_is_free(self.clock.now())).values(leased_until=until)
        )
        return self.tx.record(WebhookEndpoint, leased.returning(*_SHOWN))

    def release(self, id: int, until: datetime) -> WebhookEndpoint | None:
        released = endpoints.update().filter_by(id=id, leased_until=until).values(leased_until=None)
        return self.tx.record(WebhookEndpoint, released.returning(*_SHOWN))


class PostgresWebhookDeliveries(PostgresStore):
    def add(self, endpoint_id: int, new: Sequence[NewDelivery]) -> list[WebhookDelivery]:
        if not new:
            return []
        return self.tx.records(
            WebhookDelivery,
            """
            insert into webhook_deliveries (endpoint_id, event_id, type, body, created_at, next_attempt_at)
            select %(endpoint_id)s, new.*, %(now)s, %(now)s
            from json_to_recordset(%(rows)s) as new(event_id text, type text, body text) returning *
            """,
            endpoint_id=endpoint_id,
            now=self.clock.now(),
            rows=as_json([each._asdict() for each in new]),
        )

    def due(self, endpoint_id: int, limit: int) -> list[WebhookDelivery]:
        due = deliveries.select().filter_by(endpoint_id=endpoint_id)
        due = due.where(_DELIVERY.next_attempt_at <= self.clock.now())
        return self.tx.records(
            WebhookDelivery, due.order_by(_DELIVERY.next_attempt_at, _DELIVERY.id).limit(limit)
        )

    def record(self, attempted: Collection[WebhookDelivery]) -> None:
        self.tx.execute(
            """
            update webhook_deliveries d set (status, attempts, answer, attempted_at, failing_since, next_attempt_at)
                = (n.status, n.attempts, n.answer, n.attempted_at, n.failing_since, n.next_attempt_at)
            from json_populate_recordset(null::webhook_deliveries, %(rows)s) n
            where d.id = n.id and d.id = any(%(ids)s::bigint[])
            """,
            rows=as_json(list(attempted)),
            ids=[each.id for each in attempted],
        )

    def get(self, id: int) -> WebhookDelivery | None:
        return self.tx.record(WebhookDelivery, deliveries.select().filter_by(id=id))

    def page(
        self, endpoint_id: int | None, status: DeliveryStatus | None, before: int | None, limit: int
    ) -> list[WebhookDelivery]:
        only = {"endpoint_id": endpoint_id, "status": status}
        query = deliveries.select().filter_by(**{name: is_ for name, is_ in only.items() if is_ is not None})
        if before:
            query = query.where(_DELIVERY.id < before)
        return self.tx.records(WebhookDelivery, query.order_by(_DELIVERY.id.desc()).limit(limit))

    def requeue(self, endpoint_id: int, id: int | None = None) -> int:
        which = _DELIVERY.status != DeliveryStatus.DELIVERED if id is None else _DELIVERY.id == id
        chosen = deliveries.update().filter_by(endpoint_id=endpoint_id).where(which)
        return self.tx.execute(
            chosen.values(status=DeliveryStatus.PENDING, failing_since=None, next_attempt_at=self.clock.now())
        )

    def prune(self, status: DeliveryStatus, before: datetime, limit: int) -> int:
        return self.tx.execute(
            """
            delete from webhook_deliveries where id = any(array(
                select id from webhook_deliveries
                where status = %(status)s and status <> 'pending' and attempted_at < %(before)s
                order by attempted_at limit %(limit)s for update skip locked
            ))
            """,
            status=status.value,
            before=before,
            limit=limit,
        )


_GAUGES = [
    (
        "webhook_backlog_age_seconds",
        "How long the oldest event has waited that an endpoint has not accepted.",
        """select coalesce(extract(epoch from now() - least(
            (select min(coalesce(failing_since, next_attempt_at)) from webhook_deliveries where status = 'pending'),
            (select min((
                select recorded_at from seals join batches on batches.id = batch_id where number = e.seal
            )) from webhook_endpoints e)
        )), 0)""",
    ),
    (
        "webhook_failing_endpoints",
        "Endpoints that accepted nothing when last tried, those that are disabled included.",
        "select count(*) from webhook_endpoints where failures > 0",
    ),
    (
        "webhook_failed_deliveries",
        "Deliveries that were given up, and await a person.",
        "select count(*) from webhook_deliveries where status = 'failed'",
    ),
]


def webhook_gauges(database: Database) -> list[Gauge]:
    return [sql_gauge(database, *gauge) for gauge in _GAUGES]
