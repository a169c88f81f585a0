"""Excel workbooks, xlsx and xls."""

from collections.abc import Iterator
from pathlib import Path

from settlement.adapters.files.sources import refusal
from settlement.adapters.files.workbooks.sheets import Worksheet
from settlement.adapters.files.workbooks.xlsx import xlsx_sheets

XLSX_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def worksheets(path: Path, wanted: str | None, zipped: bool) -> Iterator[Worksheet]:
    """The sheet asked for, or else each visible one."""
    from settlement.adapters.files.workbooks.xls import xls_sheets  # few commands need xlrd

    sheets = xlsx_sheets(path) if zipped else xls_sheets(path)
    if wanted is None:
        yield from (each for each in sheets if each.visible)
    elif named := [each for each in sheets if each.sheet.casefold() == wanted.casefold()]:
        yield from named
    else:
        names = ", ".join(each.sheet for each in sheets)
        raise refusal(path, "has no sheet {sheet!r}; it has {sheets}", sheet=wanted, sheets=names)
