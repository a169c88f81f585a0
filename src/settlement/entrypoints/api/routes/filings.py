"""Tax details, filings and the deadline report."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from pydantic import TypeAdapter

from settlement.application.accounting.service import AccountingService
from settlement.application.payouts.service import PayoutService
from settlement.domain.access import Principal
from settlement.domain.accounting.filings import FilingKind
from settlement.domain.accounting.months import PERIOD_PATTERN
from settlement.domain.payouts.deadline import MAX_DAYS, CountedFrom
from settlement.domain.tax_details import TaxDetails
from settlement.entrypoints.api.dependencies import Accounting, Payouts, Tables, Translator, admitted_to
from settlement.entrypoints.api.downloads import MEDIA_TYPES, download
from settlement.entrypoints.api.paging import DEFAULT_LIMIT, Cursor, Limit, Page, page, read_cursor
from settlement.entrypoints.remedies import for_api, remedied_fields
from settlement.entrypoints.schemas import tax_details as schemas
from settlement.entrypoints.schemas.fields import Id
from settlement.entrypoints.schemas.filings import ending_of, name_of, write_filing
from settlement.entrypoints.wording import Wording

router = APIRouter(tags=["filings"])

_CURSOR: TypeAdapter[str] = TypeAdapter(Id)
_FILE = {"schema": {"type": "string", "format": "binary"}}
Period = Annotated[
    str, Path(pattern=PERIOD_PATTERN, examples=["2026-03"], description="Sales take a quarter too.")
]


@router.get("/tax-details/sellers/{seller_id:path}", response_model=Page[schemas.DatedTaxDetails])
def list_seller_tax_details(
    who: Annotated[Principal, admitted_to(PayoutService.tax_history)], seller_id: Id, payouts: Payouts
) -> Any:
    """The latest first."""
    return {"data": schemas.history_rows(payouts.tax_history(who, payouts.seller(who, seller_id).seller_id))}


@router.get("/tax-details/to-mend", response_model=Page[schemas.SellerFaultRow])
def list_sellers_to_mend(
    who: Annotated[Principal, admitted_to(PayoutService.sellers_to_mend)],
    payouts: Payouts,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Stored details that would now be refused. `limit` counts sellers, and one may have two rows."""
    found = payouts.sellers_to_mend(who, read_cursor(cursor, _CURSOR) or "", limit + 1)
    listed = page(found, limit, list, lambda faults: faults[0].seller_id)
    return listed | {"data": [fault._asdict() for faults in listed["data"] for fault in faults]}


@router.get("/tax-details/marketplace", response_model=Page[schemas.DatedTaxDetails])
def list_marketplace_tax_details(
    who: Annotated[Principal, admitted_to(AccountingService.marketplace)], accounting: Accounting
) -> Any:
    """The latest first."""
    return {"data": schemas.history_rows(accounting.marketplace(who))}


@router.put("/tax-details/marketplace", response_model=Page[schemas.DatedTaxDetails])
def put_marketplace_tax_details(
    who: Annotated[Principal, admitted_to(AccountingService.save_marketplace)],
    body: schemas.MarketplaceBody,
    accounting: Accounting,
) -> Any:
    details = TaxDetails(**body.model_dump(exclude={"tax_details_from"}))
    accounting.save_marketplace(who, details, body.tax_details_from)
    return {"data": schemas.history_rows(accounting.marketplace(who))}


@router.get("/filings/{kind}/{period}", response_model=schemas.FilingTotals, responses={409: {}})
def check_filing(
    who: Annotated[Principal, admitted_to(AccountingService.check_filing)],
    kind: FilingKind,
    period: Period,
    accounting: Accounting,
    seller_id: Id | None = None,
) -> Any:
    """What the filing adds up to, and what is not in it."""
    check = accounting.check_filing(who, kind, period, seller_id)
    rest = {name: [row._asdict() for row in getattr(check, name)] for name in ("apart", "lacking")}
    return check._asdict() | rest


@router.post(
    "/filings/{kind}/{period}/export",
    response_class=Response,
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: _FILE, MEDIA_TYPES["zip"]: _FILE}}},
)
def export_filing(
    who: Annotated[Principal, admitted_to(AccountingService.export_filing)],
    kind: FilingKind,
    period: Period,
    body: schemas.FilingBody,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
) -> Response:
    """A workbook or, for invoices, a zip of them. It may hold resident numbers, so each call is audited."""
    filing = accounting.export_filing(who, kind, period, body.seller_id, body.partial)
    korean = Wording(translations, "ko")
    return download(name_of(filing), ending_of(kind), lambda out: write_filing(tables, out, filing, korean))


@router.get("/reports/overdue", response_model=Page[schemas.OverdueRow])
def report_overdue(
    who: Annotated[Principal, admitted_to(PayoutService.overdue)],
    payouts: Payouts,
    days: Annotated[int | None, Query(ge=0, le=MAX_DAYS)] = None,
    counted_from: CountedFrom | None = None,
) -> Any:
    """Money that is older than the deadline and still unpaid, by seller and reason. It comes as one page."""
    found = payouts.overdue(who, days, counted_from).overdue
    return {"data": [remedied_fields(row, for_api) for row in found]}
