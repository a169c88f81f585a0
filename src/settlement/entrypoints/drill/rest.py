"""Waiting until the workers have nothing left to do."""

import time

from settlement.application.errors import Unavailable
from settlement.application.ports.event_bus import EventBus
from settlement.entrypoints.container.drill import DrillBooks


def come_to_rest(books: DrillBooks, bus: EventBus, patience: float) -> list[str]:
    """What is still left once the backlog has not shrunk for `patience` seconds."""
    least, deadline, quiet_looks = None, 0.0, 0
    # A look is several reads, and work can pass from one queue to another between them.
    while quiet_looks < 2:
        left = _left(books, bus)
        quiet_looks = 0 if left else quiet_looks + 1
        if left and (least is None or sum(left.values()) < least):
            least, deadline = sum(left.values()), time.monotonic() + patience
        if left and time.monotonic() > deadline:
            return [f"stuck: {count:,} {what}" for what, count in left.items()]
        time.sleep(0.25 if left else 0)
    return []


def _left(books: DrillBooks, bus: EventBus) -> dict[str, int]:
    try:
        left = books.unfinished() | {"messages not consumed": sum(bus.lag().values())}
        if not any(left.values()):
            left["events that a consumer never had"] = books.unhandled_events()
    except Unavailable as outage:
        left = {f"look that failed ({outage})": 1}
    return {what: count for what, count in left.items() if count}
