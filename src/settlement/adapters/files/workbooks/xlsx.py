"""The cells of an xlsx file (ECMA-376), a row at a time. Only the shared strings are held.

Spreadsheet libraries either set memory aside for a sheet's whole rectangle, or fail on the loose
styles that exports write. None tells a formula that was never calculated from an empty cell.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from string import ascii_letters, digits

from settlement.adapters.files.sources import MAX_LINE_LENGTH, refusal
from settlement.adapters.files.workbooks.package import Package, XmlElement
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

MAX_SHARED_TEXT_BYTES = 300 * 1024**2
MAX_COLUMNS = 16_384  # Excel's own

_SHARED_STRINGS, _STYLES = "xl/sharedStrings.xml", "xl/styles.xml"
# 27 to 36 and 50 to 58 are East Asian, such as 2026년 03월 02일.
_BUILT_IN_DATE_FORMATS = {str(n) for n in (*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59))}
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^][]*\]')
_DATE_FORMAT = re.compile(r"[^;]*[dmyhs]", re.IGNORECASE)
_ESCAPED_CHARACTER = re.compile(r"_x(00[0-9A-Fa-f]{2})_")


def xlsx_sheets(path: Path) -> list[Worksheet]:
    package = Package(path)
    with package.refusing_damage():
        return _Workbook(package).sheets


class _Workbook:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._from_1904 = False
        self.sheets: list[Worksheet] = []
        parts = {
            link["Id"]: "xl/" + link["Target"].removeprefix("/").removeprefix("xl/")
            for name, link, _ in package.elements("xl/_rels/workbook.xml.rels")
            if name == "Relationship"
        }
        taken = set()
        for name, attributes, _ in package.elements("xl/workbook.xml"):
            if name == "workbookPr" and "date1904" in attributes:
                self._from_1904 = attributes["date1904"] in ("1", "true")
            elif name == "sheet":
                part = parts[{key.rpartition(":")[2]: value for key, value in attributes.items()}["id"]]
                if part.lower() in taken:
                    raise ValueError("two sheets are one part")
                taken.add(part.lower())
                visible = attributes.get("state", "visible") == "visible"
                rows = partial(self._filled_rows, part)
                self.sheets.append(Worksheet(package.path, attributes["name"], visible, rows))
        self._strings = list(self._shared_strings()) if package.has(_SHARED_STRINGS) else []
        self._formats = _formats(package.elements(_STYLES)) if package.has(_STYLES) else {}

    def _shared_strings(self) -> Iterator[str]:
        held = 0
        for name, _, text in _with_whole_texts(self._package.elements(_SHARED_STRINGS)):
            if name == "si":
                held += sys.getsizeof(text)
                if held > MAX_SHARED_TEXT_BYTES:
                    raise refusal(
                        self._package.path,
                        "has more text than the limit of {limit} MB; save it as CSV",
                        limit=MAX_SHARED_TEXT_BYTES // 1024**2,
                    )
                yield text

    def _filled_rows(self, part: str) -> FilledRows:
        """A row or a cell that does not give its place follows the one before."""
        filled: dict[int, str] = {}
        line, column, reference = 0, -1, ""
        value: str | None = None
        formula = False
        with self._package.refusing_damage():
            for name, attributes, text in _with_whole_texts(self._package.elements(part)):
                if name == "v":
                    value = value or text
                elif name == "is":
                    value = text
                elif name == "f":
                    formula = True
                elif name == "c":
                    reference = attributes.get("r", "")
                    column = _column_of(reference.rstrip(digits)) if reference else column + 1
                    if text := self._text_of(attributes, value, formula):
                        if column >= MAX_COLUMNS or column in filled:
                            raise ValueError("a cell is outside the sheet, or on top of another")
                        filled[column] = text
                    value, formula = None, False
                elif name == "row":
                    line = _line_after(line, reference, attributes)
                    if filled:
                        yield line, filled
                    filled, column, reference = {}, -1, ""

    def _text_of(self, cell: Mapping[str, str], value: str | None, formula: bool) -> str:
        kind = cell.get("t", "n")
        if kind == "e" or (formula and (value is None if kind == "str" else not value)):
            return FAILED_FORMULA
        if not value:
            return ""
        if kind == "s":
            if (index := int(value)) < 0:
                raise IndexError(index)
            return self._strings[index]
        if kind == "b":
            return str(value.strip() not in ("0", "false"))
        if kind != "n":
            return value
        try:
            number = float(value)
        except ValueError:
            return value  # some exports leave the type out
        format = self._formats.get(cell.get("s", ""), GENERAL)
        return date_text(number, self._from_1904) if format is None else number_text(number, format)


def _with_whole_texts(elements: Iterable[XmlElement]) -> Iterator[XmlElement]:
    """Gives a string, shared or inline, the text of its runs, without their phonetic guides."""
    whole = before_run = ""
    for element in elements:
        name, attributes, text = element
        if name == "t":
            before_run, whole = whole, whole + text
            if len(whole) > MAX_LINE_LENGTH:
                raise ValueError("no cell holds so much")
        elif name == "rPh":
            whole = before_run
        elif name == "si" or name == "is":
            yield name, attributes, _ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), whole)
            whole = before_run = ""
        else:
            yield element


def _formats(elements: Iterable[XmlElement]) -> dict[str, NumberFormat | None]:
    """How each style shows a number. None is for one that shows it as a date."""
    by_id: dict[str, NumberFormat | None] = dict.fromkeys(_BUILT_IN_DATE_FORMATS)
    styles: list[NumberFormat | None] = []
    for name, attributes, _ in elements:
        if name == "numFmt":
            code = attributes.get("formatCode", "")
            is_date = _DATE_FORMAT.match(_FORMAT_LITERALS.sub("", code))
            by_id[attributes.get("numFmtId", "")] = None if is_date else number_format(code)
        elif name == "xf":
            styles.append(by_id.get(attributes.get("numFmtId", "0"), GENERAL))
        elif name == "cellStyleXfs":  # named styles, which cells do not point at
            styles.clear()
        elif name == "cellXfs":
            break
    return {str(index): format for index, format in enumerate(styles) if format != GENERAL}


@lru_cache(maxsize=MAX_COLUMNS)
def _column_of(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError("not a column")
    return sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(letters.upper()[::-1])) - 1


def _line_after(previous: int, last_cell: str, row: Mapping[str, str]) -> int:
    line = int(last_cell.lstrip(ascii_letters) or row.get("r") or previous + 1)
    if line <= previous:
        raise ValueError("the rows are out of order")
    return line
