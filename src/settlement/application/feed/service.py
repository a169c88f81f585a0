"""The feed of events, and the webhooks that deliver it."""

from collections.abc import Sequence
from dataclasses import dataclass

from settlement.application.feed import endpoints
from settlement.application.feed.ports import FeedUnitOfWork, WebhookSender
from settlement.application.service import Service, requires
from settlement.application.transactions import transact
from settlement.domain.access import Permission, Principal
from settlement.domain.errors import Conflict
from settlement.domain.feed.events import (
    ORDER_STEPS,
    FeedCursor,
    FeedPage,
    FeedPosition,
    filter_for,
    parse_patterns,
    shown_to,
)
from settlement.domain.feed.webhooks import DeliveryStatus, WebhookDelivery, WebhookEndpoint


@dataclass(frozen=True)
class FeedService(Service[FeedUnitOfWork]):
    _sender: WebhookSender

    @requires(Permission.FOLLOW, confines=True)
    def events(
        self, who: Principal, types: Sequence[str], cursor: FeedCursor, limit: int
    ) -> tuple[FeedPage, FeedCursor]:
        """Without `types`, the steps of orders, of which a short page is always the last."""
        wanted = filter_for(who, parse_patterns(types) if types else ORDER_STEPS)
        after = FeedPosition(cursor.seal, cursor.place)
        with self._snapshot() as uow:
            ours = uow.feed.fingerprint(after)
            if ours is None or cursor.fingerprint not in (None, ours):
                raise Conflict(
                    "the cursor is from other books, or from after the backup that these were restored from; "
                    "go back to an earlier cursor, or start without one",
                    code="cursor_of_other_books",
                )
            page = uow.feed.read(wanted, after, limit, bounded=bool(types))
            page = page._replace(events=[shown_to(who, event) for event in page.events])
            return page, FeedCursor(*page.reached, uow.feed.fingerprint(page.reached))

    @requires(Permission.ADMINISTER, with_code=True)
    def add_endpoint(self, who: Principal, url: str, types: Sequence[str]) -> tuple[WebhookEndpoint, str]:
        """It gets the events from now on. Its secret is returned only here."""
        host, secret = self._sender.host_of(url), endpoints.new_secret()
        return transact(self._begin, endpoints.add_endpoint, url, host, types, secret, who.name), secret

    @requires(Permission.ADMINISTER, with_code=True)
    def rotate_secret(self, who: Principal, id: int, overlap_hours: int) -> tuple[WebhookEndpoint, str]:
        secret = endpoints.new_secret()
        return transact(self._begin, endpoints.rotate_secret, id, secret, overlap_hours, who.name), secret

    @requires(Permission.ADMINISTER)
    def remove_endpoint(self, who: Principal, id: int) -> None:
        transact(self._begin, endpoints.remove_endpoint, id, who.name)

    @requires(Permission.OPERATE)
    def endpoints(self, who: Principal) -> list[WebhookEndpoint]:
        with self._snapshot() as uow:
            return uow.webhook_endpoints.all()

    @requires(Permission.OPERATE)
    def deliveries(
        self,
        who: Principal,
        endpoint_id: int | None,
        status: DeliveryStatus | None,
        before: int | None,
        limit: int,
    ) -> list[WebhookDelivery]:
        with self._snapshot() as uow:
            if endpoint_id is not None and all(e.id != endpoint_id for e in uow.webhook_endpoints.all()):
                raise endpoints.no_such_endpoint(endpoint_id)
            return uow.webhook_deliveries.page(endpoint_id, status, before, limit)

    @requires(Permission.OPERATE)
    def delivery(self, who: Principal, id: int) -> WebhookDelivery:
        with self._snapshot() as uow:
            return endpoints.find_delivery(uow, id)

    @requires(Permission.OPERATE)
    def retry_delivery(self, who: Principal, id: int) -> WebhookDelivery:
        """Send it again, whatever became of it. Its endpoint is resumed."""
        return transact(self._begin, endpoints.retry_delivery, id, who.name)

    @requires(Permission.OPERATE)
    def retry_endpoint(self, who: Principal, id: int) -> int:
        """Resume it, and send now all that it has not accepted."""
        return transact(self._begin, endpoints.retry_endpoint, id, who.name)
