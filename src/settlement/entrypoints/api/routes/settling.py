"""Sales and refunds in, settlement rows out, and the contracts between them."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field, TypeAdapter

from settlement.application.errors import MAX_PROBLEMS_SHOWN
from settlement.application.settling.service import SettlingService
from settlement.application.settling.views import BatchRefused, OrdersFile, RowFilter
from settlement.domain.access import Principal
from settlement.domain.errors import Conflict, joined
from settlement.domain.settling.sales import SaleKey
from settlement.entrypoints.api.batching import together
from settlement.entrypoints.api.dependencies import ConfirmNewIds, Settling, admitted_to
from settlement.entrypoints.api.paging import (
    DEFAULT_LIMIT,
    SERIAL_CURSOR,
    Cursor,
    Limit,
    Page,
    SerialInPath,
    page,
    read_cursor,
)
from settlement.entrypoints.api.uploads import FILE_BODY, Upload, UploadOptions
from settlement.entrypoints.schemas.fields import Id, ReasonBody, Text
from settlement.entrypoints.schemas.settling import (
    BalanceRow,
    CalendarOverride,
    ContractRow,
    ContractsLoaded,
    CorrectionInFull,
    CorrectionPreview,
    CorrectionRow,
    DiscardWaiting,
    LookAlikeRow,
    PromotionRow,
    RefundBody,
    SaleBatch,
    SaleBody,
    SalesAccepted,
    SettlementRow,
    TotalsView,
    WaitingItem,
    contract_fields,
    correction_fields,
    look_alike_row,
    promotion_fields,
    settlement_fields,
)

sales = APIRouter(prefix="/sales", tags=["sales"])
settlements = APIRouter(tags=["settlements"])
contracts = APIRouter(tags=["contracts"])
corrections = APIRouter(prefix="/contracts/corrections", tags=["contracts"])

Recorder = Annotated[Principal, admitted_to(SettlingService.record)]
From = Annotated[date | None, Query(alias="from")]
_ROW_CURSOR = TypeAdapter(tuple[Id, Id, Id, Annotated[int, Field(ge=0, lt=2**31)]])
_TEXT = TypeAdapter(Text)
_THREE_TEXTS = TypeAdapter(tuple[Text, Text, Text])


@sales.post("", status_code=202)
async def record_sale(
    who: Recorder,
    sale: SaleBody,
    request: Request,
    settling: Settling,
    confirm_new_ids: ConfirmNewIds = False,
) -> SalesAccepted:
    await together(request, settling.record_each, who, sale.to_domain(), confirm_new_ids)
    return SalesAccepted()


@sales.post("/refunds", status_code=202)
async def record_refund(
    who: Recorder,
    refund: RefundBody,
    request: Request,
    settling: Settling,
    confirm_new_ids: ConfirmNewIds = False,
) -> SalesAccepted:
    """A refund whose sale is not recorded yet waits for it."""
    await together(request, settling.record_each, who, refund.to_domain(), confirm_new_ids)
    return SalesAccepted()


@sales.post("/batch", status_code=202)
def record_sales(
    who: Recorder, batch: SaleBatch, settling: Settling, confirm_new_ids: ConfirmNewIds = False
) -> SalesAccepted:
    """All are recorded, or none."""
    try:
        settling.record(who, [sale.to_domain() for sale in batch.sales], confirm_new_ids)
    except BatchRefused as refused:
        causes = [joined(": ", (f"sales.{position}", cause)) for position, cause in refused.causes.items()]
        raise Conflict(joined("; ", causes[:MAX_PROBLEMS_SHOWN]), code="batch_refused") from None
    return SalesAccepted(count=len(batch.sales))


@sales.post("/file", status_code=202, openapi_extra=FILE_BODY)
def record_orders_file(
    who: Annotated[Principal, admitted_to(SettlingService.record_orders)],
    options: UploadOptions,
    file: Upload,
    settling: Settling,
    paid_elsewhere: bool = False,
    confirm_new_ids: ConfirmNewIds = False,
) -> SalesAccepted:
    """An orders file, in major units. All of it is recorded, or none."""
    return SalesAccepted(
        count=settling.record_orders(who, OrdersFile(file, options, paid_elsewhere, confirm_new_ids)).rows
    )


@settlements.get("/settlements", response_model=Page[SettlementRow])
def list_settlements(
    who: Annotated[Principal, admitted_to(SettlingService.settlements)],
    settling: Settling,
    order_id: Id | None = None,
    seller_id: Id | None = None,
    first: From = None,
    to: date | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """`from` and `to` are settlement dates, both included."""
    last = read_cursor(cursor, _ROW_CURSOR)
    after = (SaleKey(*last[:-1]), last[-1]) if last else None
    rows = list(settling.settlements(who, RowFilter(order_id, seller_id, first, to), after, limit + 1))
    return page(rows, limit, settlement_fields, lambda row: (*row.key, row.step))


@settlements.get("/settlements/totals", response_model=Page[TotalsView])
def list_totals(
    who: Annotated[Principal, admitted_to(SettlingService.totals)],
    settling: Settling,
    seller_id: Id | None = None,
    by: Literal["day", "month"] = "day",
    first: From = None,
    to: date | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Each seller's totals, by the business day on which the sales and refunds happened."""
    only, after = RowFilter(None, seller_id, first, to), read_cursor(cursor, _THREE_TEXTS)
    rows = list(settling.totals(who, by, only, after, limit + 1))
    return page(
        rows, limit, lambda t: t._asdict() | t.split._asdict(), lambda t: (t.period, t.seller_id, t.currency)
    )


