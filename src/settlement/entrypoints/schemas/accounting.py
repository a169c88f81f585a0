"""Accounting reports, statements and explanations as files, as a page and as JSON."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from io import TextIOWrapper
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

import orjson

from settlement.application.accounting import views
from settlement.application.ports.files import TableWriter
from settlement.domain.accounting.cover import Cover
from settlement.domain.accounting.explanations import CalculationStep
from settlement.domain.accounting.invoices import INVOICE_COLUMNS, INVOICE_MONEY, Invoice, invoice_row
from settlement.domain.accounting.month_end_steps import month_end_steps
from settlement.domain.accounting.statements import (
    FEE_LINE,
    STATEMENT_COLUMNS,
    STATEMENT_MONEY,
    SellerStatement,
    fees_of,
    statement_rows,
    summary_of,
    total_of,
)
from settlement.domain.checks import Verdict
from settlement.domain.money import Money
from settlement.domain.settling.contracts import percent
from settlement.entrypoints.wording import Wording, figure

if TYPE_CHECKING:
    from jinja2 import Template

FileFormat = Literal["json", "csv", "xlsx"]
PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class ReportTable(NamedTuple):
    name: str
    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]
    money: Collection[str]  # columns in minor units of the row's `currency`
    nested: Sequence[str] = ()  # further fields, which only JSON can hold

    def cells(self) -> Iterator[list[Any]]:
        """With money in major units."""
        for row in self.rows:
            yield [
                Money(row[name], row["currency"]).major
                if name in self.money and row[name] is not None
                else row[name]
                for name in self.columns
            ]


def write_table(tables: TableWriter, out: IO[bytes], table: ReportTable, format: FileFormat) -> None:
    """JSON is one array."""
    if format == "xlsx":
        tables.write_xlsx(out, [(table.name, table.columns, table.cells())])
    elif format == "csv":
        text = TextIOWrapper(out, "utf-8-sig", newline="")  # without the mark, Excel garbles Korean
        tables.write_csv(text, table.columns, table.cells())
        text.detach()
    else:
        names = *table.columns, *table.nested
        out.write(b"[")
        for position, row in enumerate(table.rows):
            out.write(b",\n" * bool(position) + orjson.dumps({name: row[name] for name in names}))
        out.write(b"]\n")


def statement_table(
    statements: Sequence[SellerStatement], format: str, wording: Wording, *, language_given: bool = True
) -> ReportTable:
    """JSON has names for programs, as has CSV unless a language is asked for. The rest have words."""
    rows = statement_rows(statements)
    if format == "json" or (format == "csv" and not language_given):
        return ReportTable("statement", STATEMENT_COLUMNS, rows, STATEMENT_MONEY)
    words, kind_name = wording.statement_words(), cache(wording.kind_name)
    fee_column = words["kind" if format == "table" else "description"]  # a terminal shows no description
    worded = (
        {words[name]: value for name, value in row.items()}
        | {"currency": row["currency"], words["kind"]: kind_name(str(row["kind"]))}
        | ({fee_column: wording.fee_name(str(row["description"]))} if row["kind"] == FEE_LINE else {})
        for row in rows
    )
    columns, money = ([words[name] for name in names] for names in (STATEMENT_COLUMNS, STATEMENT_MONEY))
    return ReportTable(words["title"], columns, worded, money)


def invoices_table(invoices: Iterable[Invoice]) -> ReportTable:
    return ReportTable("invoices", INVOICE_COLUMNS, map(invoice_row, invoices), INVOICE_MONEY, ("fees",))


def invoice_lines_table(invoices: Iterable[Invoice], wording: Wording) -> ReportTable:
    rows = (
        invoice_row(invoice)
        | {"fee_name": name, "description": wording.fee_name(name)}
        | {"amount": amount, "vat": tax, "total": amount + tax}
        for invoice in invoices
        for name, amount, tax in invoice.figures.fees
        if amount or tax
    )
    money = "amount", "vat", "total"
    head = INVOICE_COLUMNS[: INVOICE_COLUMNS.index("currency") + 1]
    return ReportTable("invoice-lines", (*head, "fee_name", "description", *money), rows, money)


def sales_table(sales: Iterable[views.QuarterSales]) -> ReportTable:
    money = "taxable", "exempt", "total", "platform_discount"
    return ReportTable("sales", views.QuarterSales._fields, (row._asdict() for row in sales), money)


def withholding_table(totals: Iterable[views.WithholdingTotal]) -> ReportTable:
    money = "base", "income_tax", "local_tax", "withheld"
    return ReportTable(
        "withholding", views.WithholdingTotal._fields, (row._asdict() for row in totals), money
    )


def trial_balance_table(balances: Iterable[views.AccountBalance], wording: Wording) -> ReportTable:
    rows = (row._asdict() | {"account_name": wording.account_name(row.account)} for row in balances)
    money = "opening", "change", "debit", "credit"
    return ReportTable("trial-balance", ("currency", "account", "account_name", *money), rows, money)


def journal_table(lines: Iterable[views.JournalLine], wording: Wording) -> ReportTable:
    account_name, memo = cache(wording.account_name), cache(wording.kind_name)
    rows = (
        line._asdict() | {"account_name": account_name(line.account), "memo": memo(line.kind, line.fee_name)}
        for line in lines
    )
    columns = [*views.JournalLine._fields]
    columns.insert(columns.index("fee_name"), "memo")
    columns.insert(columns.index("account_code") + 1, "account_name")
    return ReportTable("journal", columns, rows, ("debit", "credit"))


def cover_table(report: Iterable[Cover]) -> ReportTable:
    money = (
        *("sellers", "in_transit", "buyers", "owed"),
        *("bank_closing", "movements", "bank", "rails", "gateways", "held", "surplus", "sellers_in_debt"),
    )
    columns = "day", "currency", "verdict", "short", "bank_day", *money, "detail"
    return ReportTable(
        "cover", columns, ({name: getattr(each, name) for name in columns} for each in report), money
    )


def check_rows(closing: views.Closing, with_remedy: Callable[[str], str]) -> list[dict[str, object]]:
    reasons = {waiver.name: waiver.reason for waiver in closing.waived}
    return [
        {"name": name, "verdict": verdict, "passed": verdict is Verdict.HOLDS}
        | {"waived": reasons.get(name), "detail": str(with_remedy(detail))}
        for name, verdict, detail in closing.checks
    ]


def close_row(record: views.CloseRecord) -> dict[str, Any]:
    return record._asdict() | {"waived": [waiver._asdict() for waiver in record.waived]}


def write_statement_page(out: IO[bytes], statements: Sequence[SellerStatement], wording: Wording) -> None:
    """One printable page, which loads nothing and runs nothing."""
    pieces = _statement_template().generate(
        statements=statements,
        language=wording.language,
        policy=PAGE_POLICY,
        words=wording.statement_words(),
        kind_name=cache(wording.kind_name),
        long_day=wording.long_day,
        figure=lambda amount, currency: figure(Money(amount, currency).major),
        label=wording.label,
        fee_name=cache(wording.fee_name),
        fees_of=fees_of,
        month_end_steps=month_end_steps,
        month_name=wording.month_name,
        working=wording.working,
        shown=wording.shown,
        summary_of=summary_of,
        total_of=total_of,
    )
    out.writelines(piece.encode() for piece in pieces)


@cache
def _statement_template() -> "Template":
    import jinja2  # slow to import, and few commands need it

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("statement.html")


def explanation_fields(explanation: views.Explanation, wording: Wording) -> dict[str, Any]:
    """Only `label` and `working` depend on the language."""
    return explanation._asdict() | {
        "sections": [
            section._asdict()
            | {
                "label": wording.label(section.kind),
                "steps": [_step_fields(step, wording) for step in section.steps],
                "dates": [_step_fields(step, wording) for step in section.dates],
            }
            for section in explanation.sections
        ],
        "entries": [_entry_fields(entry, wording) for entry in explanation.entries],
        "events": [e._asdict() | {"label": wording.event_name(e.type)} for e in explanation.events],
        "items": [item._asdict() | {"label": wording.kind_name(item.kind)} for item in explanation.items],
    }


def _step_fields(step: CalculationStep, wording: Wording) -> dict[str, Any]:
    return step._asdict() | {
        "value": _plain(step.value),
        "inputs": {name: _plain(value) for name, value in step.inputs.items()},
        "label": wording.label(step.name, step.fee_name),
        "working": wording.working(step),
    }


def _entry_fields(entry: views.BookedEntry, wording: Wording) -> dict[str, Any]:
    postings = [
        p._asdict()
        | {"seller_id": p.seller_id or None, "fee_name": p.fee_name or None}
        | {"label": wording.account_name(p.account, p.fee_name)}
        for p in entry.postings
    ]
    worded = {"period": f"{entry.period:%Y-%m}", "label": wording.kind_name(entry.kind)}
    return entry._asdict() | worded | {"postings": postings}


def _plain(value: object) -> object:
    match value:
        case Money():
            return value.amount
        case Fraction():
            return percent(value)
        case list():
            return [_plain(item) for item in value]
    return value
