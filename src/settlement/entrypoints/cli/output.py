"""Results go to standard output; notes and progress go to standard error."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any

import orjson
import typer
from rich.cells import cell_len

from settlement.domain.money import Money
from settlement.entrypoints.cli.session import table_writer

Row = Mapping[str, Any]
# A table's widths come from this many rows, so that it can be printed as it streams.
WIDTH_SAMPLE = 2000


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="JSON has minor units, the others major.")]


def print_rows(
    columns: Sequence[str], rows: Iterable[Row], format: Format, money: Collection[str] = ()
) -> int:
    """Print and count rows. The `money` columns hold minor units of the row's `currency`."""
    count = 0

    def counted() -> Iterator[Row]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    if format is Format.JSON:
        _print_json({name: row[name] for name in columns} for row in counted())
    else:
        cells = (
            [_in_major_units(row, name) if name in money else row[name] for name in columns]
            for row in counted()
        )
        if format is Format.CSV:
            table_writer().write_csv(sys.stdout, columns, cells)
        else:
            _print_table(columns, cells)
    sys.stdout.flush()
    return count


def note(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def progress(what: str, total: int | None = None, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. It is drawn only on a terminal."""
    # These are slow to import, and few commands need them.
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns()[:2],
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not (shown and sys.stderr.isatty()),
    ) as bar:
        yield partial(bar.advance, bar.add_task(what, total=total))


def _in_major_units(row: Row, name: str) -> Decimal | None:
    return None if row[name] is None else Money(row[name], row["currency"]).major


def _print_json(rows: Iterator[Row]) -> None:
    # Nothing is written before the first row is there, so that a refusal leaves no half array.
    opening = "[\n"
    for row in rows:
        sys.stdout.write(opening + orjson.dumps(row).decode())
        opening = ",\n"
    sys.stdout.write("[]\n" if opening == "[\n" else "\n]\n")


def _print_table(header: Sequence[str], rows: Iterator[list[Any]]) -> None:
    """Nothing is ever cut or wrapped: half an id or an amount would mislead."""
    sample = list(islice(rows, WIDTH_SAMPLE))
    if not sample:
        return note("Nothing to show.")
    by_column = list(zip(header, *sample, strict=True))
    widths = [max(cell_len(_shown(value)) for value in column) for column in by_column]
    numeric = [any(type(value) in (int, Decimal) for value in column) for column in by_column]
    for row in chain([header, ["─" * width for width in widths]], sample, rows):
        cells = []
        for value, width, right in zip(row, widths, numeric, strict=True):
            text = _shown(value)
            padding = " " * (width - (len(text) if text.isascii() else cell_len(text)))
            cells.append(padding + text if right else text + padding)
        print("  ".join(cells).rstrip())
    return None


def _shown(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case Decimal():
            return f"{value:,f}"
        case datetime():
            return value.isoformat(" ", "seconds")
    return printable(str(value))
