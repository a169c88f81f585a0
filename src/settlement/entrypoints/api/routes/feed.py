"""The feed of events, and the endpoints to which it is delivered."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StrictInt, TypeAdapter

from settlement.application.feed.service import FeedService
from settlement.domain.access import Principal
from settlement.domain.feed.events import EVERY_TYPE, FeedCursor
from settlement.domain.feed.webhooks import (
    MAX_OVERLAP_HOURS,
    OVERLAP_HOURS,
    DeliveryStatus,
    EndpointStatus,
    WebhookEndpoint,
)
from settlement.entrypoints.api.dependencies import Feed, admitted_to
from settlement.entrypoints.api.paging import (
    DEFAULT_LIMIT,
    SERIAL_CURSOR,
    Cursor,
    Limit,
    Page,
    SerialInPath,
    cursor_for,
    page,
    read_cursor,
)
from settlement.entrypoints.schemas.fields import Body, Serial, Text

# Not under /webhooks/, which is the gateways' and takes no key.
router = APIRouter(tags=["events"])

_FEED_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[Serial, Serial, str] | tuple[Serial, Serial])
_TYPES = "Types such as `payout.paid` or `payout.*`, or `*` for all."


class EventRow(BaseModel):
    id: str
    type: str
    order_id: str | None
    occurred_at: datetime
    data: dict[str, Any]


class EventPage(BaseModel):
    data: list[EventRow]
    next_cursor: str
    has_more: bool = Field(description="Ask again at once, even if this page is empty.")


class EndpointBody(Body):
    url: str
    types: list[Text] = Field([EVERY_TYPE], description=_TYPES)


class SecretRotationBody(Body):
    overlap_hours: Annotated[StrictInt, Field(ge=0, le=MAX_OVERLAP_HOURS)] = OVERLAP_HOURS


class EndpointRow(BaseModel, from_attributes=True):
    id: int
    url: str
    types: list[str]
    status: EndpointStatus
    last_error: str
    created_at: datetime
    failing_since: datetime | None
    disabled_at: datetime | None


class EndpointWithSecret(EndpointRow):
    secret: str = Field(description="Shown only this once.")


class WebhookDeliveryRow(BaseModel, from_attributes=True):
    id: int
    endpoint_id: int
    event_id: str
    type: str
    status: DeliveryStatus
    attempts: int
    answer: str = Field(description="To the latest attempt.")
    body: str
    created_at: datetime
    attempted_at: datetime | None
    next_attempt_at: datetime | None


class RetriedDeliveries(BaseModel):
    deliveries: int


@router.get("/events", response_model=EventPage, responses={409: {}})
def list_events(
    who: Annotated[Principal, admitted_to(FeedService.events)],
    service: Feed,
    types: Annotated[
        list[str] | None, Query(description=f"{_TYPES} Without it, the steps of orders.")
    ] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Every event, once. Keep `next_cursor`, and ask again later."""
    after = FeedCursor(*read_cursor(cursor, _FEED_CURSOR) or ())
    (events, _, has_more), reached = service.events(who, types or (), after, limit)
    rows = [event._asdict() for event in events]
    return {"data": rows, "next_cursor": cursor_for(tuple(reached)), "has_more": has_more}


@router.post("/webhook-endpoints", status_code=201)
def add_webhook_endpoint(
    who: Annotated[Principal, admitted_to(FeedService.add_endpoint)], service: Feed, body: EndpointBody
) -> EndpointWithSecret:
    """It gets the events from now on. The URL must be HTTPS, on a public address."""
    return _with_secret(*service.add_endpoint(who, body.url, body.types))


@router.get("/webhook-endpoints", response_model=Page[EndpointRow])
def list_webhook_endpoints(
    who: Annotated[Principal, admitted_to(FeedService.endpoints)], service: Feed
) -> Any:
    return {"data": service.endpoints(who)}


@router.post("/webhook-endpoints/{id}/rotate")
def rotate_webhook_secret(
    who: Annotated[Principal, admitted_to(FeedService.rotate_secret)],
    service: Feed,
    id: SerialInPath,
    body: SecretRotationBody | None = None,
) -> EndpointWithSecret:
    """During the overlap, each call is signed with the old secret too."""
    return _with_secret(*service.rotate_secret(who, id, body.overlap_hours if body else OVERLAP_HOURS))


@router.post("/webhook-endpoints/{id}/retry")
def retry_webhook_endpoint(
    who: Annotated[Principal, admitted_to(FeedService.retry_endpoint)], service: Feed, id: SerialInPath
) -> RetriedDeliveries:
    """Resumes it, and sends now all that it has not accepted."""
    return RetriedDeliveries(deliveries=service.retry_endpoint(who, id))


@router.delete("/webhook-endpoints/{id}", status_code=204)
def remove_webhook_endpoint(
    who: Annotated[Principal, admitted_to(FeedService.remove_endpoint)], service: Feed, id: SerialInPath
) -> None:
    """Its deliveries go with it."""
    service.remove_endpoint(who, id)


@router.get("/webhook-deliveries", response_model=Page[WebhookDeliveryRow], responses={404: {}})
def list_webhook_deliveries(
    who: Annotated[Principal, admitted_to(FeedService.deliveries)],
    service: Feed,
    endpoint_id: Serial | None = None,
    status: DeliveryStatus | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """The newest first."""
    rows = service.deliveries(who, endpoint_id, status, read_cursor(cursor, SERIAL_CURSOR), limit + 1)
    return page(rows, limit, WebhookDeliveryRow.model_validate, lambda row: row.id)


@router.post("/webhook-deliveries/{id}/retry")
def retry_webhook_delivery(
    who: Annotated[Principal, admitted_to(FeedService.retry_delivery)], service: Feed, id: SerialInPath
) -> WebhookDeliveryRow:
    """Sends it again with the same id, even if it was delivered."""
    return WebhookDeliveryRow.model_validate(service.retry_delivery(who, id))


def _with_secret(endpoint: WebhookEndpoint, secret: str) -> EndpointWithSecret:
    return EndpointWithSecret(**dict(EndpointRow.model_validate(endpoint)), secret=secret)
