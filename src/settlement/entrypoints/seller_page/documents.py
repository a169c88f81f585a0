"""Statements, invoices and tax figures, to read and to download."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from settlement.domain.accounting.invoices import Invoice
from settlement.domain.accounting.month_end_steps import month_end_steps
from settlement.domain.accounting.months import parse_quarter
from settlement.domain.errors import Phrase
from settlement.domain.fields import FIRST_YEAR, LAST_YEAR
from settlement.entrypoints.api.dependencies import Accounting, BusinessClock, Tables
from settlement.entrypoints.api.downloads import download_table
from settlement.entrypoints.console.downloads import StatementFormat, in_words, statement_file
from settlement.entrypoints.console.paging import PAGE_SIZE
from settlement.entrypoints.labels import HEADINGS, LABELS
from settlement.entrypoints.schemas import accounting as reports
from settlement.entrypoints.schemas.fields import Text
from settlement.entrypoints.seller_page.visit import PRIVATE, SellerVisit, Visiting, address

router = APIRouter()

Sheet = Literal["csv", "xlsx"]
Year = Annotated[int, Query(ge=FIRST_YEAR, le=LAST_YEAR)]

# The columns that a seller's files have, of those that staff's do.
COLUMNS = {
    "number": Phrase("Invoice number"),
    "quarter": Phrase("Quarter"),
    "month": Phrase("Month"),
    "amends": Phrase("Amends"),
    "seller_name": HEADINGS["seller"],
    "business_number": HEADINGS["business_number"],
    "currency": HEADINGS["currency"],
    "payment_method": LABELS["payment_method"],
    "taxable": Phrase("Taxable sales"),
    "exempt": Phrase("Exempt sales"),
    "taxable_fee": Phrase("Fees that bear VAT"),
    "vat": HEADINGS["vat"],
    "untaxed_fee": Phrase("Fees without VAT"),
    "total": HEADINGS["total"],
    "platform_discount": LABELS["platform_discount"],
    "base": LABELS["payout_gross"],
    "income_tax": LABELS["income_tax"],
    "local_tax": LABELS["local_tax"],
    "withheld": HEADINGS["withholding"],
}


@router.get("/documents")
def documents(
    visit: Visiting, accounting: Accounting, clock: BusinessClock, year: Year | None = None
) -> Response:
    today = clock.today()
    year = year or today.year
    return visit.page(
        "documents",
        year=year,
        is_latest=year >= today.year,
        months=[month for month in reversed(_months_of(year)) if month <= today],
        invoices=_invoices_of(visit, accounting, year)[::-1],
    )


@router.get("/statement")
def statement(
    visit: Visiting,
    accounting: Accounting,
    tables: Tables,
    month: Text,
    format: StatementFormat | None = None,
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
) -> Response:
    with accounting.statements(visit.who, visit.seller_id, month) as statements:
        if format is None:
            pages = [(each, each.page(page, PAGE_SIZE)) for each in statements]
            more = any(lines.has_more for _, lines in pages)
            next_url = address("statement", month=month, page=page + 1) if more else None
            return visit.page(
                "statement", pages=pages, number=page, next_url=next_url, steps_of=month_end_steps
            )
        name = f"statement-{statements[0].first:%Y-%m}"
        return _private(statement_file(tables, name, statements, format, visit.words))


@router.get("/invoices")
def invoices(visit: Visiting, accounting: Accounting, tables: Tables, year: Year, format: Sheet) -> Response:
    table = reports.invoices_table(_invoices_of(visit, accounting, year))
    return _sheet(visit, tables, f"invoices-{year}", table, format)


@router.get("/vat")
def vat(
    visit: Visiting, accounting: Accounting, tables: Tables, quarter: Text, format: Sheet | None = None
) -> Response:
    first, last = parse_quarter(quarter)
    sales = list(accounting.sales(visit.who, first, last, None, from_totals=not format))
    number = last.month // 3
    if format:
        return _sheet(visit, tables, f"vat-{first.year}-Q{number}", reports.sales_table(sales), format)
    return visit.page("vat", sales=sales, year=first.year, number=number, columns=COLUMNS)


@router.get("/withholding")
def withholding(
    visit: Visiting, accounting: Accounting, tables: Tables, year: Year, format: Sheet
) -> Response:
    totals = [total for month in _months_of(year) for total in accounting.withholding(visit.who, month)]
    return _sheet(visit, tables, f"withholding-{year}", reports.withholding_table(totals), format)


def _months_of(year: int) -> list[date]:
    return [date(year, month, 1) for month in range(1, 13)]


def _invoices_of(visit: SellerVisit, accounting: Accounting, year: int) -> list[Invoice]:
    return [invoice for invoice in accounting.invoices(visit.who, None) if invoice.month.year == year]


def _sheet(
    visit: SellerVisit, tables: Tables, name: str, table: reports.ReportTable, format: Sheet
) -> Response:
    return _private(download_table(tables, name, in_words(table, name, COLUMNS, visit.words), format))


def _private(response: Response) -> Response:
    response.headers.update(PRIVATE)
    return response
