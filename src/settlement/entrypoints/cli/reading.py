"""The options of every command that reads a table."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, NamedTuple

import typer

from settlement.application.ports.files import DateOrder, DecimalMark, ReadOptions
from settlement.entrypoints.cli.session import business_zone, with_parameters
from settlement.entrypoints.schemas.fields import read_options


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading the file")


class Reading(NamedTuple):
    column: Annotated[list[str] | None, _option("The file's name for a column.", "OURS=THEIRS")] = None
    currency: Annotated[str | None, _option("For rows that name none.")] = None
    timezone: Annotated[str | None, _option("For times without an offset; by default the business one.")] = (
        None
    )
    encoding: Annotated[str | None, _option("If not UTF-8, UTF-16 or CP949.")] = None
    date_order: Annotated[DateOrder | None, _option("How to read 01/02/2026.")] = None
    decimal_mark: Annotated[DecimalMark | None, _option("How to read 1,234.")] = None
    sheet: Annotated[str | None, _option("Which sheet of a workbook.")] = None

    def options(self) -> ReadOptions:
        zone = self.timezone or business_zone().key
        return read_options(
            self.column or [],
            self.currency,
            zone,
            self.encoding,
            self.date_order,
            self.decimal_mark,
            self.sheet,
            business_zone(),
        )


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `reading: Reading` parameter into one option for each field."""

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        reading = Reading(**{name: arguments.pop(name) for name in Reading._fields})
        command(reading=reading, **arguments)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    parameters += inspect.signature(Reading).parameters.values()
    return with_parameters(gathering, parameters)
