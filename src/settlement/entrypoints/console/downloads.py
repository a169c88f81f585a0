"""A report as a file. In English it has the API's own names, and in Korean words."""

from collections.abc import Mapping
from typing import Any

from fastapi import Response

from settlement.application.ports.files import TableWriter
from settlement.application.ports.translations import Homonym
from settlement.domain.errors import Phrase
from settlement.entrypoints.api.downloads import download_table
from settlement.entrypoints.console.names import NAMES
from settlement.entrypoints.console.wording import Words
from settlement.entrypoints.labels import HEADINGS
from settlement.entrypoints.schemas.accounting import FileFormat, ReportTable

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


def report_file(
    tables: TableWriter, name: str, table: ReportTable, format: FileFormat, words: Words
) -> Response:
    return download_table(tables, name, table if words.language == "en" else _in_words(table, words), format)


def _in_words(table: ReportTable, words: Words) -> ReportTable:
    headings = {name: words.say(COLUMNS[name]) for name in table.columns if name not in _CODES}

    def worded(row: Mapping[str, Any]) -> dict[str, Any]:
        if row.get("verdict"):
            row = {**row, "verdict": words.name("status", row["verdict"])}
        return {heading: row[name] for name, heading in headings.items()} | {"currency": row["currency"]}

    money = [headings[name] for name in table.money]
    return ReportTable(words.name("report", table.name), [*headings.values()], map(worded, table.rows), money)
