"""The bank's other movements, and the bank reconciliation."""

from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import Field

from settlement.application.accounting.service import AccountingService
from settlement.application.reconciliation.service import ReconciliationService
from settlement.domain.access import Principal
from settlement.domain.accounting.months import parse_month
from settlement.domain.reconciliation.bank_bookings import BookingKind, BookLines, LineBooking, UnbookLine
from settlement.entrypoints.api.dependencies import Accounting, Reconciliation, Tables, admitted_to
from settlement.entrypoints.api.downloads import also_as, download_table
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
from settlement.entrypoints.api.proposing import ProposalAnswer, Proposer, Proposing
from settlement.entrypoints.api.routes.accounting import Month, Worded
from settlement.entrypoints.schemas.accounting import FileFormat
from settlement.entrypoints.schemas.bank import (
    BankReconciliationRow,
    BookedLineRow,
    UnexplainedLineRow,
    reconciliation_table,
    unexplained_fields,
)
from settlement.entrypoints.schemas.fields import Body, Id, Serial

router = APIRouter(tags=["reconciliation"])


class LineBookingBody(Body):
    line_id: Annotated[Serial, Field(strict=True)]
    kind: BookingKind
    seller_id: Id | None = Field(None, description="Needed for a `seller_repayment`, and only for that.")


class BankBookingsBody(Body):
    bookings: Annotated[list[LineBookingBody], Field(min_length=1, max_length=1000)]


@router.get("/bank-lines", response_model=Page[UnexplainedLineRow])
def list_unexplained_bank_lines(
    who: Annotated[Principal, admitted_to(ReconciliationService.unexplained_lines)],
    service: Reconciliation,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """The lines that nothing explains, each with how lines like it have been booked."""
    after = read_cursor(cursor, SERIAL_CURSOR) or 0
    found = [each for each in service.unexplained_lines(who) if each.line.id > after]
    return page(found, limit, unexplained_fields, lambda each: each.line.id)


@router.get("/bank-bookings", response_model=Page[BookedLineRow])
def list_bank_bookings(
    who: Annotated[Principal, admitted_to(ReconciliationService.booked_lines)],
    service: Reconciliation,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    after = read_cursor(cursor, SERIAL_CURSOR) or 0
    found = [each for each in service.booked_lines(who) if each.line_id > after]
    return page(found, limit, lambda each: each._asdict(), lambda each: each.line_id)


@router.post("/bank-bookings")
def book_bank_lines(who: Proposer, body: BankBookingsBody, proposing: Proposing) -> ProposalAnswer:
    """Explain lines that are neither a deposit nor a payout: all of them, or none."""
    return proposing(who, BookLines(tuple(LineBooking(**each.model_dump()) for each in body.bookings)))


@router.post("/bank-bookings/{line_id}/undo")
def unbook_bank_line(who: Proposer, line_id: SerialInPath, proposing: Proposing) -> ProposalAnswer:
    return proposing(who, UnbookLine(line_id))


@router.get(
    "/reports/bank-reconciliation/{month}",
    response_model=Page[BankReconciliationRow],
    responses=also_as("csv", "xlsx"),
)
def report_bank_reconciliation(
    who: Annotated[Principal, admitted_to(AccountingService.bank_reconciliation)],
    month: Month,
    accounting: Accounting,
    tables: Tables,
    wording: Worded,
    format: FileFormat = "json",
) -> Response:
    """The statements' balance at the month's end, the ledger's, and each item between them."""
    table = reconciliation_table(accounting.bank_reconciliation(who, parse_month(month)), wording)
    return download_table(tables, f"bank-reconciliation-{month}", table, format)
