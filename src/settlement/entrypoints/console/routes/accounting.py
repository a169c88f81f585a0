"""Statements, and a month's trial balance, its reports and its close."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response

from settlement.application.accounting.service import AccountingService
from settlement.application.accounting.views import WAIVABLE
from settlement.application.operations.service import OperationsService
from settlement.domain.accounting.months import ONE_DAY, last_day_of, parse_month
from settlement.domain.checks import Verdict
from settlement.domain.errors import Conflict
from settlement.entrypoints.api.dependencies import Accounting, Operations, Tables
from settlement.entrypoints.console.downloads import report_file
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.notices import violation_notes
from settlement.entrypoints.console.paging import PAGE_SIZE, Number, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas import accounting as reports
from settlement.entrypoints.schemas.bank import ROW_NAMES, reconciliation_table
from settlement.entrypoints.schemas.fields import Text

router = APIRouter()

Report = Literal[
    "trial-balance",
    "journal",
    "invoices",
    "invoice-preview",
    "invoice-lines",
    "withholding",
    "bank-reconciliation",
]
Reader = Annotated[Visit, visit_for(AccountingService.trial_balance)]
Closer = Annotated[Form, form_for(AccountingService.close_month)]
_GIVEN_AT_ISSUE = "number", "issued_at", "issued_by"


@router.get("/month-end")
def month_end(visit: Reader, accounting: Accounting, month: Text = "", check: bool = False) -> Response:
    first, record = accounting.month_end(visit.who, parse_month(month.strip()) if month else None)
    return visit.page(
        "month_end",
        first=first,
        neighbours=(first - ONE_DAY, last_day_of(first) + ONE_DAY),
        record=record,
        closing=accounting.preview_close(visit.who, first, quick=not check),
        balances=list(
            reports.trial_balance_table(accounting.trial_balance(visit.who, first), visit.words).rows
        ),
        reconciliations=accounting.bank_reconciliation(visit.who, first),
        row_names=ROW_NAMES,
    )


@router.get("/month-end/invoices")
def invoice_preview(visit: Reader, accounting: Accounting, month: Text, skip: Number = 0) -> Response:
    first = parse_month(month)
    due = accounting.preview_invoices(visit.who, first)
    listed = paged(due[skip:], lambda _: url("month-end/invoices", month=month, skip=skip + PAGE_SIZE))
    return visit.page("invoices", first=first, invoices=listed, count=len(due))


@router.get("/month-end/report")
def report(
    visit: Reader,
    accounting: Accounting,
    tables: Tables,
    month: Text,
    kind: Report,
    format: Literal["csv", "xlsx"],
) -> Response:
    first, who = parse_month(month), visit.who
    match kind:
        case "trial-balance":
            table = reports.trial_balance_table(accounting.trial_balance(who, first), visit.words)
        case "journal":
            table = reports.journal_table(accounting.journal(who, first), visit.words)
        case "invoice-lines":
            table = reports.invoice_lines_table(accounting.invoices(who, first), visit.words)
        case "bank-reconciliation":
            table = reconciliation_table(accounting.bank_reconciliation(who, first), visit.words)
        case "invoices":
            table = reports.invoices_table(accounting.invoices(who, first))
        case "invoice-preview":
            table = reports.invoices_table(accounting.preview_invoices(who, first))
            table = table._replace(name=kind, columns=[c for c in table.columns if c not in _GIVEN_AT_ISSUE])
        case "withholding":
            table = reports.withholding_table(accounting.withholding(who, first))
    return report_file(tables, f"{kind}-{first:%Y-%m}", table, format, visit.words)


@router.post("/month-end/reconcile")
def reconcile(
    form: Annotated[Form, form_for(OperationsService.reconcile_since)],
    accounting: Accounting,
    operations: Operations,
    month: Text,
) -> Response:
    def work() -> Done:
        run = operations.reconcile_since(form.who, accounting.first_open_day(form.who))
        said = note("Checked: {checked}. Findings: {findings}.", **run.tally._asdict())
        if run.tally.findings:
            return Done(page_of("reconciliation", run.id), [said], worrying=True)
        return Done(url("month-end", month=month), [said])

    return form.act(work, lambda: month_end(form.visit, accounting, month))


@router.post("/month-end/verify")
def verify(form: Closer, accounting: Accounting, operations: Operations, month: Text) -> Response:
    def work() -> Done:
        results, _ = operations.verify_chain(form.who, None)
        if broken := sum(result.verdict is Verdict.FAILS for result in results):
            said = note("Invariants that do not hold: {count}.", count=broken)
            return Done(url("reconciliations"), [said], worrying=True)
        if unproved := violation_notes(form, results):
            return Done(url("month-end", month=month), unproved, worrying=True)
        return Done(url("month-end", month=month), [note("All {count} invariants hold.", count=len(results))])

    return form.act(work, lambda: month_end(form.visit, accounting, month))


@router.post("/month-end/close")
def close(form: Closer, accounting: Accounting, month: Text) -> Response:
    first = parse_month(month)

    def work() -> Done:
        waive = [name for name in WAIVABLE if form.ticked(f"waive_{name}")]
        closing = accounting.close_month(form.who, first, waive, form.optional("reason"))
        if not closing.closed:
            raise Conflict("the month cannot be closed yet", code="month_not_ready")
        if not closing.checks:
            said = note("The month was closed already, so nothing was done now.")
            return Done(url("month-end", month=month), [said], worrying=True)
        said = note("The month is closed. Invoices issued: {count}.", count=closing.invoices_issued)
        return Done(url("month-end", month=month), [said])

    return form.act(work, lambda: month_end(form.visit, accounting, month, check=True))
