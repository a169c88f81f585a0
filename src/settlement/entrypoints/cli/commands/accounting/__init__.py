import typer

from settlement.entrypoints.cli.commands.accounting import closing, explain, reports, statement

commands = typer.Typer()
for module in (statement, explain, reports, closing):
    commands.add_typer(module.commands)
