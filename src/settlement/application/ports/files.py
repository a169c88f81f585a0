"""What file readers are told, what they hand to use cases, and how tables are written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import IO, Literal, NamedTuple, Protocol, TextIO
from zoneinfo import ZoneInfo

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


class OrderRow(NamedTuple):
    line: int
    item: SaleOrRefund


class AmendingRow(OrderRow):
    """One that says that it moves or voids something. As an orders file's row, it may only be a repeat."""
