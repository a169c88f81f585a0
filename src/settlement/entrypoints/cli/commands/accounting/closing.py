from typing import Annotated

import typer

from settlement.application.accounting.closing import Check, close_month, preview_close
from settlement.application.accounting.invoicing import issue_invoices
from settlement.application.accounting.months import parse_month
from settlement.application.transactions import transact
from settlement.domain.access import Permission
from settlement.entrypoints.accounting.reports import invoices_table
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.commands.accounting import saving
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import actor, session

commands = typer.Typer()
invoices = options.group("Monthly fee invoices.")
commands.add_typer(invoices, name="invoices", rich_help_panel=saving.PANEL)


@invoices.command()
def issue(month: saving.Month, format: FormatOption = Format.TABLE) -> None:
    """Invoice a month that is over. Run again, it amends the invoices whose fees have changed."""
    period = parse_month(month)
    with session() as app:
        who = actor(app, Permission.ACCOUNT)
        issued = transact(app.begin, lambda uow: issue_invoices(uow, period, who))
    if issued or format is not Format.TABLE:
        saving.show(invoices_table(issued), format.value, None)
    amendments = sum(invoice.amends is not None for invoice in issued)
    note(f"Issued for {period:%Y-%m}: {len(issued) - amendments:,} original, {amendments:,} amending.")


@invoices.command("list")
def list_invoices(
    month: Annotated[str | None, typer.Argument(help="Such as 2026-03. By default, every month.")] = None,
    seller: options.Seller = None,
    format: saving.FormatOption = None,
    output: saving.Output = None,
) -> None:
    """List invoices, each followed by its amendments."""
    period = None if month is None else parse_month(month)
    with session() as app, app.snapshot() as uow:
        saving.show(invoices_table(uow.invoices.issued(period, seller)), format, output)


@commands.command(rich_help_panel=saving.PANEL)
def close(
    month: saving.Month,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only run the checks.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Check a month, invoice it, and freeze it for good with all before it. Exits 1 if a check fails."""
    period = parse_month(month)
    with session() as app:
        if dry_run:
            with app.snapshot() as uow:
                closing = preview_close(uow, period)
        else:
            closing = close_month(app.begin, period, actor(app, Permission.ACCOUNT))
    if closing.checks or format is not Format.TABLE:
        print_rows(Check._fields, (check._asdict() for check in closing.checks), format)
    if not closing.checks:
        note(f"{period:%Y-%m} is closed already.")
    elif closing.closed:
        note(f"Closed {period:%Y-%m}. Invoices issued: {closing.invoices_issued:,}.")
    elif closing.ready:
        note(f"{period:%Y-%m} is ready to close.")
    else:
        note(f"{period:%Y-%m} cannot be closed yet. Nothing was changed.")
        raise typer.Exit(1)


@commands.command(rich_help_panel=saving.PANEL)
def periods(format: FormatOption = Format.TABLE) -> None:
    """List the closes: which month, when and by whom."""
    with session() as app, app.snapshot() as uow:
        print_rows(
            ("month", "closed_at", "closed_by"), (row._asdict() for row in uow.periods.closed()), format
        )