@settlements.get("/sellers/{seller_id:path}/balance", response_model=Page[BalanceRow])
def get_balance(
    who: Annotated[Principal, admitted_to(SettlingService.balances)], seller_id: Id, settling: Settling
) -> Any:
    """What the seller is owed, in each currency."""
    return {"data": [balance._asdict() for balance in settling.balances(who, seller_id)]}


@settlements.get("/look-alikes", response_model=Page[LookAlikeRow])
def list_look_alikes(
    who: Annotated[Principal, admitted_to(SettlingService.look_alikes)],
    settling: Settling,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Stored ids that look alike, such as 732 and 000732."""
    found = list(settling.look_alikes(who, read_cursor(cursor, _TEXT) or "", limit + 1))
    return page(found, limit, look_alike_row, lambda row: row.likeness)


@settlements.get("/waiting", response_model=Page[WaitingItem])
def list_waiting(
    who: Annotated[Principal, admitted_to(SettlingService.waiting)],
    settling: Settling,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Sales that have no contract, and refunds that cannot be applied yet. `limit` counts sales."""
    after = read_cursor(cursor, _THREE_TEXTS)
    waits = list(settling.waiting(who, SaleKey(*after) if after else None, limit + 1))
    keys = list(dict.fromkeys(wait.key for wait, _ in waits))
    shown = set(keys[:limit])
    data = [
        key._asdict()
        | {"line_id": key.line_id or None, "refund_id": id or None, "reason": why, "since": since}
        for (key, id, why), since in waits
        if key in shown
    ]
    return page(keys, limit, tuple, tuple) | {"data": data}


@settlements.post("/waiting/discard", status_code=204)
def discard_what_waits(
    who: Annotated[Principal, admitted_to(SettlingService.discard_waiting)],
    body: DiscardWaiting,
    settling: Settling,
) -> None:
    key = SaleKey(body.order_id, body.seller_id, body.line_id or "")
    settling.discard_waiting(who, key, body.refund_id or "", body.reason)


@contracts.get("/contracts", response_model=Page[ContractRow])
def list_contracts(
    who: Annotated[Principal, admitted_to(SettlingService.contracts)], settling: Settling
) -> Any:
    return {"data": [contract_fields(contract) for contract in settling.contracts(who)]}


@contracts.get("/promotions", response_model=Page[PromotionRow])
def list_promotions(
    who: Annotated[Principal, admitted_to(SettlingService.promotions)], settling: Settling
) -> Any:
    """They are loaded, changed and corrected through contracts files."""
    return {"data": [promotion_fields(promotion) for promotion in settling.promotions(who)]}


@contracts.post("/contracts/file", openapi_extra=FILE_BODY)
def load_contracts_file(
    who: Annotated[Principal, admitted_to(SettlingService.load_contracts)],
    file: Upload,
    settling: Settling,
    confirm_new_ids: ConfirmNewIds = False,
) -> ContractsLoaded:
    """A contracts file (TOML). Sales that were waiting for these contracts are settled."""
    loaded = settling.load_contracts(who, file, confirm_new_ids)
    return ContractsLoaded(changed=loaded.changed, settled=loaded.settled)


@contracts.put("/calendars/{country}/{day}", status_code=204)
def override_day(
    who: Annotated[Principal, admitted_to(SettlingService.override_calendar)],
    country: Id,
    day: date,
    body: CalendarOverride,
    settling: Settling,
) -> None:
    """Declare a day a holiday, or a business day. Sales already settled keep their dates."""
    settling.override_calendar(who, country, day, body.open, body.reason)


@corrections.post("/preview/file", openapi_extra=FILE_BODY, response_model=CorrectionPreview)
def preview_contracts_file(
    who: Annotated[Principal, admitted_to(SettlingService.preview_correction)],
    file: Upload,
    settling: Settling,
    with_paid_elsewhere: bool = False,
) -> Any:
    """What would change if these contracts (TOML) had applied to the settled sales. Records nothing."""
    preview = settling.preview_correction(who, file, with_paid_elsewhere)
    return preview._asdict() | {
        "differences": [difference._asdict() for difference in preview.differences],
        "fees": [fee._asdict() for fee in preview.fees],
    }


@corrections.post("/file", status_code=201, openapi_extra=FILE_BODY, response_model=CorrectionInFull)
def propose_contracts_file(
    who: Annotated[Principal, admitted_to(SettlingService.propose_correction)],
    reason: Text,
    file: Upload,
    settling: Settling,
    with_paid_elsewhere: bool = False,
) -> Any:
    id, _ = settling.propose_correction(who, file, reason, with_paid_elsewhere)
    return get_correction(who, id, settling)


@corrections.post("/{id}/approve", status_code=202, response_model=CorrectionInFull)
def approve_contract_correction(
    who: Annotated[Principal, admitted_to(SettlingService.approve_correction)],
    id: SerialInPath,
    settling: Settling,
) -> Any:
    """The contracts are replaced at once. The scheduler then books the differences: wait for `booked`."""
    settling.approve_correction(who, id)
    return get_correction(who, id, settling)


@corrections.post("/{id}/reject", response_model=CorrectionInFull)
def reject_contract_correction(
    who: Annotated[Principal, admitted_to(SettlingService.reject_correction)],
    id: SerialInPath,
    body: ReasonBody,
    settling: Settling,
) -> Any:
    settling.reject_correction(who, id, body.reason)
    return get_correction(who, id, settling)


@corrections.get("", response_model=Page[CorrectionRow])
def list_corrections(
    who: Annotated[Principal, admitted_to(SettlingService.corrections)],
    settling: Settling,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    rows = settling.corrections(who, read_cursor(cursor, SERIAL_CURSOR) or 0, limit + 1)
    return page(rows, limit, correction_fields, lambda correction: correction.id)


@corrections.get("/{id}", response_model=CorrectionInFull)
def get_correction(
    who: Annotated[Principal, admitted_to(SettlingService.correction)], id: SerialInPath, settling: Settling
) -> Any:
    correction, differences = settling.correction(who, id)
    return correction_fields(correction) | {"differences": [each._asdict() for each in differences]}


router = APIRouter()
for group in (sales, settlements, contracts, corrections):
    router.routes += group.routes  # nested routers would each be searched on every request
