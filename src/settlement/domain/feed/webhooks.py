"""Endpoints and deliveries: when each is tried again, and when it is given up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.feed.events import FeedPosition

MAX_ENDPOINTS = 32
RETRY_FOR = timedelta(days=3)
LONGEST_RETRY_WAIT = timedelta(hours=2)
LONGEST_PAUSE = timedelta(minutes=1)
LONGEST_RETRY_AFTER = timedelta(hours=1)
OVERLAP_HOURS, MAX_OVERLAP_HOURS = 24, 24 * 30
GONE = 410


def backoff(failures: int, longest: timedelta) -> timedelta:
    """A second, and twice as long each time, so that nothing waits longer than it has failed."""
    return min(timedelta(seconds=2 ** min(failures - 1, 30)), longest)


class WebhookAnswer(NamedTuple):
    status: int | None  # none if no answer came
    error: str = ""  # why not
    retry_after: timedelta = timedelta()

    @property
    def accepted(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.error or f"HTTP {self.status}"

    @property
    def wait_asked(self) -> timedelta:
        return timedelta() if self.accepted else min(self.retry_after, LONGEST_RETRY_AFTER)


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


@dataclass(frozen=True)
class WebhookDelivery:
    id: int
    endpoint_id: int
    event_id: str
    type: str
    body: str
    status: DeliveryStatus
    attempts: int
    answer: str  # to the latest attempt
    created_at: datetime
    attempted_at: datetime | None
    failing_since: datetime | None
    next_attempt_at: datetime | None

    def answered(self, answer: WebhookAnswer, now: datetime, jitter: float) -> "WebhookDelivery":
        """`jitter` is from 0 to 1, and lengthens the wait by up to a quarter."""
        tried = replace(self, attempts=self.attempts + 1, answer=answer.text, attempted_at=now)
        since = self.failing_since or now
        if answer.accepted:
            return replace(tried, status=DeliveryStatus.DELIVERED, next_attempt_at=None)
        if now - since >= RETRY_FOR:
            return replace(tried, status=DeliveryStatus.FAILED, next_attempt_at=None)
        wait = max(backoff(tried.attempts, LONGEST_RETRY_WAIT) * (1 + jitter / 4), answer.wait_asked)
        return replace(tried, failing_since=since, next_attempt_at=now + wait)


class EndpointStatus(StrEnum):
    ACTIVE = "active"
    FAILING = "failing"
    DISABLED = "disabled"


@dataclass(frozen=True)
class WebhookEndpoint:
    id: int
    url: str
    types: list[str]
    created_at: datetime
    seal: int  # with `place`, how far the feed has been made into deliveries
    place: int
    failures: int = 0  # rounds in a row in which it accepted nothing
    failing_since: datetime | None = None
    last_error: str = ""
    paused_until: datetime | None = None
    disabled_at: datetime | None = None

    @property
    def position(self) -> FeedPosition:
        return FeedPosition(self.seal, self.place)

    @property
    def status(self) -> EndpointStatus:
        if self.disabled_at:
            return EndpointStatus.DISABLED
        return EndpointStatus.FAILING if self.failures else EndpointStatus.ACTIVE

    def after_round(self, answers: Sequence[WebhookAnswer], now: datetime) -> "WebhookEndpoint":
        if not answers:
            return self
        asked = max(answer.wait_asked for answer in answers)
        if any(answer.accepted for answer in answers):
            return replace(self.resumed(), paused_until=now + asked if asked else None)
        since, failures = self.failing_since or now, self.failures + 1
        given_up = now - since >= RETRY_FOR or any(answer.status == GONE for answer in answers)
        return replace(
            self,
            failures=failures,
            failing_since=since,
            last_error=answers[-1].text,
            paused_until=now + max(backoff(failures, LONGEST_PAUSE), asked),
            disabled_at=now if given_up else None,
        )

    def resumed(self) -> "WebhookEndpoint":
        return replace(
            self, failures=0, failing_since=None, last_error="", paused_until=None, disabled_at=None
        )
