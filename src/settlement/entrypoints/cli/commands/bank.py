"""The bank's other movements, and the bank reconciliation."""

from typing import Annotated

import typer

from settlement.domain.accounting.months import parse_month
from settlement.domain.checks import Verdict
from settlement.domain.errors import Invalid
from settlement.domain.reconciliation.bank_bookings import BookingKind, BookLines, UnbookLine
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.commands.accounting import LanguageOption, Month, Output, ReportOption, show
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.proposing import Propose, Why, preview_or_propose
from settlement.entrypoints.cli.session import (
    Accounting,
    Proposals,
    Reconciliation,
    Tables,
    Translator,
    Who,
    injected,
)
from settlement.entrypoints.remedies import for_commands
from settlement.entrypoints.schemas.bank import (
    BookedLineRow,
    UnexplainedLineRow,
    reconciliation_table,
    unexplained_fields,
)
from settlement.entrypoints.wording import Wording

bank = options.group("Our own bank accounts, and what moves on them.")

_Lines = Annotated[
    list[int] | None,
    typer.Argument(min=0, max=options.MAX_SERIAL, metavar="[ID]...", help="As `bank lines` has it."),
]


@bank.command()
@injected
def lines(who: Who, service: Reconciliation, format: FormatOption = Format.TABLE) -> None:
    """List the lines that nothing explains, each with how lines like it have been booked."""
    columns = [
        name for name in UnexplainedLineRow.model_fields if format is Format.JSON or name != "booked_at"
    ]
    print_rows(columns, map(unexplained_fields, service.unexplained_lines(who)), format, ["amount"])


@bank.command()
@injected
def book(
    who: Who,
    service: Reconciliation,
    proposals: Proposals,
    ids: _Lines = None,
    kind: Annotated[
        BookingKind | None, typer.Option("--as", case_sensitive=False, help="What it is.")
    ] = None,
    seller: Annotated[str | None, options.id_option("--seller", "Who repays a debt.")] = None,
    suggested: Annotated[bool, typer.Option("--suggested", help="Every line that has a suggestion.")] = False,
    propose: Propose = False,
    reason: Why = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Explain lines that are neither a deposit nor a payout. A second person approves."""
    if suggested and not (ids or kind or seller):
        change = service.suggested_bookings(who)
    elif ids and kind and not suggested:
        change = BookLines.alike(ids, kind, seller)
    else:
        raise Invalid("--as", "give a line's id and --as KIND, or else --suggested alone")
    preview_or_propose(who, proposals, change, propose, reason, format)


@bank.command()
@injected
def bookings(who: Who, service: Reconciliation, format: FormatOption = Format.TABLE) -> None:
    """List the lines that have been booked."""
    rows = (each._asdict() for each in service.booked_lines(who))
    print_rows(list(BookedLineRow.model_fields), rows, format, ["amount"])


@bank.command()
@injected
def unbook(
    who: Who,
    proposals: Proposals,
    id: options.Serial,
    propose: Propose = False,
    reason: Why = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Undo a line's booking, so that it can be booked or matched again. A second person approves."""
    preview_or_propose(who, proposals, UnbookLine(id), propose, reason, format)


@bank.command()
@injected
def reconciliation(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
    month: Month,
    language: LanguageOption = "en",
    format: ReportOption = None,
    output: Output = None,
) -> None:
    """The statements' balance at a month's end, the ledger's, and each item between. Exits 1 unless it holds."""
    found = accounting.bank_reconciliation(who, parse_month(month))
    show(tables, reconciliation_table(found, Wording(translations, language)), format, output)
    faulty = [each for each in found if each.verdict is not Verdict.HOLDS]
    for each in faulty:
        note(
            f"{each.currency} {'fails' if each.verdict is Verdict.FAILS else 'is not proved'}: {for_commands(each.detail)}."
        )
    if faulty or not found:
        raise typer.Exit(1)
