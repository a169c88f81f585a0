"""Statements, explanations, reports and the close."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Literal, TypeVar, cast

import orjson
import typer

from settlement.application.accounting.views import WAIVABLE, CloseRecord
from settlement.application.ports.files import TableWriter
from settlement.application.ports.translations import Language
from settlement.domain.accounting.health import cover_check
from settlement.domain.accounting.months import parse_month, parse_months
from settlement.domain.accounting.statements import SellerStatement
from settlement.domain.checks import Verdict
from settlement.domain.errors import Invalid
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.explanations import print_explanation, print_month_end_fees
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows, printable
from settlement.entrypoints.cli.session import Accounting, Tables, Translator, Who, injected
from settlement.entrypoints.cli.whole_files import whole_file
from settlement.entrypoints.remedies import for_commands
from settlement.entrypoints.schemas import accounting as reports
from settlement.entrypoints.wording import Wording

FORMAT_HELP = "By default the output file's ending, or a table. JSON has minor units, the others major."

ReportFormat = Literal["table", "csv", "json", "xlsx"]
ReportOption = Annotated[ReportFormat | None, typer.Option("--format", help=FORMAT_HELP)]
Output = Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False, help="Write to this file.")]
LanguageOption = Annotated[Language, typer.Option("--language", "--lang")]
Month = Annotated[str, typer.Argument(metavar="MONTH", help="Such as 2026-03.")]
StatementFormat = Literal["table", "csv", "json", "xlsx", "html"]
F = TypeVar("F", bound=str)

CHECK_COLUMNS = ("name", "verdict", "passed", "waived", "detail")
_ALWAYS_SHOWN = ("booked_on", "kind", "order_id", "line_id", "reference")

commands = typer.Typer()
tax, invoices = options.group("Figures for tax returns."), options.group("Monthly fee invoices.")
commands.add_typer(tax, name="tax")
commands.add_typer(invoices, name="invoices")


@commands.command()
@injected
def statement(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
    seller: options.IdArgument,
    month: Annotated[
        str | None, typer.Argument(help="Such as 2026-03. By default, this month so far.")
    ] = None,
    first: options.From = None,
    last: options.To = None,
    currency: Annotated[str | None, typer.Option(help="Only this currency.")] = None,
    language: Annotated[
        Language | None,
        typer.Option("--language", "--lang", help="English by default. Without it, CSV has JSON's names."),
    ] = None,
    format: Annotated[StatementFormat | None, typer.Option("--format", help=FORMAT_HELP)] = None,
    output: Output = None,
) -> None:
    """A seller's opening balance, every line, and closing balance."""
    chosen: StatementFormat = chosen_format(format, output, also=("html",))
    wording = Wording(translations, language or "en")
    with accounting.statements(who, seller, month, first, last, currency and currency.upper()) as statements:
        if chosen == "html":
            with destination(output) as out:
                reports.write_statement_page(out, statements, wording)
        elif chosen == "table":
            _print_statements(statements, wording)
        else:
            table = reports.statement_table(statements, chosen, wording, language_given=bool(language))
            show(tables, table, chosen, output)


def _print_statements(statements: Sequence[SellerStatement], wording: Wording) -> None:
    """A terminal is narrow, so parts that this statement does not have get no column."""
    words = wording.statement_words()
    for each in statements:
        seller = f"{each.seller.name} ({each.seller.id})" if each.seller.name else each.seller.id
        print(
            printable(f"{words['title']} · {seller} · {each.first} – {each.last} · {each.currency}"),
            end="\n\n",
        )
        parts = each.columns_in_use()
        reserve = ["reserve_balance"] if "reserve" in parts or each.opening.reserve else []
        columns = [words[name] for name in (*_ALWAYS_SHOWN, *parts, "amount", "balance", *reserve)]
        table = reports.statement_table([each], "table", wording)
        print_rows(columns, table.rows, Format.TABLE, table.money)
        print_month_end_fees(each.month_end_fees(), wording)
        print()


