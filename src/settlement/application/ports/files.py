"""What file readers are told, what they hand to use cases, and how tables are written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import IO, Literal, NamedTuple, Protocol, TextIO
from zoneinfo import ZoneInfo

from settlement.application.ports.translations import Language
from settlement.domain.settling.sales import SaleOrRefund

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]
TableRows = Iterable[Sequence[str | int | Decimal | date | None]]


class TableWriter(Protocol):
    """Rows are streamed, and text never becomes a formula."""

    def write_csv(self, out: TextIO, header: Sequence[str], rows: TableRows) -> None: ...

    def write_xlsx(self, target: IO[bytes], sheets: Iterable[tuple[str, Sequence[str], TableRows]]) -> None:
        """Each sheet is a name, a header and rows."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a person tells us about a table that the table does not say itself."""

    # Our column's name to the file's heading. An empty heading says that the file has no such column.
    columns: Mapping[str, str] = field(default_factory=dict)
    currency: str | None = None  # for rows that name none
    timezone: ZoneInfo  # for times without an offset
    business_zone: ZoneInfo | None = None  # if it may be another than `timezone`
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    sheet: str | None = None


class FileColumn(NamedTuple):
    name: str
    heading: str  # one that the reader knows
    holds: str  # such as `amount` or `date`
    required: bool


class Glance(NamedTuple):
    """The top of a table, with account numbers masked."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    unread: Sequence[str]  # headings
    likelier_kind: str | None  # of file, if another reads more of its columns


class FileGuide(Protocol):
    def columns(self, kind: str, language: Language) -> list[FileColumn]:
        """Empty for a kind of file that is no table."""

    def glance(self, kind: str, path: Path, options: ReadOptions) -> Glance: ...


class OrderRow(NamedTuple):
    line: int
    item: SaleOrRefund


class AmendingRow(OrderRow):
    """One that says that it moves or voids something. As an orders file's row, it may only be a repeat."""
