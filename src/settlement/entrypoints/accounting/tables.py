"""A report's rows, and the files that they can be written to."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from io import TextIOWrapper
from typing import IO, Any, Literal, NamedTuple

import orjson

from settlement.domain.money import Money
from settlement.entrypoints.container.core import write_csv, write_xlsx

FileFormat = Literal["json", "csv", "xlsx"]


class Table(NamedTuple):
    name: str
    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]
    money: Collection[str]  # columns in minor units of the row's `currency`

    def cells(self) -> Iterator[list[Any]]:
        """With money in major units."""
        for row in self.rows:
            yield [
                Money(row[name], row["currency"]).major
                if name in self.money and row[name] is not None
                else row[name]
                for name in self.columns
            ]


def write_table(out: IO[bytes], table: Table, format: FileFormat) -> None:
    """JSON is one array."""
    if format == "xlsx":
        write_xlsx(out, [(table.name, table.columns, table.cells())])
    elif format == "csv":
        text = TextIOWrapper(out, "utf-8-sig", newline="")  # without the mark, Excel garbles Korean
        write_csv(text, table.columns, table.cells())
        text.detach()
    else:
        out.write(b"[")
        for position, row in enumerate(table.rows):
            out.write(b",\n" * bool(position) + orjson.dumps({name: row[name] for name in table.columns}))
        out.write(b"]\n")