@commands.command()
@injected
def explain(
    who: Who,
    accounting: Accounting,
    translations: Translator,
    id: Annotated[str, typer.Argument(parser=options.parse_id, metavar="ORDER|PAYOUT")],
    language: LanguageOption = "en",
    format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
) -> None:
    """Why this amount and this date: the contract, each step, the postings and the events."""
    found, wording = accounting.explain(who, id), Wording(translations, language)
    if format == "json":
        print(orjson.dumps([reports.explanation_fields(each, wording) for each in found]).decode())
    else:
        for each in found:
            print_explanation(each, wording)


@tax.command()
@injected
def sales(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    period: Annotated[str, typer.Argument(metavar="QUARTER|MONTH", help="Such as 2026-Q1 or 2026-03.")],
    seller: options.Seller = None,
    format: ReportOption = None,
    output: Output = None,
) -> None:
    """Each seller's sales in a quarter or a month, taxable and exempt, by payment method."""
    show(tables, reports.sales_table(accounting.sales(who, *parse_months(period), seller)), format, output)


@tax.command()
@injected
def withholding(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    month: Month,
    seller: options.Seller = None,
    format: ReportOption = None,
    output: Output = None,
) -> None:
    """Income tax and local tax withheld from each seller's payouts in a month."""
    totals = accounting.withholding(who, parse_month(month), seller)
    show(tables, reports.withholding_table(totals), format, output)


@commands.command()
@injected
def trial_balance(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
    month: Month,
    language: LanguageOption = "en",
    format: ReportOption = None,
    output: Output = None,
) -> None:
    """Every account's opening balance, change and closing balance."""
    balances = accounting.trial_balance(who, parse_month(month))
    show(tables, reports.trial_balance_table(balances, Wording(translations, language)), format, output)


@commands.command()
@injected
def journal(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
    month: Month,
    every_entry: Annotated[bool, typer.Option("--every-entry", help="Do not sum by day and kind.")] = False,
    language: LanguageOption = "en",
    format: ReportOption = None,
    output: Output = None,
) -> None:
    """A month's vouchers, to import into an accounting package."""
    lines = accounting.journal(who, parse_month(month), every_entry)
    show(tables, reports.journal_table(lines, Wording(translations, language)), format, output)


@commands.command()
@injected
def cover(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    first: options.From = None,
    last: options.To = None,
    format: ReportOption = None,
    output: Output = None,
) -> None:
    """What sellers and buyers are owed, against the bank's own balances and what gateways report as due.

    Shows the present, and exits 1 if it fails or is not proved. With days, lists the stored daily reports.
    """
    report = accounting.cover_report(who, first, last)
    show(tables, reports.cover_table(report), format, output)
    check = cover_check(report)
    if not (first or last) and check.verdict is not Verdict.HOLDS:
        note(f"Cover {'fails' if check.verdict is Verdict.FAILS else 'is not proved'}: {check.detail}.")
        raise typer.Exit(1)


@invoices.command()
@injected
def issue(
    who: Who, accounting: Accounting, tables: Tables, month: Month, format: FormatOption = Format.TABLE
) -> None:
    """Invoice a month that is over. Run again, it amends the invoices whose fees have changed."""
    period = parse_month(month)
    issued = accounting.issue_invoices(who, period)
    if issued or format is not Format.TABLE:
        show(tables, reports.invoices_table(issued), format.value, None)
    amendments = sum(invoice.amends is not None for invoice in issued)
    note(f"Issued for {period:%Y-%m}: {len(issued) - amendments:,} original, {amendments:,} amending.")


@invoices.command("list")
@injected
def list_invoices(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
    month: Annotated[str | None, typer.Argument(help="Such as 2026-03. By default, every month.")] = None,
    seller: options.Seller = None,
    by_fee: Annotated[bool, typer.Option("--by-fee", help="A row for each fee on each invoice.")] = False,
    language: LanguageOption = "en",
    format: ReportOption = None,
    output: Output = None,
) -> None:
    """List invoices, each followed by its amendments."""
    period = None if month is None else parse_month(month)
    found, wording = accounting.invoices(who, period, seller), Wording(translations, language)
    table = reports.invoice_lines_table(found, wording) if by_fee else reports.invoices_table(found)
    show(tables, table, format, output)


