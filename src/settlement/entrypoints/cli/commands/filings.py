"""Tax details, filings and the deadline report."""

from dataclasses import fields, replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from settlement.application.payouts.views import SellerFault
from settlement.domain.accounting.filings import WON, FilingKind, SetAside
from settlement.domain.errors import Invalid
from settlement.domain.money import Money
from settlement.domain.payouts.deadline import CountedFrom, Overdue
from settlement.domain.payouts.sellers import Seller, SellerFileRow, TaxType
from settlement.domain.tax_details import TaxDetails
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.commands.accounting import destination
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import Accounting, Payouts, Tables, Translator, Who, injected
from settlement.entrypoints.cli.whole_files import OWNER_ONLY
from settlement.entrypoints.remedies import for_commands, remedied_fields
from settlement.entrypoints.schemas.filings import ending_of, write_filing
from settlement.entrypoints.schemas.tax_details import DatedTaxDetails, history_rows
from settlement.entrypoints.wording import Wording

commands = typer.Typer()
details = options.group("Sellers' tax details and the marketplace's own, by month.")
commands.add_typer(details, name="tax-details")

Detail = Annotated[str | None, typer.Option(show_default=False)]
Since = Annotated[
    date | None, options.day_option("--from", "Any day of an open month. Without it, the latest are mended.")
]


@details.command("set")
@injected
def set_details(
    who: Who,
    payouts: Payouts,
    seller_id: options.IdArgument,
    name: Detail = None,
    tax_type: TaxType | None = None,
    business_number: Detail = None,
    representative: Detail = None,
    address: Detail = None,
    business_type: Detail = None,
    business_item: Detail = None,
    email: Detail = None,
    industry_code: Detail = None,
    withholding: bool | None = None,
    since: Since = None,
) -> None:
    """Change some of a seller's tax details. An empty value removes one."""
    typed = (
        name,
        tax_type,
        business_number,
        representative,
        address,
        business_type,
        business_item,
        email,
        industry_code,
    )
    given: dict[str, Any] = {
        field: value or None
        for field, value in zip(TaxDetails._fields, typed, strict=True)
        if value is not None
    }
    if withholding is not None:
        given["withholding"] = withholding
    if name is not None:
        given["name"] = name
    stored = payouts.seller(who, seller_id)
    seller = replace(stored, **given, tax_details_from=since)
    unstated = frozenset({field.name for field in fields(Seller)} - given.keys())
    note(
        "Changed."
        if payouts.save_seller(who, SellerFileRow(seller, unstated)).changed
        else "Nothing was changed."
    )


@details.command()
@injected
def set_marketplace(
    who: Who,
    accounting: Accounting,
    name: Annotated[str, typer.Option()],
    business_number: Annotated[str, typer.Option()],
    representative: Annotated[str, typer.Option()],
    address: Annotated[str, typer.Option()],
    business_type: Annotated[str, typer.Option()],
    business_item: Annotated[str, typer.Option()],
    email: Annotated[str, typer.Option()],
    since: Since = None,
) -> None:
    """Give the marketplace's own details, which every filing needs."""
    given = TaxDetails(
        name, None, business_number, representative, address, business_type, business_item, email
    )
    note("Changed." if accounting.save_marketplace(who, given, since) else "Nothing was changed.")


@details.command()
@injected
def show(
    who: Who,
    payouts: Payouts,
    accounting: Accounting,
    seller_id: Annotated[
        str | None, typer.Argument(parser=options.parse_id, help="By default, the marketplace itself.")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Tax details by the month from which they apply, the latest first."""
    if seller_id:
        history = payouts.tax_history(who, payouts.seller(who, seller_id).seller_id)
    else:
        history = accounting.marketplace(who)
    print_rows(list(DatedTaxDetails.model_fields), history_rows(history), format)


@details.command()
@injected
def to_mend(who: Who, payouts: Payouts, format: FormatOption = Format.TABLE) -> None:
    """List stored details that would now be refused. Exits 1 if there are any."""
    rows = (fault._asdict() for faults in payouts.sellers_to_mend(who) for fault in faults)
    if print_rows(SellerFault._fields, rows, format):
        raise typer.Exit(1)


@commands.command()
@injected
def filing(
    who: Who,
    accounting: Accounting,
    tables: Tables,
    translations: Translator,
    kind: FilingKind,
    period: Annotated[
        str, typer.Argument(help="Such as 2026-03. Sales take a quarter too, such as 2026-Q1.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="A .zip for invoices, or else an .xlsx."),
    ] = None,
    seller: options.Seller = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Write it although sellers' details are lacking.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Write a Korean tax filing, and list what is not in it. Without a file, it only checks.

    Exits 1 if any seller's details are lacking.
    """
    if output is None:
        made: Any = accounting.check_filing(who, kind, period, seller)
        rows = made.rows
    else:
        if output.suffix.lower() != f".{ending_of(kind)}":
            raise Invalid("--output", "must end in .{ending}", ending=ending_of(kind))
        made = accounting.export_filing(who, kind, period, seller, partial)
        rows = len(made.filed)
        with destination(output, OWNER_ONLY) as out:
            write_filing(tables, out, made, Wording(translations, "ko"))
    rest = [row._asdict() | {"list": name} for name in ("lacking", "apart") for row in getattr(made, name)]
    if rest or format is not Format.TABLE:
        print_rows(("list", *SetAside._fields), rest, format, ("amount", "tax"))
    note(f"In the filing: {rows:,} rows, {Money(made.amount, WON)}, with tax of {Money(made.tax, WON)}.")
    note(f"To file by hand: {len(made.apart):,}. Left out for lack of details: {len(made.lacking):,}.")
    if made.lacking:
        raise typer.Exit(1)


@commands.command()
@injected
def overdue(
    who: Who,
    payouts: Payouts,
    days: Annotated[int | None, typer.Option(help="By default SETTLEMENT_PAYOUT_DEADLINE_DAYS.")] = None,
    counted_from: Annotated[CountedFrom | None, typer.Option(help="The sale's day, or its due date.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Money that is older than the deadline and still unpaid, by seller and reason. Exits 1 if there is any."""
    found = payouts.overdue(who, days, counted_from).overdue
    rows = (remedied_fields(row, for_commands) for row in found)
    if print_rows(Overdue._fields, rows, format, ("amount",)):
        raise typer.Exit(1)
