"""Webhook endpoints and their deliveries."""

import json
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.feed.service import FeedService
from settlement.domain.feed.events import EVERY_TYPE
from settlement.domain.feed.webhooks import OVERLAP_HOURS, DeliveryStatus, WebhookEndpoint
from settlement.entrypoints.api.dependencies import Feed
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, Number, paged
from settlement.entrypoints.console.visit import Visit, visit_for

router = APIRouter()

DeliveriesVisit = Annotated[Visit, visit_for(FeedService.deliveries)]


@router.get("/webhooks")
def endpoints(visit: Annotated[Visit, visit_for(FeedService.endpoints)], feed: Feed) -> Response:
    return _endpoints_page(visit, feed)


def _endpoints_page(visit: Visit, feed: Feed, made: tuple[WebhookEndpoint, str] | None = None) -> Response:
    return visit.page("webhooks", endpoints=feed.endpoints(visit.who), made=made, overlap=OVERLAP_HOURS)


def _show_secret(form: Form, feed: Feed, make: Callable[[], tuple[WebhookEndpoint, str]]) -> Response:
    """It is in this one answer, and not in the form's outcome, which is stored."""
    made: list[tuple[WebhookEndpoint, str]] = []

    def work() -> Done:
        made.append(make())
        return Done(url("webhooks"), [])

    def page() -> Response:
        return _endpoints_page(form.visit, feed, *made)

    return form.act(work, page, page)


@router.post("/webhooks")
def add(form: Annotated[Form, form_for(FeedService.add_endpoint)], feed: Feed) -> Response:
    return _show_secret(
        form,
        feed,
        lambda: feed.add_endpoint(form.who, form.text("url"), [form.optional("types") or EVERY_TYPE]),
    )


@router.post("/webhooks/{id}/rotate")
def rotate(
    form: Annotated[Form, form_for(FeedService.rotate_secret)], feed: Feed, id: SerialInPath
) -> Response:
    hours = 0 if form.ticked("secret_leaked") else OVERLAP_HOURS
    return _show_secret(form, feed, lambda: feed.rotate_secret(form.who, id, hours))


@router.post("/webhooks/{id}/remove")
def remove(
    form: Annotated[Form, form_for(FeedService.remove_endpoint)], feed: Feed, id: SerialInPath
) -> Response:
    def work() -> Done:
        feed.remove_endpoint(form.who, id)
        return Done(url("webhooks"), [note("Endpoint {id} was removed.", id=str(id))])

    return form.act(work, lambda: _endpoints_page(form.visit, feed))


@router.post("/webhooks/{id}/retry")
def resume(
    form: Annotated[Form, form_for(FeedService.retry_endpoint)], feed: Feed, id: SerialInPath
) -> Response:
    def work() -> Done:
        count = feed.retry_endpoint(form.who, id)
        said = note("Endpoint {id} is resumed. Deliveries due again: {count}.", id=str(id), count=count)
        return Done(url("webhooks"), [said])

    return form.act(work, lambda: _endpoints_page(form.visit, feed))


@router.get("/webhook-deliveries")
def deliveries(
    visit: DeliveriesVisit,
    feed: Feed,
    endpoint: Number = 0,
    status: DeliveryStatus | None = None,
    before: Number = 0,
) -> Response:
    rows = feed.deliveries(visit.who, endpoint or None, status, before, FETCH)
    listed = paged(
        rows, lambda row: url("webhook-deliveries", endpoint=endpoint, status=status, before=row.id)
    )
    return visit.page(
        "webhook_deliveries", deliveries=listed, endpoint=endpoint, status=status, statuses=DeliveryStatus
    )


@router.get("/webhook-deliveries/{id}")
def delivery(visit: DeliveriesVisit, feed: Feed, id: SerialInPath) -> Response:
    found = feed.delivery(visit.who, id)
    return visit.page("webhook_delivery", delivery=found, message=json.loads(found.body))


@router.post("/webhook-deliveries/{id}/retry")
def retry(
    form: Annotated[Form, form_for(FeedService.retry_delivery)], feed: Feed, id: SerialInPath
) -> Response:
    def work() -> Done:
        feed.retry_delivery(form.who, id)
        return Done(url(f"webhook-deliveries/{id}"), [note("Delivery {id} will be sent again.", id=str(id))])

    return form.act(work, lambda: delivery(form.visit, feed, id))
