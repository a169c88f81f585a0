"""Adding, changing and removing endpoints, and sending to them again."""

import secrets
from base64 import b64encode
from collections.abc import Sequence
from datetime import timedelta

from settlement.application.feed.ports import FeedUnitOfWork
from settlement.domain.errors import Conflict, Invalid, NotFound
from settlement.domain.feed.events import parse_patterns
from settlement.domain.feed.webhooks import MAX_ENDPOINTS, MAX_OVERLAP_HOURS, WebhookDelivery, WebhookEndpoint


def new_secret() -> str:
    return "whsec_" + b64encode(secrets.token_bytes(32)).decode()


def add_endpoint(
    uow: FeedUnitOfWork, url: str, host: str, types: Sequence[str], secret: str, actor: str
) -> WebhookEndpoint:
    patterns, known = parse_patterns(types), uow.webhook_endpoints.all(lock=True)
    if same := next((endpoint for endpoint in known if endpoint.url == url), None):
        raise Conflict("endpoint {id} has this URL already", code="endpoint_exists", id=str(same.id))
    if len(known) >= MAX_ENDPOINTS:
        raise Conflict("there can be at most {most} endpoints", code="too_many_endpoints", most=MAX_ENDPOINTS)
    endpoint = uow.webhook_endpoints.add(url, patterns, uow.feed.end(), secret)
    # Every role reads the audit log, and the rest of a URL may be a credential.
    uow.audit.write(actor, "webhook.added", _subject(endpoint), details={"host": host, "types": patterns})
    return endpoint


def rotate_secret(
    uow: FeedUnitOfWork, id: int, secret: str, overlap_hours: int, actor: str
) -> WebhookEndpoint:
    if not 0 <= overlap_hours <= MAX_OVERLAP_HOURS:
        raise Invalid("overlap_hours", "must be from 0 to {most}", most=MAX_OVERLAP_HOURS)
    endpoint = _locked(uow, id)
    uow.webhook_endpoints.rotate(id, secret, uow.clock.now() + timedelta(hours=overlap_hours))
    uow.audit.write(actor, "webhook.rotated", _subject(endpoint), details={"overlap_hours": overlap_hours})
    return endpoint


def remove_endpoint(uow: FeedUnitOfWork, id: int, actor: str) -> None:
    uow.audit.write(actor, "webhook.removed", _subject(_locked(uow, id)))
    uow.webhook_endpoints.remove(id)


def retry_endpoint(uow: FeedUnitOfWork, id: int, actor: str, delivery_id: int | None = None) -> int:
    """Resume it, and count the deliveries that are now due again."""
    endpoint = _locked(uow, id)
    uow.webhook_endpoints.put(endpoint.resumed())
    count = uow.webhook_deliveries.requeue(id, delivery_id)
    details = {"deliveries": count} if delivery_id is None else {"delivery": delivery_id}
    uow.audit.write(actor, "webhook.retried", _subject(endpoint), details=details)
    return count


def retry_delivery(uow: FeedUnitOfWork, id: int, actor: str) -> WebhookDelivery:
    retry_endpoint(uow, find_delivery(uow, id).endpoint_id, actor, id)
    return find_delivery(uow, id)


def find_delivery(uow: FeedUnitOfWork, id: int) -> WebhookDelivery:
    if delivery := uow.webhook_deliveries.get(id):
        return delivery
    raise NotFound("there is no delivery {id}", code="delivery_not_found", id=str(id))


def no_such_endpoint(id: int) -> NotFound:
    return NotFound("there is no webhook endpoint {id}", code="endpoint_not_found", id=str(id))


def _locked(uow: FeedUnitOfWork, id: int) -> WebhookEndpoint:
    if endpoint := uow.webhook_endpoints.lock(id):
        return endpoint
    raise no_such_endpoint(id)


def _subject(endpoint: WebhookEndpoint) -> str:
    return f"webhook/{endpoint.id}"
