"""A seller's statement: a page at a time, or whole as a file."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from settlement.application.accounting.service import AccountingService
from settlement.entrypoints.api.dependencies import Accounting, Tables
from settlement.entrypoints.console.downloads import statement_file
from settlement.entrypoints.console.paging import PAGE_SIZE
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()


@router.get("/statement")
def statement(
    visit: Annotated[Visit, visit_for(AccountingService.statements)],
    accounting: Accounting,
    tables: Tables,
    seller: Id,
    month: Text,
    format: Literal["page", "html", "csv", "xlsx"] = "page",
    page: Annotated[int, Query(ge=1, lt=2**31)] = 1,
) -> Response:
    with accounting.statements(visit.who, seller, month.strip()) as statements:
        front = statements[0]
        if format == "page":
            pages = [(each, each.page(page, PAGE_SIZE)) for each in statements]
            return visit.page("statement", pages=pages, front=front, number=page)
        name = f"statement-{front.seller.id}-{front.first:%Y-%m}"
        return statement_file(tables, name, statements, format, visit.words)
