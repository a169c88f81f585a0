"""What an endpoint is sent. This route is only described: it is the shop that serves it."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Header, Response
from pydantic import BaseModel, Field

from settlement.domain.feed.events import EVENT_TYPES

router = APIRouter()


class WebhookEvent(BaseModel):
    id: str = Field(description="As in the feed, and the same each time that the event is sent.")
    type: str = Field(description=f"Expect new ones. Today: {', '.join(EVENT_TYPES)}.")
    timestamp: datetime = Field(description="When it happened.")
    data: dict[str, Any] = Field(description="As in the feed. Amounts are in minor units.")


@router.post(
    "event",
    response_class=Response,
    response_description="Any 2xx accepts the event.",
    responses={
        410: {"description": "The endpoint is disabled."},
        "default": {"description": "The event is sent again later, for three days."},
    },
)
def receive_event(
    event: WebhookEvent,
    webhook_id: Annotated[str, Header(description="The event's `id`.")],
    webhook_timestamp: Annotated[int, Header(description="Of this attempt, in seconds since 1970.")],
    webhook_signature: Annotated[str, Header(description="Two, with a space, while a secret is replaced.")],
) -> None:
    """Signed as Standard Webhooks `v1` describes. An event can come twice, and in any order."""
