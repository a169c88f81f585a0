import typer

from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.commands.payouts import outcomes, runs, sellers, sending

commands = typer.Typer()
payouts = options.group("Draft, approve and send payout runs, and record what became of them.")
for module in (runs, sending, outcomes):
    payouts.add_typer(module.commands)
commands.add_typer(sellers.commands, name="sellers", rich_help_panel="Paying sellers")
commands.add_typer(payouts, name="payouts", rich_help_panel="Paying sellers")
