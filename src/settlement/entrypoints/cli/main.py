"""The `settlement` command."""

import sys
import traceback
from importlib.metadata import version
from typing import Annotated

import typer

from settlement.application.errors import Unavailable
from settlement.domain.errors import Refusal
from settlement.entrypoints.cli.commands import (
    access,
    accounting,
    adjustments,
    amendments,
    checkout,
    encryption,
    feed,
    filings,
    imports,
    operations,
    payouts,
    proposals,
    reconciliation,
    servers,
    settling,
    tools,
)
from settlement.entrypoints.cli.output import note
from settlement.entrypoints.cli.streams import open_standard_streams
from settlement.entrypoints.interpreter import tune_for_batches
from settlement.entrypoints.remedies import for_commands

BAD_INPUT = 2
COULD_NOT_RUN = 3

cli = typer.Typer(
    help="Charge buyers once, settle and pay sellers, and prove the books.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for context in (
    tools,
    checkout,
    settling,
    amendments,
    adjustments,
    payouts,
    reconciliation,
    imports,
    accounting,
    filings,
    proposals,
    access,
    encryption,
    feed,
    servers,
    operations,
):
    cli.add_typer(context.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"settlement {version('settlement')}")
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    tune_for_batches()
    open_standard_streams()
    try:
        cli()
    except Refusal as refusal:
        note(f"error: {for_commands(refusal)}")
        sys.exit(BAD_INPUT)
    except Unavailable as outage:
        note(f"error: {for_commands(outage)}")
        sys.exit(COULD_NOT_RUN)
    except Exception:
        traceback.print_exc()
        sys.exit(COULD_NOT_RUN)  # not 1, which means that a check found differences
