"""What a sheet is in either format: rows of text, within the limits."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from settlement.adapters.files.cells import Number
from settlement.adapters.files.sources import (
    MAX_FILE_BYTES,
    MAX_LINE_LENGTH,
    MAX_WORKBOOK_CELLS,
    Rows,
    line_too_long,
    refusal,
)
from settlement.domain.fields import MAX_ID_LENGTH

# For any error, and for a formula that was never calculated. Read as empty, it would mean "no discount".
FAILED_FORMULA = "#VALUE!"
_EPOCH_1900, _EPOCH_1904 = date(1899, 12, 30), date(1904, 1, 1)
_YEAR_9996 = 2_957_004
_MILLISECONDS_A_DAY = 86_400_000
_UNSEEN_IN_A_FORMAT = re.compile(r'[_*].|\[[^][]*\]|\\? |""')  # padding, colours and conditions
_ONLY_DIGITS = re.compile(r"general|@|([#?,0]*)(?:\.[#?0]*)?(?:e[-+]0+)?", re.IGNORECASE)

# Each row that is not empty: its line, and the text of its filled cells by column, counted from 0.
FilledRows = Iterator[tuple[int, dict[int, str]]]


@dataclass(frozen=True)
class Worksheet:
    path: Path
    sheet: str
    visible: bool
    filled_rows: Callable[[], FilledRows]
    separator: None = None

    def rows(self) -> Rows:
        widest = characters = 0
        for line, filled in self.filled_rows():
            width = max(filled) + 1
            widest = max(widest, width)
            if line * widest > MAX_WORKBOOK_CELLS:
                raise refusal(
                    self.path,
                    "sheet {sheet!r} spans at least {rows:,} rows and {columns:,} columns; "
                    "a sheet's limit is {limit:,} cells, so save it as CSV",
                    sheet=self.sheet,
                    rows=line,
                    columns=widest,
                    limit=MAX_WORKBOOK_CELLS,
                )
            # Cells can share one text, so a small file may hold more than a text file is allowed.
            if (length := sum(map(len, filled.values()))) > MAX_LINE_LENGTH:
                raise line_too_long(self.path, line)
            if (characters := characters + length) > MAX_FILE_BYTES:
                raise refusal(
                    self.path, "holds more than the limit of {limit:,} characters", limit=MAX_FILE_BYTES
                )
            yield line, [filled.get(column, "") for column in range(width)]


class NumberFormat(NamedTuple):
    least_digits: int = 0  # 6 for 000000, which shows 732 as 000732
    decorated: bool = False


GENERAL = NumberFormat()


@lru_cache(maxsize=1024)
def number_format(code: str) -> NumberFormat:
    """What a format's code does to a number above zero."""
    if plain := _ONLY_DIGITS.fullmatch(_UNSEEN_IN_A_FORMAT.sub("", code).partition(";")[0]):
        return NumberFormat(min((plain[1] or "").count("0"), MAX_ID_LENGTH))
    return NumberFormat(decorated=True)


def number_text(value: float, format: NumberFormat = GENERAL) -> Number:
    # Excel shows and keeps 15 digits; what lies beyond is the float's noise, as in 0.1 + 0.2.
    text = f"{value:.15g}"
    text = f"{Decimal(text):f}" if "e" in text else text
    number = Number(text.zfill(format.least_digits) if text.isdecimal() else text)
    if format.decorated:
        number.decorated = True
    return number


def date_text(days: float, from_1904: bool) -> str:
    """A number that is formatted as a date or a time. One that cannot be either stays a number."""
    if not 0 <= days < _YEAR_9996:
        return number_text(days)
    epoch = datetime.combine(_EPOCH_1904 if from_1904 else _EPOCH_1900, time.min)
    moment = epoch + timedelta(milliseconds=round(days * _MILLISECONDS_A_DAY))
    if days < 1:
        return str(moment.time())
    return str(moment.date() if days.is_integer() else moment)
