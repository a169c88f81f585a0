"""Bank lines that nothing explains, their bookings, and the items of a bank reconciliation."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.accounting.service import AccountingService
from settlement.application.reconciliation.service import ReconciliationService
from settlement.domain.accounting.months import parse_month
from settlement.domain.reconciliation.bank_bookings import BookingKind, BookLines, UnbookLine
from settlement.entrypoints.api.dependencies import Accounting, Proposals, Reconciliation
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import PAGE_SIZE, Number, paged
from settlement.entrypoints.console.proposing import ProposersForm, preview_or_propose
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.bank import reconciliation_table
from settlement.entrypoints.schemas.fields import Text

router = APIRouter()


@router.get("/bank-lines")
def lines(
    visit: Annotated[Visit, visit_for(ReconciliationService.unexplained_lines)],
    service: Reconciliation,
    after: Number = 0,
) -> Response:
    found = service.unexplained_lines(visit.who)
    return visit.page(
        "bank_lines",
        lines=paged(
            [it for it in found if it.line.id > after], lambda it: url("bank-lines", after=it.line.id)
        ),
        suggested=sum(it.suggestion is not None for it in found),
        kinds=list(BookingKind),
        after=after,
    )


@router.post("/bank-lines/{id}/book")
def book(
    form: ProposersForm, service: Reconciliation, proposals: Proposals, id: SerialInPath, after: Number = 0
) -> Response:
    def change() -> BookLines:
        return BookLines.alike([id], form.choice("kind", BookingKind), form.optional("seller_id") or None)

    return preview_or_propose(form, proposals, change, lambda: lines(form.visit, service, after))


@router.post("/bank-lines/book-suggested")
def book_suggested(form: ProposersForm, service: Reconciliation, proposals: Proposals) -> Response:
    return preview_or_propose(
        form, proposals, lambda: service.suggested_bookings(form.who), lambda: lines(form.visit, service)
    )


@router.get("/bank-bookings")
def bookings(
    visit: Annotated[Visit, visit_for(ReconciliationService.booked_lines)],
    service: Reconciliation,
    before: Number = 0,
) -> Response:
    found = [it for it in reversed(service.booked_lines(visit.who)) if not before or it.line_id < before]
    return visit.page(
        "bank_bookings", booked=paged(found, lambda it: url("bank-bookings", before=it.line_id))
    )


@router.post("/bank-bookings/{id}/undo")
def unbook(form: ProposersForm, service: Reconciliation, proposals: Proposals, id: SerialInPath) -> Response:
    return preview_or_propose(form, proposals, lambda: UnbookLine(id), lambda: bookings(form.visit, service))


@router.get("/month-end/bank")
def reconciliation(
    visit: Annotated[Visit, visit_for(AccountingService.bank_reconciliation)],
    accounting: Accounting,
    month: Text,
    skip: Number = 0,
) -> Response:
    first = parse_month(month)
    found = accounting.bank_reconciliation(visit.who, first)
    rows = list(reconciliation_table(found, visit.words).rows)[skip:]
    listed = paged(rows, lambda _: url("month-end/bank", month=month, skip=skip + PAGE_SIZE))
    return visit.page("bank_reconciliation", first=first, reconciliations=found, rows=listed)
