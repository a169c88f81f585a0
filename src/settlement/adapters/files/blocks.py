"""Reading many tidy rows a column at a time, which is what makes a large file quick.

Each shortcut takes only text whose meaning is beyond doubt, and leaves the rest to the cell's own reader.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import repeat
from typing import Any

from settlement.adapters.files.columns import Cell
from settlement.application.errors import BadFile
from settlement.domain.fields import MAX_ID_LENGTH

BLOCK_ROWS = 250


def _each(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern}\n)*+", re.ASCII)


_IDS = _each(rf"[\w-]{{1,{MAX_ID_LENGTH}}}+")
_INSTANTS = _each(r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z|[-+]\d\d:\d\d)")
_AMOUNTS = {0: _each(r"-?\d{1,9}+"), 2: _each(r"-?\d{1,9}+\.\d\d")}


def blocks_of(rows: Iterator[tuple[int, list[str]]]) -> Iterator[list[tuple[int, list[str]]]]:
    """The rows before a fault in the file are handed over first."""
    block = []
    try:
        for row in rows:
            block.append(row)
            if len(block) == BLOCK_ROWS:
                yield block
                block = []
    except BadFile:
        yield block
        raise
    yield block


def read_tidy(cell: Cell, texts: Sequence[str], decimals: int | None = None) -> Sequence[Any] | None:
    """A column of text, if all of it is tidy. Amounts need their currency's `decimals`."""
    joined = "\n".join(texts) + "\n"
    if joined.count("\n") != len(texts):
        return None
    if cell is Cell.ID and _IDS.fullmatch(joined):
        return texts
    if cell is Cell.TIME and _INSTANTS.fullmatch(joined):
        try:
            return list(map(datetime.astimezone, map(datetime.fromisoformat, texts), repeat(UTC)))
        except ValueError:
            return None
    if cell is Cell.AMOUNT and decimals in _AMOUNTS and _AMOUNTS[decimals].fullmatch(joined):
        return list(map(int, joined.replace(".", "").split()))
    return None
