"""Tax filings, and the marketplace's own details that they need."""

from typing import Annotated, Any

from fastapi import APIRouter, Response

from settlement.application.accounting.service import AccountingService
from settlement.domain.accounting.filings import FilingKind
from settlement.domain.accounting.months import ONE_DAY, last_day_of, parse_month
from settlement.domain.errors import Conflict, Refusal
from settlement.domain.tax_details import INVOICE_FIELDS, TaxDetails, fingerprint
from settlement.entrypoints.api.dependencies import Accounting, Tables
from settlement.entrypoints.api.downloads import download
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, PAGE_SIZE, Number, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Text
from settlement.entrypoints.schemas.filings import ending_of, name_of, write_filing
from settlement.entrypoints.wording import Wording

router = APIRouter()

Reader = Annotated[Visit, visit_for(AccountingService.check_filing)]


@router.get("/filings")
def filings(
    visit: Reader,
    accounting: Accounting,
    month: Text = "",
    kind: FilingKind = FilingKind.INVOICES,
    quarter: bool = False,
    start: Number = 0,
) -> Response:
    first, record = accounting.month_end(visit.who, parse_month(month.strip()) if month else None)
    chosen = f"{first:%Y-%m}"
    period = f"{first.year}-Q{(first.month + 2) // 3}" if quarter and kind is FilingKind.SALES else chosen
    check, refusal, rest = None, None, []
    try:
        check = accounting.check_filing(visit.who, kind, period)
        rest = [(True, row) for row in check.lacking] + [(False, row) for row in check.apart]
    except Conflict as conflict:
        refusal = conflict
    further = url("filings", month=chosen, kind=kind, quarter=quarter, start=start + PAGE_SIZE)
    return visit.page(
        "filings",
        first=first,
        neighbours=(first - ONE_DAY, last_day_of(first) + ONE_DAY),
        closed=record is not None,
        kind=kind,
        quarter=quarter,
        period=period,
        check=check,
        refusal=refusal,
        rest=paged(rest[start : start + FETCH], lambda _: further),
    )


@router.post("/filings/export")
def export(
    form: Annotated[Form, form_for(AccountingService.export_filing)],
    accounting: Accounting,
    tables: Tables,
    month: Text,
    kind: FilingKind,
    period: Text,
) -> Response:
    """Checked and audited each time, also for the same form."""
    try:
        seller_id = form.optional("only_seller") or None
        filing = accounting.export_filing(form.who, kind, period, seller_id, form.ticked("partial"))
    except Refusal as refusal:
        return form.refused(refusal, lambda: filings(form.visit, accounting, month, kind, period != month))
    korean = Wording(form.visit.words.translations, "ko")
    return download(name_of(filing), ending_of(kind), lambda out: write_filing(tables, out, filing, korean))


@router.post("/filings/invoices")
def issue(
    form: Annotated[Form, form_for(AccountingService.issue_invoices)], accounting: Accounting, month: Text
) -> Response:
    def work() -> Done:
        issued = accounting.issue_invoices(form.who, parse_month(month))
        return Done(url("filings", month=month), [note("Invoices issued: {count}.", count=len(issued))])

    return form.act(work, lambda: filings(form.visit, accounting, month))


@router.get("/filings/marketplace")
def marketplace(visit: Reader, accounting: Accounting) -> Response:
    history = accounting.marketplace(visit.who)
    entered = next(iter(history.values()), None)
    return visit.page("marketplace", history=history, entered=entered, version=fingerprint(history))


@router.post("/filings/marketplace")
def save_marketplace(
    form: Annotated[Form, form_for(AccountingService.save_marketplace)], accounting: Accounting
) -> Response:
    def work() -> Done:
        typed: dict[str, Any] = {
            name: form.text(name) for name in ("name", "business_number", *INVOICE_FIELDS)
        }
        since = form.optional_day("tax_details_from")
        changed = accounting.save_marketplace(form.who, TaxDetails(**typed), since, form.text("version"))
        said = note("The details are saved.") if changed else note("Nothing was changed.")
        return Done(url("filings/marketplace"), [said])

    return form.act(work, lambda: marketplace(form.visit, accounting))
