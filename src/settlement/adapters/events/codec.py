"""The envelope that every event travels in, as JSON."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

import orjson
from pydantic import BaseModel, Field, StrictInt, ValidationError

from settlement.application.ports.event_bus import Message
from settlement.domain.errors import Invalid, Refusal, joined
from settlement.domain.events import SETTLEMENT_REQUESTED, Event, event_id
from settlement.domain.settling.sales import Refund, Sale
from settlement.domain.spelling import is_bare_discount, misspells

SCHEMA_VERSION = 1
MAX_MESSAGE_BYTES = 1_000_000
# A schema registry's frame: a zero byte and a four-byte schema id.
_FRAME_LENGTH = 5
MAX_NAME_LENGTH = 64
_MOVES_NO_MONEY = {"product"}

Data = TypeVar("Data")
Version = Annotated[StrictInt, Field(le=SCHEMA_VERSION)]


class Envelope(BaseModel, Generic[Data]):
    eventId: str = Field(pattern="^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
    eventType: str
    occurredAt: datetime
    aggregateId: str
    idempotencyKey: str
    schemaVersion: Version
    data: Data


class ForeignEnvelope(BaseModel, Generic[Data]):
    """Another team's envelope, of which only `data` is needed."""

    eventId: str | int = ""
    schemaVersion: Version = SCHEMA_VERSION
    data: Data


SETTLING_EVENTS: Mapping[str, Any] = {
    SETTLEMENT_REQUESTED: Annotated[Sale | Refund, Field(discriminator="kind")]
}


class JsonCodec:
    def __init__(
        self,
        own_events: Mapping[str, Any],
        foreign_events: Mapping[str, Any],
        explain: Callable[[Any], tuple[str, str]],
    ) -> None:
        """Each mapping gives the shape of a topic's data. `explain` words one of pydantic's errors."""
        self.foreign_events, self._explain = foreign_events, explain
        self.topics = [*own_events, *foreign_events]
        self._own_events = own_events
        self.envelope_of = cache(self._envelope_of)

    def encode(self, event: Event) -> bytes:
        return orjson.dumps(
            {
                "eventId": event.id,
                "eventType": event.type,
                "occurredAt": event.occurred_at,
                "aggregateId": event.aggregate_id,
                "idempotencyKey": event.idempotency_key,
                "schemaVersion": SCHEMA_VERSION,
                "data": event.data,
            }
        )

    def decode(self, message: Message) -> Event:
        topic, _, value = message
        if len(value) > MAX_MESSAGE_BYTES:
            raise Refusal(
                "it has {size:,} bytes; the limit is {limit:,}", size=len(value), limit=MAX_MESSAGE_BYTES
            )
        if value[:1] == b"\0":
            value = value[_FRAME_LENGTH:]
        foreign = topic in self.foreign_events
        try:
            e = self.envelope_of(topic).model_validate_json(
                value, strict=not foreign, extra="allow" if foreign else "ignore"
            )
        except ValidationError as error:
            reasons = (": ".join(filter(None, self._explain(each))) for each in error.errors()[:5])
            raise Refusal(joined("; ", reasons)) from None
        if not foreign:
            return Event(e.eventId, topic, e.aggregateId, e.idempotencyKey, e.occurredAt, e.data)
        _refuse_misspellings(e.data)
        item = e.data.to_domain()
        # The data is part of the id: a sender who reuses an id must not get a sale dropped.
        occurrence = f"{e.eventId}:{orjson.dumps(item).decode()}"
        return Event(
            event_id(topic, occurrence), topic, item.order_id, str(e.eventId), item.completed_at, item
        )

    def _envelope_of(self, topic: str) -> Any:
        if topic in self.foreign_events:
            return ForeignEnvelope.__class_getitem__(self.foreign_events[topic])
        return Envelope.__class_getitem__(self._own_events[topic])


def _refuse_misspellings(data: BaseModel) -> None:
    """Another team's own fields are ignored, but a misspelt discount would overpay its seller."""
    lacking = type(data).model_fields.keys() - data.model_fields_set - _MOVES_NO_MONEY
    for name, value in (data.model_extra or {}).items():
        unshared = value and {"seller_discount", "platform_discount"} <= lacking
        if unshared and is_bare_discount(name[:MAX_NAME_LENGTH]):
            raise Invalid(
                f"data.{name}", "does not say who bears it; send seller_discount or platform_discount"
            )
        for field in lacking:
            if misspells(name[:MAX_NAME_LENGTH], field):
                raise Invalid(f"data.{name}", "is an unknown field; did you mean {field}?", field=field)
