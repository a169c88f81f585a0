"""Statements, explanations, reports and the close. Each report comes whole, as one page."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, get_type_hints

from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import BaseModel, Field, TypeAdapter, create_model

from settlement.application.accounting import views
from settlement.application.accounting.service import AccountingService
from settlement.application.ports.translations import Language
from settlement.domain.access import Principal
from settlement.domain.accounting.cover import Cover
from settlement.domain.accounting.invoices import invoice_row
from settlement.domain.accounting.months import MONTH_PATTERN, PERIOD_PATTERN, parse_month, parse_months
from settlement.domain.checks import Verdict
from settlement.domain.errors import Conflict, joined
from settlement.entrypoints.api.dependencies import Accounting, Tables, Translator, admitted_to
from settlement.entrypoints.api.downloads import also_as, download, download_table
from settlement.entrypoints.api.paging import DEFAULT_LIMIT, Cursor, Limit, Page, page, read_cursor
from settlement.entrypoints.remedies import for_api
from settlement.entrypoints.schemas import accounting as reports
from settlement.entrypoints.schemas.accounting import FileFormat
from settlement.entrypoints.schemas.fields import Body, Currency, Id, Text
from settlement.entrypoints.schemas.settling import FeeAmount
from settlement.entrypoints.wording import Wording

router = APIRouter(tags=["accounting"])

_NUMBER = TypeAdapter(Text)


async def _wording(translations: Translator, language: Language = "en") -> Wording:
    return Wording(translations, language)


Worded = Annotated[Wording, Depends(_wording)]
Month = Annotated[str, Path(pattern=MONTH_PATTERN, examples=["2026-03"])]
OptionalMonth = Annotated[str | None, Query(pattern=MONTH_PATTERN, examples=["2026-03"])]
From = Annotated[date | None, Query(alias="from")]


class StatementRow(BaseModel):
    """The parts from `gross` to `other` add up to `amount`, by which `balance` moves."""

    seller_id: str
    currency: str
    booked_on: date
    occurred_on: date | None
    kind: str
    order_id: str | None
    line_id: str | None
    reference: str | None
    description: str | None
    due_on: date | None
    gross: int | None
    seller_discount: int | None
    fee: int | None
    vat: int | None
    reserve: int | None
    withholding: int | None
    transfer: int | None
    other: int | None
    amount: int | None
    balance: int
    reserve_balance: int


class Labelled(BaseModel):
    label: str = Field(description="In the language asked for.")


class ExplainedStep(Labelled):
    name: str
    value: int | date | str | None
    rule: str
    inputs: dict[str, Any]
    fee_name: str | None = Field(description="Which fee it is about, where there are several.")
    working: str = Field(description="The rule with its inputs, in the language asked for.")


class ExplainedSection(Labelled):
    kind: str
    seller_id: str
    line_id: str | None
    reference: str | None
    currency: str
    steps: list[ExplainedStep]
    dates: list[ExplainedStep]


class ExplainedPosting(Labelled):
    account: str
    amount: int = Field(description="A debit is positive.")
    seller_id: str | None
    due_on: date | None
    fee_name: str | None


class ExplainedEntry(Labelled):
    source_key: str
    kind: str
    currency: str
    occurred_on: date
    period: str
    postings: list[ExplainedPosting]


class ExplainedEvent(Labelled):
    at: datetime
    type: str
    subject: str
    actor: str | None
    detail: str | None


class ExplainedItem(Labelled):
    source_key: str
    kind: str
    order_id: str | None
    due_on: date
    currency: str
    amount: int


class ExplanationView(BaseModel):
    kind: Literal["order", "payout"]
    id: str
    sections: list[ExplainedSection]
    entries: list[ExplainedEntry]
    events: list[ExplainedEvent]
    items: list[ExplainedItem]
    items_left_out: int


class FeeInvoice(BaseModel):
    number: str
    amends: str | None = Field(description="The original's number. An amendment holds only the change.")
    month: str
    seller_id: str
    seller_name: str | None
    business_number: str | None
    currency: str
    taxable_fee: int
    vat: int
    untaxed_fee: int
    total: int
    vat_moved: int = Field(description="From fee revenue to VAT payable, by the invoice's ledger entry.")
    issued_at: datetime
    issued_by: str
    fees: list[FeeAmount]


class CloseCheck(BaseModel):
    name: str
    verdict: Verdict
    passed: bool = Field(description="Whether it holds.")
    waived: str | None = Field(description="The reason, if it is not proved and was waived.")
    detail: str


class WaivedEvidence(BaseModel):
    name: str
    missing: str
    reason: str


class PeriodState(BaseModel):
    closed: bool
    checks: list[CloseCheck] = Field(description="Empty if it was closed already.")
    waived: list[WaivedEvidence]
    proposals: list[int] = Field(description="Those that wait, and concern this month. They block nothing.")


class ClosedPeriod(BaseModel):
    month: str
    closed_at: datetime
    closed_by: str
    evidence_checked: bool = Field(description="False for a close made before evidence was asked for.")
    waived: list[WaivedEvidence]


class CloseRequest(Body):
    waive: list[Text] = Field(default_factory=list, max_length=10, examples=[list(views.WAIVABLE)])
    reason: Text = ""


def _rows_of(row: type, **more: Any) -> dict[str, Any]:
    """Describes a route whose rows have the fields of a named tuple, and some more."""
    model = create_model(row.__name__, **get_type_hints(row), **more)
    return {"response_model": Page.__class_getitem__(model), "responses": also_as("csv", "xlsx")}


@router.get(
    "/sellers/{seller_id:path}/statement",
    response_model=Page[StatementRow],
    responses=also_as("csv", "xlsx", "html"),
)
def get_statement(
    who: Annotated[Principal, admitted_to(AccountingService.statements)],
    seller_id: Id,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
    month: OptionalMonth = None,
    first: From = None,
    to: date | None = None,
    currency: Currency | None = None,
    language: Language | None = None,
    format: Literal["json", "csv", "xlsx", "html"] = "json",
) -> Response:
    """For each currency: an `opening` row, every line, and a `closing` row. By default, this month so far."""
    wording = Wording(translations, language or "en")
    with accounting.statements(who, seller_id, month, first, to, currency) as statements:
        name = f"statement-{statements[0].first}-{statements[0].last}"
        if format == "html":
            return download(name, format, lambda out: reports.write_statement_page(out, statements, wording))
        table = reports.statement_table(statements, format, wording, language_given=bool(language))
        return download_table(tables, name, table, format)


@router.get("/explanations/orders/{order_id:path}", response_model=ExplanationView)
def explain_order(
    who: Annotated[Principal, admitted_to(AccountingService.explain_order)],
    order_id: Id,
    accounting: Accounting,
    wording: Worded,
) -> Any:
    """The contract, each step of the arithmetic and of the date, the postings and the events."""
    return reports.explanation_fields(accounting.explain_order(who, order_id), wording)


@router.get("/explanations/payouts/{payout_id}", response_model=ExplanationView)
def explain_payout(
    who: Annotated[Principal, admitted_to(AccountingService.explain_payout)],
    payout_id: Id,
    accounting: Accounting,
    wording: Worded,
) -> Any:
    """What the payout took in, what was withheld, the postings and the events."""
    return reports.explanation_fields(accounting.explain_payout(who, payout_id), wording)


@router.get("/reports/sales/{quarter}", **_rows_of(views.QuarterSales))
def report_sales(
    who: Annotated[Principal, admitted_to(AccountingService.sales)],
    quarter: Annotated[str, Path(pattern=PERIOD_PATTERN, examples=["2026-Q1", "2026-03"])],
    accounting: Accounting,
    tables: Tables,
    seller_id: Id | None = None,
    format: FileFormat = "json",
) -> Response:
    """Each seller's sales in a quarter or a month, taxable and exempt, by payment method."""
    table = reports.sales_table(accounting.sales(who, *parse_months(quarter), seller_id))
    return download_table(tables, f"sales-{quarter}", table, format)


