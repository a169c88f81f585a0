"""Adjustments, and the balances brought in when moving in."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, TypeAdapter

from settlement.application.adjustments.service import AdjustmentService
from settlement.application.adjustments.views import Choice
from settlement.domain.access import Principal
from settlement.domain.adjustments.adjustments import (
    Adjustment,
    AdjustmentType,
    AdjustmentVat,
    Direction,
    parse_vat_rate,
    usual_direction,
)
from settlement.domain.approval import ApprovalStatus
from settlement.domain.ledger import Account
from settlement.domain.money import Money
from settlement.entrypoints.api.dependencies import Adjustments, ConfirmNewIds, admitted_to
from settlement.entrypoints.api.paging import DEFAULT_LIMIT, Cursor, Limit, Page, page, read_cursor
from settlement.entrypoints.api.uploads import FILE_BODY, Upload, UploadOptions
from settlement.entrypoints.schemas.adjustments import (
    AdjustmentRow,
    OpeningRow,
    adjustment_fields,
    opening_fields,
)
from settlement.entrypoints.schemas.fields import Amount, AmountOrZero, Body, Currency, Id, Serial, Text

adjustments = APIRouter(prefix="/adjustments", tags=["adjustments"])
openings = APIRouter(prefix="/opening-balances", tags=["moving in"])

_ID, _TEXT = TypeAdapter(Id), TypeAdapter(Text)


class AdjustmentBody(Body):
    adjustment_id: Id
    seller_id: Id
    type: AdjustmentType
    direction: Direction | None = Field(None, description="By default, the usual one for the type.")
    amount: Amount
    currency: Currency
    vat: AdjustmentVat
    vat_rate: Text = "10%"
    reason: Text
    order_id: Id | None = None
    due_on: date | None = Field(None, description="By default, the day of its approval.")
    occurred_on: date | None = Field(
        None, description="A day of an open month. By default, that of its approval."
    )


class AdjustmentChoice(Body):
    adjustment_ids: list[Id] = Field(default_factory=list, max_length=1000)
    load: Serial | None = Field(None, description="In place of ids: whatever of this load is undecided.")
    count: int | None = Field(
        None, ge=0, description="How many of the load you saw undecided. It is refused if that has changed."
    )

    @property
    def choice(self) -> Choice:
        return Choice(self.adjustment_ids, self.load, self.count)


class AdjustmentRejection(AdjustmentChoice):
    reason: Text


class AdjustmentsLoaded(BaseModel):
    new: int
    loads: list[int]


class AdjustmentsDecided(BaseModel):
    decided: int = Field(description="Those that had this decision already are not counted.")


@adjustments.post("", status_code=201, response_model=AdjustmentRow)
def propose_adjustment(
    who: Annotated[Principal, admitted_to(AdjustmentService.propose)],
    body: AdjustmentBody,
    service: Adjustments,
    confirm_new_ids: ConfirmNewIds = False,
) -> Any:
    """Nothing is booked until a second person approves."""
    read: dict[str, Any] = {
        "direction": body.direction or usual_direction(body.type),
        "vat_rate": parse_vat_rate(body.vat_rate),
    }
    service.propose(who, Adjustment(**body.model_dump() | read), confirm_new_ids)
    return get_adjustment(who, body.adjustment_id, service)


@adjustments.post("/file", openapi_extra=FILE_BODY, response_model=AdjustmentsLoaded)
def propose_adjustments_file(
    who: Annotated[Principal, admitted_to(AdjustmentService.propose_file)],
    file: Upload,
    options: UploadOptions,
    service: Adjustments,
    confirm_new_ids: ConfirmNewIds = False,
    occurred_on: Annotated[date | None, Query(description="For the rows that have none.")] = None,
) -> Any:
    _, loaded = service.propose_file(who, file, options, confirm_new_ids, occurred_on)
    return loaded._asdict()


@adjustments.post("/approve", response_model=AdjustmentsDecided)
def approve_adjustments(
    who: Annotated[Principal, admitted_to(AdjustmentService.approve)],
    body: AdjustmentChoice,
    service: Adjustments,
) -> Any:
    return {"decided": service.approve(who, body.choice)}


@adjustments.post("/reject", response_model=AdjustmentsDecided)
def reject_adjustments(
    who: Annotated[Principal, admitted_to(AdjustmentService.reject)],
    body: AdjustmentRejection,
    service: Adjustments,
) -> Any:
    return {"decided": service.reject(who, body.choice, body.reason)}


@adjustments.get("", response_model=Page[AdjustmentRow])
def list_adjustments(
    who: Annotated[Principal, admitted_to(AdjustmentService.adjustments)],
    service: Adjustments,
    status: ApprovalStatus | None = None,
    seller_id: Id | None = None,
    load: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    after = read_cursor(cursor, _ID) or ""
    rows = list(service.adjustments(who, after, limit + 1, status=status, seller_id=seller_id, load=load))
    return page(rows, limit, adjustment_fields, lambda proposed: proposed.adjustment.adjustment_id)


@adjustments.get("/{adjustment_id:path}", response_model=AdjustmentRow)
def get_adjustment(
    who: Annotated[Principal, admitted_to(AdjustmentService.adjustment)],
    adjustment_id: Id,
    service: Adjustments,
) -> Any:
    return adjustment_fields(service.adjustment(who, adjustment_id))


class OpeningLoaded(BaseModel):
    rows: int
    new: int
    awaiting_approval: list[str] | None = Field(
        None, description="If any rows are for sellers who already trade: the adjustments proposed for them."
    )


class OpeningRestatement(Body):
    account: Literal["bank", "gateway_receivable"]
    amount: AmountOrZero
    currency: Currency
    reason: Text


class OpeningRestated(BaseModel):
    change: int


@openings.post("/file", openapi_extra=FILE_BODY, response_model_exclude_none=True)
def load_opening_balances_file(
    who: Annotated[Principal, admitted_to(AdjustmentService.load_openings)],
    as_of: date,
    file: Upload,
    options: UploadOptions,
    service: Adjustments,
    confirm_new_ids: ConfirmNewIds = False,
) -> OpeningLoaded:
    """Balances as they stood at the start of `as_of`. Repeating it changes nothing."""
    loaded = service.load_openings(who, file, options, as_of, confirm_new_ids)
    ids = sorted(proposed.adjustment.adjustment_id for proposed in loaded.awaiting_approval)
    return OpeningLoaded(rows=loaded.rows, new=loaded.new, awaiting_approval=ids or None)


@openings.post("/restate")
def restate_opening_balance(
    who: Annotated[Principal, admitted_to(AdjustmentService.restate_opening)],
    body: OpeningRestatement,
    service: Adjustments,
) -> OpeningRestated:
    """`amount` is what the opening balance should have been. The difference is booked."""
    account, right = Account(body.account), Money(body.amount, body.currency)
    return OpeningRestated(change=service.restate_opening(who, account, right, body.reason))


@openings.get("", response_model=Page[OpeningRow])
def list_opening_balances(
    who: Annotated[Principal, admitted_to(AdjustmentService.openings)],
    service: Adjustments,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    rows = list(service.openings(who, read_cursor(cursor, _TEXT) or "", limit + 1))
    return page(rows, limit, opening_fields, lambda opened: opened.balance.source_key)


router = APIRouter()
router.include_router(adjustments)
router.include_router(openings)
