"""Statements, and a month's trial balance, its reports and its close."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response

from settlement.application.accounting.service import AccountingService
from settlement.application.accounting.views import WAIVABLE
from settlement.domain.accounting.months import ONE_DAY, last_day_of, parse_month
from settlement.domain.approval import ApprovalStatus
from settlement.domain.errors import Conflict
from settlement.entrypoints.api.dependencies import Accounting, Proposals, Tables
from settlement.entrypoints.api.downloads import download, download_table
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import PAGE_SIZE
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas import accounting as reports
from settlement.entrypoints.schemas.bank import ROW_NAMES, reconciliation_table
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

Report = Literal[
    "trial-balance", "journal", "invoices", "invoice-lines", "withholding", "bank-reconciliation"
]
Reader = Annotated[Visit, visit_for(AccountingService.trial_balance)]


@router.get("/statement")
def statement(
    visit: Annotated[Visit, visit_for(AccountingService.statements)],
    accounting: Accounting,
    tables: Tables,
    seller: Id,
    month: Text,
    format: Literal["html", "csv", "xlsx"] = "html",
) -> Response:
    with accounting.statements(visit.who, seller, month.strip()) as statements:
        name = f"statement-{statements[0].first:%Y-%m}"
        if format == "html":
            return download(
                name, format, lambda out: reports.write_statement_page(out, statements, visit.words)
            )
        return download_table(tables, name, reports.statement_table(statements, format, visit.words), format)


@router.get("/month-end")
def month_end(
    visit: Reader, accounting: Accounting, proposals: Proposals, month: Text = "", check: bool = False
) -> Response:
    """Its checks read every sale, so they run only if asked."""
    first, record = accounting.month_end(visit.who, parse_month(month.strip()) if month else None)
    return visit.page(
        "month_end",
        first=first,
        neighbours=(first - ONE_DAY, last_day_of(first) + ONE_DAY),
        record=record,
        balances=list(
            reports.trial_balance_table(accounting.trial_balance(visit.who, first), visit.words).rows
        ),
        reconciliations=accounting.bank_reconciliation(visit.who, first),
        row_names=ROW_NAMES,
        checks=accounting.preview_close(visit.who, first).checks if check else [],
        waiting=list(
            proposals.proposals(
                visit.who, limit=PAGE_SIZE, status=ApprovalStatus.PROPOSED, touching=last_day_of(first)
            )
        ),
    )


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
        case "withholding":
            table = reports.withholding_table(accounting.withholding(who, first))
    return download_table(tables, f"{kind}-{first:%Y-%m}", table, format)


@router.post("/month-end/close")
def close(
    form: Annotated[Form, form_for(AccountingService.close_month)],
    accounting: Accounting,
    proposals: Proposals,
    month: Text,
) -> Response:
    first = parse_month(month)

    def work() -> Done:
        waive = [name for name in WAIVABLE if form.ticked(f"waive_{name}")]
        closing = accounting.close_month(form.who, first, waive, form.optional("reason"))
        if not closing.closed:
            raise Conflict("the month cannot be closed yet", code="month_not_ready")
        said = note("The month is closed. Invoices issued: {count}.", count=closing.invoices_issued)
        return Done(url("month-end", month=month), [said])

    return form.act(work, lambda: month_end(form.visit, accounting, proposals, month, check=True))
