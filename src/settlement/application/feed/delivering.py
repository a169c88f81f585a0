"""Delivering the feed in rounds: lease an endpoint, take what is next, send it, and record the answers.

An event becomes a row only when its turn comes, so those that wait for a dead endpoint cost nothing.
"""

import json
import random
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import datetime, timedelta
from threading import Event
from typing import NamedTuple

from settlement.application.feed.ports import BeginFeed, FeedUnitOfWork, NewDelivery, WebhookSender
from settlement.application.ports.monitor import Alarms
from settlement.application.transactions import BATCH_SIZE, transact
from settlement.domain.access import SCHEDULER
from settlement.domain.errors import Phrase
from settlement.domain.feed.events import FeedEvent, filter_for
from settlement.domain.feed.webhooks import (
    MAX_ENDPOINTS,
    DeliveryStatus,
    WebhookAnswer,
    WebhookDelivery,
    WebhookEndpoint,
)

IDLE_POLL_SECONDS = 1  # as often as the sealer adds to the feed
KEEP_FAILED = timedelta(days=30)


class Round(NamedTuple):
    endpoint: WebhookEndpoint
    leased_until: datetime
    secrets: list[str]
    deliveries: list[WebhookDelivery]


class WebhookWorker:
    """Each endpoint's round has a thread of its own, so that none waits for another."""

    def __init__(self, begin: BeginFeed, sender: WebhookSender, alarms: Alarms) -> None:
        self._begin = begin
        self._sender = sender
        self._alarms = alarms
        self._threads = ThreadPoolExecutor(MAX_ENDPOINTS, "webhook")
        self._rounds: dict[int, Future[int]] = {}
        self._stopping = Event()
        self._next_poll = 0.0

    def step(self, patience: float) -> int:
        if not patience or time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + IDLE_POLL_SECONDS
            with self._begin() as uow:
                ready = uow.webhook_endpoints.with_work()
            for id in set(ready) - set(self._rounds):
                self._rounds[id] = self._threads.submit(
                    deliver_round, self._begin, self._sender, self._alarms, id, self._stopping.is_set
                )
        if not self._rounds:
            time.sleep(patience)
            return 0
        wait(self._rounds.values(), patience, FIRST_COMPLETED)
        ended = [id for id, round in self._rounds.items() if round.done()]
        sent = sum(self._rounds.pop(id).result() for id in ended)
        if ended:
            self._next_poll = 0
        return sent

    def close(self) -> None:
        self._stopping.set()
        self._threads.shutdown()


def deliver_round(
    begin: BeginFeed,
    sender: WebhookSender,
    alarms: Alarms,
    endpoint_id: int,
    stopping: Callable[[], bool] = lambda: False,
) -> int:
    """Count the attempts made."""
    round = transact(begin, _open_round, endpoint_id, timedelta(seconds=2 * sender.timeout))
    if round is None:
        return 0
    answers = sender.send(round.endpoint.url, round.secrets, round.deliveries, stopping)
    endpoint = transact(begin, _close_round, round, answers)
    if endpoint and endpoint.disabled_at:
        text = Phrase(
            "Webhook endpoint {id} is disabled, and its events wait: {error}",
            id=endpoint.id,
            error=endpoint.last_error,
        )
        alarms.sound("webhook_disabled", text)
    return len(answers)


def _open_round(uow: FeedUnitOfWork, endpoint_id: int, lease: timedelta) -> Round | None:
    until = uow.clock.now() + lease
    endpoint = uow.webhook_endpoints.lease(endpoint_id, until)
    if endpoint is None:
        return None
    # One that fails is only probed. A new event goes too, in case it refuses just the old one.
    deliveries = uow.webhook_deliveries.due(endpoint_id, 1 if endpoint.failures else BATCH_SIZE)
    if room := 1 if endpoint.failures else BATCH_SIZE - len(deliveries):
        page = uow.feed.read(filter_for(SCHEDULER, endpoint.types), endpoint.position, room)
        deliveries += uow.webhook_deliveries.add(endpoint_id, [_delivery_of(event) for event in page.events])
        uow.webhook_endpoints.put(replace(endpoint, **page.reached._asdict()))
    if not deliveries:
        uow.webhook_endpoints.release(endpoint_id, until)
        return None
    return Round(endpoint, until, uow.webhook_endpoints.secrets(endpoint_id), deliveries)


def _delivery_of(event: FeedEvent) -> NewDelivery:
    body = {
        "id": event.id,
        "type": event.type,
        "timestamp": event.occurred_at.isoformat(),
        "data": event.data,
    }
    return NewDelivery(event.id, event.type, json.dumps(body, separators=(",", ":"), ensure_ascii=False))


def _close_round(
    uow: FeedUnitOfWork, round: Round, answers: Mapping[int, WebhookAnswer]
) -> WebhookEndpoint | None:
    endpoint = uow.webhook_endpoints.release(round.endpoint.id, round.leased_until)
    if endpoint is None:
        return None  # whoever has it now sends these again
    now = uow.clock.now()
    uow.webhook_deliveries.record(
        [
            each.answered(answers[each.id], now, random.random())
            for each in round.deliveries
            if each.id in answers
        ]
    )
    endpoint = endpoint.after_round(list(answers.values()), now)
    uow.webhook_endpoints.put(endpoint)
    return endpoint


def prune_deliveries(uow: FeedUnitOfWork, keep_delivered: timedelta) -> bool:
    """Say whether more may be left. The events stay in the feed."""
    kept = {DeliveryStatus.DELIVERED: keep_delivered, DeliveryStatus.FAILED: max(KEEP_FAILED, keep_delivered)}
    now = uow.clock.now()
    return BATCH_SIZE in [uow.webhook_deliveries.prune(each, now - kept[each], BATCH_SIZE) for each in kept]
