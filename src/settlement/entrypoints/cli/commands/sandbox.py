import typer

from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, print_rows
from settlement.entrypoints.cli.session import session

commands = typer.Typer()
sandbox = options.group("The gateway that moves no real money.")
commands.add_typer(sandbox, name="sandbox", rich_help_panel="Payments")


@sandbox.command()
def charges(format: FormatOption = Format.TABLE) -> None:
    """List the charges in the sandbox's own books, oldest first."""
    with session() as app:
        columns = ["order_id", "attempt_id", "amount", "refunded", "currency", "charged_at"]
        rows = (charge._asdict() for charge in app.sandbox().charges())
        print_rows(columns, rows, format, money={"amount", "refunded"})
