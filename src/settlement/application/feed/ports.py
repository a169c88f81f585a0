"""What the feed and its webhooks need from outside."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.feed.events import EventFilter, FeedPage, FeedPosition
from settlement.domain.feed.webhooks import DeliveryStatus, WebhookAnswer, WebhookDelivery, WebhookEndpoint


class EventFeed(Protocol):
    def read(self, wanted: EventFilter, after: FeedPosition, limit: int, bounded: bool = True) -> FeedPage:
        """Events in the order sealed. If `bounded`, it looks only so far, and a page with more may be empty."""

    def end(self) -> FeedPosition:
        """Past all that is sealed."""

    def fingerprint(self, position: FeedPosition) -> str | None:
        """Of all that lies before it. None if the feed does not reach so far."""


class EndpointStore(Protocol):
    def add(self, url: str, types: Sequence[str], start: FeedPosition, secret: str) -> WebhookEndpoint: ...

    def all(self, lock: bool = False) -> list[WebhookEndpoint]:
        """In id order. With `lock`, nobody else adds one until the transaction ends."""

    def lock(self, id: int) -> WebhookEndpoint | None: ...

    def put(self, endpoint: WebhookEndpoint) -> None: ...

    def remove(self, id: int) -> None:
        """With its deliveries."""

    def secrets(self, id: int) -> list[str]:
        """The present one, and then any that has not expired."""

    def rotate(self, id: int, secret: str, old_until: datetime) -> None:
        """The present secret signs too until then. Any before it stops now."""

    def with_work(self) -> list[int]:
        """Those that are not leased, paused or disabled, and have feed to read or a delivery that is due."""

    def lease(self, id: int, until: datetime) -> WebhookEndpoint | None:
        """Lock and lease it, unless it is leased, paused, disabled or gone."""

    def release(self, id: int, until: datetime) -> WebhookEndpoint | None:
        """Lock it and end that lease, unless it has passed to somebody else."""


class NewDelivery(NamedTuple):
    event_id: str
    type: str
    body: str


class DeliveryStore(Protocol):
    def add(self, endpoint_id: int, new: Sequence[NewDelivery]) -> list[WebhookDelivery]:
        """Each is due at once."""

    def due(self, endpoint_id: int, limit: int) -> list[WebhookDelivery]:
        """The longest due first."""

    def record(self, attempted: Collection[WebhookDelivery]) -> None: ...

    def get(self, id: int) -> WebhookDelivery | None: ...

    def page(
        self, endpoint_id: int | None, status: DeliveryStatus | None, before: int | None, limit: int
    ) -> list[WebhookDelivery]:
        """The newest first."""

    def requeue(self, endpoint_id: int, id: int | None = None) -> int:
        """Make that one due now, or all that are not delivered, with their time for retries renewed."""

    def prune(self, status: DeliveryStatus, before: datetime, limit: int) -> int: ...


class FeedUnitOfWork(UnitOfWork, Protocol):
    @property
    def feed(self) -> EventFeed: ...
    @property
    def webhook_endpoints(self) -> EndpointStore: ...
    @property
    def webhook_deliveries(self) -> DeliveryStore: ...


BeginFeed = Callable[[], FeedUnitOfWork]


class WebhookSender(Protocol):
    @property
    def timeout(self) -> float:
        """Seconds for one request, from looking up the host to the end of the answer."""

    def host_of(self, url: str) -> str:
        """Raises `Invalid` for a URL that could never be called. It looks nothing up."""

    def send(
        self,
        url: str,
        secrets: Sequence[str],
        deliveries: Sequence[WebhookDelivery],
        stopping: Callable[[], bool],
    ) -> dict[int, WebhookAnswer]:
        """Sign and post them, several at once, and return the answers by delivery. Any other may be sent again.

        It returns within one and a half timeouts, soon after `stopping`, and early if all that it tries fails.
        """