@commands.command()
@injected
def close(
    who: Who,
    accounting: Accounting,
    month: Month,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only run the checks.")] = False,
    waive: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"Close without this evidence: {', '.join(WAIVABLE)}. Repeatable."),
    ] = None,
    reason: Annotated[str, typer.Option(help="Why it is waived. The close shows it for good.")] = "",
    format: FormatOption = Format.TABLE,
) -> None:
    """Check a month, invoice it, and freeze it for good with all before it.

    Exits 1 if a check fails, or is not proved and not waived.
    """
    period = parse_month(month)
    closing = (accounting.preview_close if dry_run else accounting.close_month)(
        who, period, waive or (), reason
    )
    if closing.checks or format is not Format.TABLE:
        print_rows(CHECK_COLUMNS, reports.check_rows(closing, for_commands), format)
    for proposal in closing.proposals:
        note(f"Proposal {proposal.id} concerns this month, and is not booked: {proposal.description.summary}")
    if closing.blocking_checks:
        note(f"{period:%Y-%m} cannot be closed yet.")
        if unproved := [
            check.name for check in closing.blocking_checks if check.verdict is Verdict.NOT_PROVED
        ]:
            note(
                "A file that also covers days with no lines proves them if it is imported with --from and --to."
            )
            note(f"If the evidence cannot be had: --waive {' --waive '.join(unproved)} --reason WHY")
        raise typer.Exit(1)
    if not closing.checks:
        note(f"{period:%Y-%m} is closed already.")
    elif closing.closed:
        note(f"Closed {period:%Y-%m}. Invoices issued: {closing.invoices_issued:,}.")
    else:
        note(f"{period:%Y-%m} is ready to close.")
    for waiver in closing.waived:
        note(f"Waived {waiver.name}: {waiver.reason}")


@commands.command()
@injected
def periods(who: Who, accounting: Accounting, format: FormatOption = Format.TABLE) -> None:
    """List the closes: which month, when, by whom, and what evidence was waived."""
    rows = [reports.close_row(record) for record in accounting.closes(who)]
    if format is not Format.JSON:
        rows = [r | {"waived": "; ".join(f"{w['name']}: {w['reason']}" for w in r["waived"])} for r in rows]
    print_rows(CloseRecord._fields, rows, format)


def chosen_format(format: F | None, output: Path | None, *, also: tuple[str, ...] = ()) -> F:
    for_files = "csv", "json", "xlsx", *also
    if output is None:
        if format == "xlsx":
            raise Invalid("--output", "an xlsx workbook needs a file, such as --output report.xlsx")
        return cast(F, format or "table")
    chosen = format or output.suffix.lower().removeprefix(".")
    if chosen not in for_files:
        raise Invalid(
            "--format",
            "a file can be {formats}; name one, or end the file in it",
            formats=", ".join(for_files),
        )
    return cast(F, chosen)


@contextmanager
def destination(output: Path | None, mode: int = 0o666) -> Iterator[IO[bytes]]:
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        with whole_file(output, mode) as file:
            yield file
    except OSError as error:
        raise Invalid("--output", "cannot write {file}: {cause}", file=output, cause=error.strerror) from None
    note(f"Wrote {output}.")


def show(
    tables: TableWriter, table: reports.ReportTable, format: ReportFormat | None, output: Path | None
) -> None:
    chosen: ReportFormat = chosen_format(format, output)
    if output is None or chosen == "table":
        columns = (*table.columns, *table.nested) if chosen == "json" else table.columns
        print_rows(columns, table.rows, Format(chosen), table.money)
        return
    with destination(output) as out:
        reports.write_table(tables, out, table, chosen)
