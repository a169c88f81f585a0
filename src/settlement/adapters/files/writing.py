"""Every table that the product exports. Rows are streamed, and text never becomes a formula."""

import csv
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Any, TextIO

from settlement.adapters.files.cells import FORMULA_START

Value = str | int | Decimal | date | datetime | None

SHEET_ROWS = 1_048_575  # what Excel holds below a header
_EXCEL_DIGITS = 15
_MAX_NAME_LENGTH = 31
_NOT_IN_NAMES = str.maketrans(dict.fromkeys("[]:*?/\\'", " "))


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
    """Open a file with `newline=""`, and as `utf-8-sig` if it is meant for Excel. The header may be empty."""
    writer = csv.writer(out)
    writer.writerows([_for_csv(value) for value in row] for row in chain([header] if header else [], rows))


def _for_csv(value: Value) -> str | int | None:
    if isinstance(value, str):
        return "'" + value if FORMULA_START.match(value) else value
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.isoformat() if isinstance(value, date) else value


def write_xlsx(
    target: Path | IO[bytes], sheets: Iterable[tuple[str, Sequence[str], Iterable[Sequence[Value]]]]
) -> None:
    """Each sheet is a name, a header and rows. Rows that Excel cannot hold go on to further sheets."""
    from xlsxwriter import Workbook  # slow to import, and few commands need it

    with Workbook(target, {"constant_memory": True, "use_zip64": True}) as book:
        style = cache(lambda pattern: book.add_format({"num_format": pattern}))
        bold = book.add_format({"bold": True})
        for name, header, rows in sheets:
            remaining = iter(rows)
            ahead = list(islice(remaining, 1))
            while True:
                sheet = book.add_worksheet(_free_name(name, [s.name for s in book.worksheets()]))
                if header:
                    sheet.freeze_panes(1, 0)
                for column, heading in enumerate(header):
                    sheet.set_column(column, column, max(len(heading) + 2, 16))
                    _write_text(sheet, 0, column, heading, bold)
                for line, row in enumerate(islice(chain(ahead, remaining), SHEET_ROWS), 1 if header else 0):
                    for column, value in enumerate(row):
                        _write_cell(sheet, line, column, value, style)
                if not (ahead := list(islice(remaining, 1))):
                    break


def _write_cell(sheet: Any, line: int, column: int, value: Value, style: Any) -> None:
    if isinstance(value, str):
        _write_text(sheet, line, column, value, style("@"))
    elif isinstance(value, datetime):
        # An Excel time has no offset, so as a number it would not say which instant is meant.
        _write_text(sheet, line, column, value.isoformat(" "), style("@"))
    elif isinstance(value, date):
        sheet.write_datetime(line, column, value, style("yyyy-mm-dd"))
    elif value is not None:
        whole, point, fraction = f"{Decimal(value):f}".lstrip("-").partition(".")
        if len(whole + fraction) > _EXCEL_DIGITS:
            _write_text(sheet, line, column, f"{Decimal(value):f}", style("@"))
        else:
            sheet.write_number(line, column, value, style("#,##0" + point + "0" * len(fraction)))


def _write_text(sheet: Any, line: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # The library would take this for its own markup and write it unescaped.
        sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(line, column, text, style)


def _free_name(wanted: str, taken: list[str]) -> str:
    name = wanted.translate(_NOT_IN_NAMES).strip() or "Sheet"
    endings = chain([""], (f" ({number})" for number in count(2)))
    names = (name[: _MAX_NAME_LENGTH - len(ending)] + ending for ending in endings)
    return next(name for name in names if name.lower() not in map(str.lower, taken))
