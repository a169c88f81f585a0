"""Messages as they travel, and a bus and a handler that turn some down."""

import json
from dataclasses import replace

from settlement.application.ports.event_bus import Message, Undelivered
from settlement.application.settling.consumers import INTAKE, SETTLING
from settlement.application.settling.recording import settlement_request
from settlement.domain.events import ORDER_COMPLETED, ORDER_REFUNDED
from tests.support.world import CODEC

SALE = {
    "order_id": "o-1",
    "seller_id": "s-1",
    "amount": 10_000,
    "currency": "KRW",
    "completed_at": "2026-03-10T12:00:00+09:00",
}


def request_for(fact):
    event = settlement_request(fact)
    return Message(event.type, event.aggregate_id, CODEC.encode(event))


def reported(event_id="e-1", **changes):
    """Another team's message about a sale or, with `refund_id`, a refund."""
    data = SALE | changes
    topic = ORDER_REFUNDED if "refund_id" in data else ORDER_COMPLETED
    return Message(topic, data["order_id"], json.dumps({"eventId": event_id, "data": data}).encode())


def refuse(bus, *keys, own_fault=True):
    """Make an in-memory bus turn down messages with these keys, and take all others."""

    def publish(messages):
        type(bus).publish(bus, [message for message in messages if message.key not in keys])
        return {i: Undelivered("refused", own_fault) for i, m in enumerate(messages) if m.key in keys}

    bus.publish = publish


def fail_on(world, orders, error):
    """Settling raises `error` for as long as the set `orders` holds an order of the batch."""

    def handle(uow, events):
        SETTLING.handle(uow, events)
        if any(event.aggregate_id in orders for event in events):
            raise error

    world.use_consumers(INTAKE, replace(SETTLING, handle=handle))
