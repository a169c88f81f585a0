"""Publishes the outbox. Any number may run; one works at a time."""

import logging
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta

from settlement.application.errors import Unavailable
from settlement.application.ports.event_bus import EventBus, Undelivered
from settlement.application.ports.inbox import RELAY, Parked
from settlement.application.ports.outbox import PublishFailure, UnpublishedEvent
from settlement.application.ports.unit_of_work import Begin, UnitOfWork
from settlement.application.ports.worker import Wakeup

log = logging.getLogger(__name__)

MAX_FAILURES = 10
MAX_BACKOFF_SECONDS = 60
RELAY_BATCH_SIZE = 5000
# The busier it is, the longer the relay lets events gather, so that it and every consumer work on batches.
PAUSE_SECONDS, PAUSE_SECONDS_AN_EVENT, LONGEST_PAUSE_SECONDS = 0.01, 0.005, 0.2


class Relay:
    def __init__(self, begin: Begin, bus: EventBus, wakeup: Wakeup, min_age: timedelta | None = None):
        """With `min_age`, events are left to another publisher until they are that old."""
        self._begin = begin
        self._bus = bus
        self._wakeup = wakeup
        self._min_age = min_age
        self._drained = False
        self._resume_at = 0.0

    def step(self, patience: float) -> int:
        if patience and self._drained:
            time.sleep(max(self._resume_at - time.monotonic(), 0))
            if not self._wakeup.wait(patience):
                return 0
        self._drained = False
        published = self._publish_batch()
        self._drained = published < RELAY_BATCH_SIZE
        pause = min(PAUSE_SECONDS + PAUSE_SECONDS_AN_EVENT * published, LONGEST_PAUSE_SECONDS)
        self._resume_at = time.monotonic() + pause
        return published

    def close(self) -> None:
        self._wakeup.close()

    def _publish_batch(self) -> int:
        with self._begin() as uow:
            if not uow.outbox.take_turn():
                return 0
            added_before = None if self._min_age is None else uow.clock.now() - self._min_age
            pending = uow.outbox.pending(RELAY_BATCH_SIZE, added_before)
            if not pending:
                return 0
            started = time.perf_counter()
            undelivered = self._bus.publish([row.message for row in pending])
            seconds = time.perf_counter() - started
            published = [row.id for position, row in enumerate(pending) if position not in undelivered]
            uow.outbox.mark_published(published)
            _count_own_faults(uow, pending, undelivered)
            uow.commit()
            uow.monitor.published(len(published), seconds)
        if outage := next((failure for failure in undelivered.values() if not failure.own_fault), None):
            raise Unavailable(f"the bus did not take {len(undelivered)} events: {outage.reason}")
        return len(published)


def _count_own_faults(
    uow: UnitOfWork, pending: Sequence[UnpublishedEvent], undelivered: Mapping[int, Undelivered]
) -> None:
    failures, dead = [], []
    for position, (reason, own_fault) in undelivered.items():
        if not own_fault:
            continue
        row = pending[position]
        if row.failures + 1 < MAX_FAILURES:
            backoff = timedelta(seconds=min(2**row.failures, MAX_BACKOFF_SECONDS))
            failures.append(PublishFailure(row.id, reason, uow.clock.now() + backoff))
        else:
            failures.append(PublishFailure(row.id, reason, None))
            dead.append(Parked(RELAY, row.message, reason, row.id))
            context = {"order_id": row.message.key, "event_id": row.event_id, "reason": reason}
            log.error("event could not be published", extra=context)
    if failures:
        uow.outbox.mark_failed(failures)
    if dead:
        uow.dead_letters.park(dead)
