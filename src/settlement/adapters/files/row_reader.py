"""Turning rows' cells into typed values.

Tidy rows are read a column at a time, which is what makes a large file quick. Each such shortcut takes
only text whose meaning is beyond doubt, and leaves the rest to the cell's own reader.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import repeat
from typing import Any

from settlement.adapters.files.amounts import AmountReader
from settlement.adapters.files.cells import BadCell, read_boolean, read_currency, read_id, read_text
from settlement.adapters.files.columns import Cell, Column, Layout
from settlement.adapters.files.headers import Header
from settlement.adapters.files.times import TimeReader
from settlement.application.errors import BadFile
from settlement.application.ports.files import ReadOptions
from settlement.domain.errors import Phrase
from settlement.domain.fields import MAX_ID_LENGTH
from settlement.domain.money import DECIMALS

_ACCOUNTING_ZEROS = frozenset("-–—")


BLOCK_ROWS = 250


def _each(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern}\n)*+", re.ASCII)


_IDS = _each(rf"[\w-]{{1,{MAX_ID_LENGTH}}}+")
_INSTANTS = _each(r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:\d\d)")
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


class BadRow(Exception):
    def __init__(self, reasons: list[tuple[str | None, str]]) -> None:
        self.reasons = reasons  # each with its column's name


class RowReader:
    def __init__(
        self,
        layout: Layout,
        header: Header,
        options: ReadOptions,
        currency: str | None,
        texts: Callable[..., Iterable[str]],
        separator: str | None,
        currency_of: Callable[[dict[str, Any]], str] | None = None,
    ) -> None:
        """`texts(*kinds)` gives the file's other cells, for a value that is ambiguous by itself."""
        times = TimeReader(
            options.timezone, options.date_order, lambda: texts(Cell.TIME, Cell.DATE), options.business_zone
        )
        self._read_amount = AmountReader(
            options.decimal_mark, lambda: texts(Cell.AMOUNT), separator == ","
        ).read
        readers: dict[Cell, Callable[[str], Any]] = {
            Cell.ID: read_id,
            Cell.TEXT: read_text,
            Cell.CURRENCY: read_currency,
            Cell.TIME: times.read_time,
            Cell.DATE: times.read_date,
            Cell.BOOLEAN: read_boolean,
        }
        self._currency = currency
        self._currency_of = currency_of
        self._decimal_comma = options.decimal_mark == ","
        self._units = header.units
        self._defaults = {c.name: currency for c in layout.columns if c.cell is Cell.CURRENCY and currency}
        present = [(header.positions[c.name], c) for c in layout.columns if c.name in header.positions]
        # Amounts come last, because they need the row's currency.
        present.sort(key=lambda pair: pair[1].cell is Cell.AMOUNT)
        self._steps = [(position, c.name, readers.get(c.cell), c) for position, c in present]

    def read(self, cells: list[str]) -> dict[str, Any]:
        values: dict[str, Any] = self._defaults.copy()
        reasons: list[tuple[str | None, str]] = []
        for position, name, read, column in self._steps:
            text = cells[position]
            if type(text) is str:  # stripping a workbook's number would lose its type
                text = text.strip()
            try:
                if not text:
                    if column.required and not column.may_be_empty and name not in values:
                        reasons.append((name, Phrase("is empty")))
                elif read:
                    values[name] = read(text)
                elif not reasons or column.currency_column not in dict(reasons):
                    values[name] = self.amount(text, column, values)
            except BadCell as error:
                reasons.append((name, error.reason))
        if reasons:
            raise BadRow(reasons)
        return values

    def read_block(self, rows: Sequence[list[str]]) -> Iterator[dict[str, Any]] | None:
        """What `read` gives for each of these rows of text, or None if any of them needs a closer look."""
        by_position = list(zip(*rows, strict=True))
        columns: dict[str, Sequence[Any]] = {
            name: [code] * len(rows) for name, code in self._defaults.items()
        }
        gaps = False
        for position, name, read, column in self._steps:
            texts, decimals = by_position[position], None
            if read is None:
                currencies = set(columns.get(column.currency_column, [self._currency]))
                currency = currencies.pop()
                if currencies or currency is None:
                    return None
                read = partial(self.amount, column=column, values={column.currency_column: currency})
                decimals = None if self._units or self._decimal_comma else DECIMALS[currency]
            if (values := read_tidy(column.cell, texts, decimals)) is None:
                try:
                    meanings = {
                        t: read(t.strip()) if t.strip() else self._defaults.get(name) for t in set(texts)
                    }
                except BadCell:
                    return None
                if None in meanings.values():
                    if column.required and not column.may_be_empty:
                        return None
                    gaps = True
                values = list(map(meanings.__getitem__, texts))
            columns[name] = values
        pairs = map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))
        return ({k: v for k, v in row if v is not None} for row in pairs) if gaps else map(dict, pairs)

    def amount(self, text: str, column: Column, values: dict[str, Any]) -> int:
        currency = values.get(column.currency_column, self._currency)
        if currency is None and self._currency_of:
            currency = values[column.currency_column] = self._currency_of(values)
        if currency is None:
            raise BadCell(
                "has no currency; fill in {column}", code="no_currency", column=column.currency_column
            )
        if self._units and currency not in self._units.get(column.name, (currency,)):
            raise BadCell("the heading names another currency than the row's {currency}", currency=currency)
        return 0 if text in _ACCOUNTING_ZEROS else self._read_amount(text, currency)
