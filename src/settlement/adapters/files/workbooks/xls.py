"""The old binary format, whose sheets have at most 65,536 rows of 256 columns."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import xlrd

from settlement.adapters.files.sources import refusal
from settlement.adapters.files.workbooks.sheets import (
    FAILED_FORMULA,
    GENERAL,
    FilledRows,
    NumberFormat,
    Worksheet,
    date_text,
    number_format,
    number_text,
)


def xls_sheets(path: Path) -> list[Worksheet]:
    with _refusing_damage(path):
        book = xlrd.open_workbook(
            file_contents=path.read_bytes(),
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # a slip in the container, which many exports have
        )
        by_key = {key: number_format(each.format_str or "") for key, each in book.format_map.items()}
        formats: dict[int | None, NumberFormat] = {
            index: by_key.get(style.format_key, GENERAL) for index, style in enumerate(book.xf_list)
        }

    @lru_cache(maxsize=1)
    def load(index: int) -> xlrd.sheet.Sheet:
        with _refusing_damage(path):
            sheet = book.sheet_by_index(index)
        book.unload_sheet(index)
        return sheet

    def filled_rows(index: int) -> FilledRows:
        for line, row in enumerate(load(index).get_rows(), 1):
            texts = (_text_of(cell, formats.get(cell.xf_index, GENERAL), book.datemode == 1) for cell in row)
            if filled := {column: text for column, text in enumerate(texts) if text}:
                yield line, filled

    return [
        Worksheet(path, name, load(index).visibility == 0, partial(filled_rows, index))
        for index, name in enumerate(book.sheet_names())
    ]


def _text_of(cell: xlrd.sheet.Cell, format: NumberFormat, from_1904: bool) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER:
            return number_text(float(cell.value), format)
        case xlrd.XL_CELL_DATE:
            return date_text(float(cell.value), from_1904)
        case xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        case xlrd.XL_CELL_ERROR:
            return FAILED_FORMULA
    return str(cell.value)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception:  # the library meets damage with errors of any kind
        raise refusal(
            path, "is damaged, protected by a password or not an Excel workbook; save a copy as xlsx or CSV"
        ) from None