@router.get("/reports/withholding/{month}", **_rows_of(views.WithholdingTotal))
def report_withholding(
    who: Annotated[Principal, admitted_to(AccountingService.withholding)],
    month: Month,
    accounting: Accounting,
    tables: Tables,
    seller_id: Id | None = None,
    format: FileFormat = "json",
) -> Response:
    """Income tax and local tax withheld from each seller's payouts."""
    table = reports.withholding_table(accounting.withholding(who, parse_month(month), seller_id))
    return download_table(tables, f"withholding-{month}", table, format)


@router.get("/reports/trial-balance/{month}", **_rows_of(views.AccountBalance, account_name=str))
def report_trial_balance(
    who: Annotated[Principal, admitted_to(AccountingService.trial_balance)],
    month: Month,
    accounting: Accounting,
    tables: Tables,
    wording: Worded,
    format: FileFormat = "json",
) -> Response:
    """Every account, and a `total` for each currency."""
    table = reports.trial_balance_table(accounting.trial_balance(who, parse_month(month)), wording)
    return download_table(tables, f"trial-balance-{month}", table, format)


@router.get("/reports/journal/{month}", **_rows_of(views.JournalLine, account_name=str, memo=str))
def report_journal(
    who: Annotated[Principal, admitted_to(AccountingService.journal)],
    month: Month,
    accounting: Accounting,
    tables: Tables,
    wording: Worded,
    every_entry: bool = False,
    format: FileFormat = "json",
) -> Response:
    """One voucher for each day, kind of entry and currency, unless every entry is asked for."""
    table = reports.journal_table(accounting.journal(who, parse_month(month), every_entry), wording)
    return download_table(tables, f"journal-{month}", table, format)


