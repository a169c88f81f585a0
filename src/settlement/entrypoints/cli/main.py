"""The `settlement` command. It lists every command, and loads only the one that is named."""

import atexit
import gc
import sys
import traceback
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from settlement.application.errors import Unavailable
from settlement.domain.errors import Refusal
from settlement.entrypoints.cli.contents import MODULE_OF, PANELS
from settlement.entrypoints.cli.streams import open_standard_streams
from settlement.entrypoints.interpreter import tune_for_batches

BAD_INPUT = 2
COULD_NOT_RUN = 3


def load_command(name: str) -> Any:
    return _group_of(MODULE_OF[name]).commands[name]


@cache
def _group_of(module: str) -> TyperGroup:
    gc.disable()
    try:
        if module != MODULE_OF["serve"]:
            _import_injector_alone()
        return typer.main.get_group(import_module(f"settlement.entrypoints.cli.commands.{module}").commands)
    finally:
        gc.freeze()  # code lasts as long as the process, so searching it for garbage is waste
        gc.enable()


def _import_injector_alone() -> None:
    """It imports each library that it has support for, if it can. Only a server has a use for these."""
    hidden = {"fastapi.params", "starlette.requests", "werkzeug.local", "yaml"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail
    try:
        import_module("dependency_injector.containers")
    finally:
        for name in hidden:
            del sys.modules[name]


class LoadingGroup(TyperGroup):
    """Its own commands have only a name and a summary, which is enough for help and for suggestions."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, load_command(name) if name else None, rest


cli = typer.Typer(
    cls=LoadingGroup,
    help="Charge buyers once, settle and pay sellers, and prove the books.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, listed in PANELS.items():
    for command in listed:
        cli.command(command.name, help=command.summary, rich_help_panel=panel)(lambda: None)
# Python would otherwise search all that is left for garbage, on its way out.
atexit.register(gc.freeze)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"settlement {version('settlement')}")
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _report(error: Refusal | Unavailable) -> None:
    # Imported here, as `--help` needs neither.
    from settlement.entrypoints.cli.output import note
    from settlement.entrypoints.remedies import for_commands

    note(f"error: {for_commands(error)}")


def main() -> None:
    tune_for_batches()
    open_standard_streams()
    try:
        cli()
    except Refusal as refusal:
        _report(refusal)
        sys.exit(BAD_INPUT)
    except Unavailable as outage:
        _report(outage)
        sys.exit(COULD_NOT_RUN)
    except Exception:
        traceback.print_exc()
        sys.exit(COULD_NOT_RUN)  # not 1, which means that a check found differences
