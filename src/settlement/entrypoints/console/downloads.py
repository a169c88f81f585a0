"""A report as a file. In English it has the API's own names, and in Korean words."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fastapi import Response

from settlement.application.ports.files import TableWriter
from settlement.application.ports.translations import Homonym
from settlement.domain.accounting.statements import SellerStatement
from settlement.domain.errors import Phrase
from settlement.entrypoints.api.downloads import download, download_table
from settlement.entrypoints.console.names import NAMES
from settlement.entrypoints.console.wording import Words
from settlement.entrypoints.labels import HEADINGS
from settlement.entrypoints.schemas.accounting import (
    FileFormat,
    ReportTable,
    statement_table,
    write_statement_page,
)

COLUMNS: Mapping[str, Phrase] = {
    **NAMES["field"],
    **HEADINGS,
    "account_code": Phrase("Account code"),
    "account_name": Phrase("Account"),
    "amends": Phrase("Amends"),
    "amount": Phrase("Amount"),
    "base": Phrase("Before withholding"),
    "change": Homonym("balance", "Change"),
    "day": Phrase("Day"),
    "income_tax": Phrase("Income tax"),
    "issued_at": Phrase("Issued"),
    "issued_by": Phrase("Issued by"),
    "local_tax": Phrase("Local income tax"),
    "memo": Phrase("Memo"),
    "number": Phrase("Invoice number"),
    "opening": Phrase("Opening balance"),
    "payouts": Phrase("Payouts"),
    "returns": Phrase("Returned"),
    "seller_name": Phrase("Seller's name"),
    "taxable_fee": Phrase("Fees that bear VAT"),
    "untaxed_fee": Phrase("Fees without VAT"),
    "vat_moved": Phrase("VAT rounding on the invoice"),
    "verdict": Phrase("Result"),
    "voucher": Phrase("Voucher"),
    "withheld": Phrase("Withheld"),
}
# Names for programs. Each report that has one says the same in words, in another column.
_CODES = "account", "kind", "fee_name"
# Columns whose values have names, and the group that each is in.
_NAMED_CELLS = {"verdict": "status", "payment_method": "payment_method"}

StatementFormat = Literal["html", "csv", "xlsx"]


def report_file(
    tables: TableWriter, name: str, table: ReportTable, format: FileFormat, words: Words
) -> Response:
    if words.language != "en":
        headings = {column: COLUMNS[column] for column in table.columns if column not in _CODES}
        table = in_words(table, words.name("report", table.name), headings, words)
    return download_table(tables, name, table, format)


def statement_file(
    tables: TableWriter,
    name: str,
    statements: Sequence[SellerStatement],
    format: StatementFormat,
    words: Words,
) -> Response:
    if format == "html":
        return download(name, format, lambda out: write_statement_page(out, statements, words))
    return download_table(tables, name, statement_table(statements, format, words), format)


def in_words(table: ReportTable, title: str, columns: Mapping[str, Phrase], words: Words) -> ReportTable:
    """Only these columns, under their headings."""
    headings = {column: words.say(text) for column, text in columns.items() if column in table.columns}

    def cell(row: Mapping[str, Any], column: str) -> Any:
        value = row[column]
        return words.name(_NAMED_CELLS[column], value) if value and column in _NAMED_CELLS else value

    rows = (
        {"currency": row["currency"]} | {heading: cell(row, column) for column, heading in headings.items()}
        for row in table.rows
    )
    money = [heading for column, heading in headings.items() if column in table.money]
    return ReportTable(title, list(headings.values()), rows, money)
