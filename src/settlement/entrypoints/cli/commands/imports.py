import typer

from settlement.domain.imports import Withdrawal
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, print_rows
from settlement.entrypoints.cli.proposing import Propose, Why, preview_or_propose
from settlement.entrypoints.cli.session import Proposals, Reconciliation, Who, injected
from settlement.entrypoints.schemas.imports import IMPORT_FIELDS, import_fields

commands = typer.Typer()
imports = options.group("The gateway reports, bank statements and orders files that were taken in.")
commands.add_typer(imports, name="imports")


@imports.command("list")
@injected
def list_imports(who: Who, service: Reconciliation, format: FormatOption = Format.TABLE) -> None:
    """List them, oldest first."""
    columns = [
        name for name in IMPORT_FIELDS if format is not Format.TABLE or not name.startswith("withdrawn")
    ]
    print_rows(columns, map(import_fields, service.each_import(who)), format)


@imports.command()
@injected
def withdraw(
    who: Who,
    proposals: Proposals,
    id: options.Serial,
    propose: Propose = False,
    reason: Why = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Take back a wrong file, with all that followed from it. It previews unless you propose it."""
    preview_or_propose(who, proposals, Withdrawal(id), propose, reason, format)
