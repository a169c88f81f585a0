"""Excel workbooks, xlsx and xls."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from settlement.adapters.files.cells import Number
from settlement.adapters.files.sources import Rows, refusal
from settlement.adapters.files.xlsx_checks import XlsxChecks

XLSX_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Worksheet:
    sheet: str
    cells: CalamineSheet
    errors: dict[int, dict[int, str]]  # by line and column
    separator: None = None

    def rows(self) -> Rows:
        if self.cells.start is None:
            return
        # The library starts at the first row, but at the first column in use.
        margin = [""] * self.cells.start[1]
        for line, values in enumerate(self.cells.iter_rows(), 1):
            cells = margin + [value if type(value) is str else _as_text(value) for value in values]
            if line in self.errors:
                for column, error in self.errors[line].items():
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = error
            yield line, cells


def worksheets(path: Path, wanted: str | None, zipped: bool) -> Iterator[Worksheet]:
    """The sheet asked for, or else each visible one."""
    checks = XlsxChecks(path) if zipped else None
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if wanted is None:
                names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            elif not (names := [s.name for s in sheets if s.name.casefold() == wanted.casefold()]):
                raise refusal(path, f"has no sheet {wanted!r}; --sheet can be {', '.join(book.sheet_names)}")
            for name in names:
                errors = checks.check_sheet(name) if checks else {}
                yield Worksheet(name, book.get_sheet_by_name(name), errors)
    except PasswordError:
        raise refusal(path, "is protected by a password; save a copy without one") from None
    except CalamineError as error:
        raise refusal(path, f"is damaged, locked or not an Excel workbook ({error})") from None


def _as_text(value: object) -> str:
    if type(value) is float:
        # Excel shows and keeps 15 digits; what lies beyond is the float's noise, as in 0.1 + 0.2.
        text = f"{value:.15g}"
        return Number(f"{Decimal(text):f}" if "e" in text else text)
    if type(value) is int:
        return Number(value)
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)
