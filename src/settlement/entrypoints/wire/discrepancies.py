"""Discrepancies as the API and the CLI show them."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, Field

from settlement.domain.reconciliation.discrepancies import Discrepancy, Kind, Source, Status, Subject


class EvidenceRow(BaseModel):
    what: str
    amount: int = Field(description="Above zero for money that comes to us.")
    day: date
    place: str


class DiscrepancyRow(BaseModel):
    id: int
    kind: Kind
    order_id: str | None
    difference: int = Field(description="Theirs less ours, in minor units.")
    currency: str
    source: Source
    subject: Subject
    ours: int
    theirs: int
    occurred_on: date
    age_days: int
    status: Status
    detail: str
    seller_ids: Sequence[str]
    our_evidence: list[EvidenceRow]
    their_evidence: list[EvidenceRow]
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None
    reason: str | None


DISCREPANCY_FIELDS = list(DiscrepancyRow.model_fields)
_STORED = [name for name in DISCREPANCY_FIELDS if name != "age_days"]


def discrepancy_fields(discrepancy: Discrepancy, today: date) -> dict[str, Any]:
    row = {name: getattr(discrepancy, name) for name in _STORED}
    for side in ("our_evidence", "their_evidence"):
        row[side] = [record._asdict() for record in row[side]]
    return row | {"age_days": discrepancy.age_in_days(today)}
