from functools import partial
from typing import Annotated, Literal

import typer

from settlement.application.balances import SellerBalance, seller_balances
from settlement.application.transactions import BATCH_SIZE, every_row
from settlement.domain.split import Split
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, print_rows
from settlement.entrypoints.cli.session import session
from settlement.entrypoints.wire.sales import SETTLEMENT_FIELDS, settlement_fields

commands = typer.Typer()

TOTALS_FIELDS = ("period", "seller_id", "currency", "sales", "refunds", *Split._fields)


@commands.command(rich_help_panel="Settling")
def settlements(
    order: Annotated[str | None, options.id_option("--order", "Only this order.")] = None,
    seller: options.Seller = None,
    first: options.From = None,
    last: options.To = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List settlement rows. The days are settlement dates."""
    with session() as app, app.snapshot() as uow:
        page = partial(uow.settlement_reports.page, order_id=order, seller_id=seller, first=first, last=last)
        rows = every_row(
            lambda after: page(after=after, limit=10 * BATCH_SIZE), lambda row: (row.key, row.step), None
        )
        print_rows(SETTLEMENT_FIELDS, map(settlement_fields, rows), format, Split._fields)


@commands.command(rich_help_panel="Settling")
def totals(
    by: Literal["day", "month"] = "day",
    seller: options.Seller = None,
    first: options.From = None,
    last: options.To = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Each seller's totals, by the business day or month in which sales and refunds happened."""
    with session() as app, app.snapshot() as uow:
        rows = uow.settlement_reports.totals(by, seller_id=seller, first=first, last=last)
        print_rows(
            TOTALS_FIELDS, (row._asdict() | row.split._asdict() for row in rows), format, Split._fields
        )


@commands.command(rich_help_panel="Settling")
def balance(seller: options.IdArgument, format: FormatOption = Format.TABLE) -> None:
    """What a seller is owed, in each currency."""
    with session() as app, app.snapshot() as uow:
        rows = [row._asdict() for row in seller_balances(uow.ledger, seller)]
        print_rows(SellerBalance._fields, rows, format, ("payable", "reserve", "in_transit"))
