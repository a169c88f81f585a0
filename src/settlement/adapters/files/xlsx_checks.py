"""What must be known about an xlsx file before the library loads it.

The library sets memory aside for the whole rectangle between a sheet's outermost cells, and it
reads an error such as #N/A, or a formula that was never calculated, as an empty cell. That would
turn a failed lookup into "no discount".
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from settlement.adapters.files.sources import MAX_UNPACKED_BYTES, MAX_WORKBOOK_CELLS, refusal

_CHUNK_BYTES = 4 * 1024**2
_FILLED_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^<>/]*>')
_FILLED_LINE = re.compile(rb' r="[A-Z]{1,3}(\d{1,10})"[^<>/]*>')
_ERROR_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>]* t="e"')
_UNCALCULATED_CELL = re.compile(
    rb' r="([A-Z]{1,3})(\d{1,10})"(?![^<>]* t="str")[^<>]*><f[^<>]*>[^<>]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_ERROR = "#VALUE!"


class XlsxChecks:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._cells = 0
        with self._archive() as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise refusal(path, f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // 1024**2:,} MB")
            links = fromstring(_head(archive, "xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            self._parts = {
                sheet.get("name"): "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
                for sheet in fromstring(_head(archive, "xl/workbook.xml")).iterfind(".//{*}sheet")
                for attribute, link in sheet.items()
                if attribute.endswith("}id")
            }

    def check_sheet(self, name: str) -> dict[int, dict[int, str]]:
        """Refuse a sheet that spans too many cells, and return its errors by line and column."""
        errors: dict[int, dict[int, str]] = defaultdict(dict)
        width = height = 0
        with self._archive() as archive, archive.open(self._parts[name]) as part:
            rest = b""
            while chunk := part.read(_CHUNK_BYTES):
                xml = rest + chunk
                rest = xml[-10_000:]  # a cell may lie across two chunks
                width = max([width, *map(_column_number, set(_FILLED_COLUMN.findall(xml)))])
                height = max([height, *map(int, set(_FILLED_LINE.findall(xml)))])
                if self._cells + width * height > MAX_WORKBOOK_CELLS:
                    reason = f"sheet {name!r} spans at least {height:,} rows and {width:,} columns"
                    limit = f"a workbook's limit is {MAX_WORKBOOK_CELLS:,} cells, so save it as CSV"
                    raise refusal(self._path, f"{reason}; {limit}")
                for sign, pattern in ((b' t="e"', _ERROR_CELL), (b"</f>", _UNCALCULATED_CELL)):
                    for letters, line in pattern.findall(xml) if sign in xml else ():
                        errors[int(line)][_column_number(letters) - 1] = _ERROR
        self._cells += width * height
        return errors

    @contextmanager
    def _archive(self) -> Iterator[ZipFile]:
        try:
            with ZipFile(self._path) as archive:
                yield archive
        except (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ParseError, DefusedXmlException):
            raise refusal(self._path, "is damaged or not an Excel workbook; save it as xlsx or CSV") from None


def _head(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as part:
        return part.read(4 * _CHUNK_BYTES)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
