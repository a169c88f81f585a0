"""What the operations service answers with."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import NamedTuple


class RecordedRun(NamedTuple):
    """A nightly reconciliation as it is kept. It has no counts until it finishes."""

    id: int
    first_day: date | None
    last_day: date
    actor: str
    started_at: datetime
    finished_at: datetime | None
    checked: int | None
    in_flight: int | None
    waiting: int | None
    findings: int | None
    unrepaired: int


class AuditRecord(NamedTuple):
    id: int
    recorded_at: datetime
    actor: str
    action: str
    subject: str
    reason: str
    details: Mapping[str, object]


class DeadLetterView(NamedTuple):
    id: int
    source: str
    topic: str
    key: str
    reason: str
    status: str
    parked_at: datetime
    value: bytes


class Diagnosis(NamedTuple):
    check: str
    found: str
    fix: str = ""  # empty when all is well


class SchemaChanges(NamedTuple):
    """Today's events, against a folder that holds every version of their schemas."""

    breaking: list[str]
    unwritten: dict[str, bytes]  # by path


class Rotation(NamedTuple):
    old_key: str  # an id, which is no secret
    new_key: str
    values: int
