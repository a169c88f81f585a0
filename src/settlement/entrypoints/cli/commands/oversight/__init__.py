import typer

from settlement.entrypoints.cli.commands.oversight.doctor import doctor
from settlement.entrypoints.cli.commands.oversight.schemas import schemas

commands = typer.Typer()
commands.command(rich_help_panel="Operating")(doctor)
commands.add_typer(schemas, name="schemas", rich_help_panel="Operating")