@router.get(
    "/reports/cover",
    **_rows_of(Cover, short=bool | None, owed=int, movements=int | None, held=int | None, surplus=int | None),
)
def report_cover(
    who: Annotated[Principal, admitted_to(AccountingService.cover_report)],
    accounting: Accounting,
    tables: Tables,
    first: From = None,
    to: date | None = None,
    format: FileFormat = "json",
) -> Response:
    """What is owed against what is held, at present. With days, the stored daily reports."""
    return download_table(
        tables, "cover", reports.cover_table(accounting.cover_report(who, first, to)), format
    )


@router.get("/invoices", response_model=Page[FeeInvoice])
def list_invoices(
    who: Annotated[Principal, admitted_to(AccountingService.invoices)],
    accounting: Accounting,
    month: OptionalMonth = None,
    seller_id: Id | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    period, after = parse_month(month) if month else None, read_cursor(cursor, _NUMBER) or ""
    invoices = list(accounting.invoices(who, period, seller_id, after, limit + 1))
    return page(invoices, limit, invoice_row, lambda invoice: invoice.number)


@router.post("/periods/{month}/invoices", response_model=Page[FeeInvoice])
def issue_month_invoices(
    who: Annotated[Principal, admitted_to(AccountingService.issue_invoices)],
    month: Month,
    accounting: Accounting,
) -> Any:
    """Invoice a month that is over, or amend the invoices whose fees have changed. Lists the new ones."""
    return {"data": [invoice_row(invoice) for invoice in accounting.issue_invoices(who, parse_month(month))]}


@router.get("/periods", response_model=Page[ClosedPeriod])
def list_closed_periods(
    who: Annotated[Principal, admitted_to(AccountingService.closes)], accounting: Accounting
) -> Any:
    return {"data": [reports.close_row(record) for record in accounting.closes(who)]}


@router.get("/periods/{month}", response_model=PeriodState)
def get_period(
    who: Annotated[Principal, admitted_to(AccountingService.preview_close)],
    month: Month,
    accounting: Accounting,
) -> Any:
    """Whether the month is closed, and what stands in the way."""
    return _period_fields(accounting.preview_close(who, parse_month(month)))


@router.post("/periods/{month}/close", response_model=PeriodState)
def close_period(
    who: Annotated[Principal, admitted_to(AccountingService.close_month)],
    month: Month,
    accounting: Accounting,
    body: CloseRequest | None = None,
) -> Any:
    """Check, invoice and freeze the month, and all before it.

    409 if a check fails, or is not proved and not waived.
    """
    body = body or CloseRequest()
    closing = accounting.close_month(who, parse_month(month), body.waive, body.reason)
    if not closing.closed:
        checks = [joined(": ", (check.name, check.detail)) for check in closing.blocking_checks]
        raise Conflict(joined(". ", checks), code="close_blocked")
    return _period_fields(closing)


def _period_fields(closing: views.Closing) -> dict[str, object]:
    waived = [waiver._asdict() for waiver in closing.waived]
    return {
        "closed": closing.closed,
        "checks": reports.check_rows(closing, for_api),
        "waived": waived,
        "proposals": [proposal.id for proposal in closing.proposals],
    }
