"""A daily reminder of what still awaits a person. An alarm sounds once, and is easily lost."""

from collections.abc import Callable, Sequence
from datetime import date, time
from typing import NamedTuple

from settlement.application.ports.monitor import Alarms

DIGEST_AT = time(9)


class OpenItems(NamedTuple):
    what: str
    count_now: Callable[[], int]
    command: str  # the one that lists them


def send_digest(kinds: Sequence[OpenItems], alarms: Alarms, day: date) -> None:
    """Silent when nothing is open."""
    lines = [
        f"{kind.what}: {count:,} (`settlement {kind.command}`)"
        for kind in kinds
        if (count := kind.count_now())
    ]
    if lines:
        alarms.sound("daily_digest", "\n".join([f"Still open on {day}:", *lines]))
