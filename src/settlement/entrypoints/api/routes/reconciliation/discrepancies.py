from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field, TypeAdapter

from settlement.application.reconciliation.ports import Selection
from settlement.application.reconciliation.resolving import Correction, find
from settlement.domain.ledger import Account
from settlement.domain.reconciliation.discrepancies import Source, Status
from settlement.entrypoints.api.dependencies import Accountant, App, Reader
from settlement.entrypoints.api.paging import (
    DEFAULT_LIMIT,
    Cursor,
    Limit,
    Page,
    Serial,
    SerialInPath,
    page,
    read_cursor,
)
from settlement.entrypoints.wire.discrepancies import DiscrepancyRow, discrepancy_fields
from settlement.entrypoints.wire.fields import Body, Id, Text

router = APIRouter(prefix="/discrepancies")

_CURSOR = TypeAdapter(Serial)


class CorrectingEntry(Body):
    debit: Account
    credit: Account


class Resolution(Body):
    reason: Text
    correction: CorrectingEntry | None = Field(None, description="For the size of the difference.")


class HandMatch(Body):
    to: Id = Field(description="An order, a payout, a deposit's key, or a bank line.")
    reason: Text


@router.get("", response_model=Page[DiscrepancyRow])
def list_discrepancies(
    _: Reader,
    app: App,
    status: Status | Literal["all"] = Status.OPEN,
    source: Source | None = None,
    order_id: Id | None = None,
    seller_id: Id | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    selection = Selection(None if status == "all" else status, source, order_id, seller_id)
    with app.begin() as uow:
        found = uow.discrepancies.page(selection, read_cursor(cursor, _CURSOR) or 0, limit + 1)
    today = app.clock().today()
    return page(found, limit, lambda one: discrepancy_fields(one, today), lambda one: one.id)


@router.get("/{id}", response_model=DiscrepancyRow)
def get_discrepancy(_: Reader, id: SerialInPath, app: App) -> Any:
    with app.begin() as uow:
        return discrepancy_fields(find(uow, id), uow.clock.today())


@router.post("/{id}/match", response_model=DiscrepancyRow)
def match_discrepancy(who: Accountant, id: SerialInPath, body: HandMatch, app: App) -> Any:
    """Say what an unmatched line is."""
    matched = app.reconciliation_desk().match(id, body.to, who.name, body.reason)
    return discrepancy_fields(matched, app.clock().today())


@router.post("/{id}/resolve", response_model=DiscrepancyRow)
def resolve_discrepancy(who: Accountant, id: SerialInPath, body: Resolution, app: App) -> Any:
    correction = Correction(body.correction.debit, body.correction.credit) if body.correction else None
    resolved = app.reconciliation_desk().resolve(id, who.name, body.reason, correction)
    return discrepancy_fields(resolved, app.clock().today())
