"""Where the sandbox gateway keeps its books. They share no transaction with ours."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol


class SandboxEntry(NamedTuple):
    attempt_id: str
    position: int  # in the attempt's history, from zero
    order_id: str
    topic: str
    subject: str  # the id of a refund or a dispute
    state: str
    amount: int
    currency: str
    moved: int  # the change in what the sandbox holds for us
    key: str  # the idempotency key of the call that made this entry, if one did
    at: datetime


class SandboxBooks(Protocol):
    """Safe for many threads. Any method may raise `Unavailable`."""

    def add(self, entry: SandboxEntry) -> bool:
        """Keep the entry for good, unless its position is taken."""

    def history(self, attempt_id: str) -> Sequence[SandboxEntry]: ...

    def between(self, start: datetime, end: datetime) -> Iterator[SandboxEntry]:
        """From `start` until before `end`, oldest first."""
