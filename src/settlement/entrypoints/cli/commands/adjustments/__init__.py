import typer

from settlement.entrypoints.cli.commands.adjustments import adjustments, corrections, opening
from settlement.entrypoints.cli.commands.contracts import contracts

commands = typer.Typer()
commands.add_typer(adjustments.commands, name="adjustments", rich_help_panel="Paying sellers")
commands.add_typer(opening.commands, name="opening", rich_help_panel="Accounting")
contracts.command()(corrections.correct)
contracts.add_typer(corrections.commands, name="corrections")
