"""Finding a table's header, and our columns in it."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from settlement.adapters.files.amounts import currencies_written
from settlement.adapters.files.cells import shown
from settlement.adapters.files.columns import Cell, Column, Layout
from settlement.application.errors import FileProblem
from settlement.application.ports.files import ReadOptions
from settlement.domain.errors import Phrase
from settlement.domain.spelling import misspells

_MAX_HEADING_LENGTH = 200
_MAX_HEADINGS_SHOWN = 30
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){4,}")
_WITH_UNIT = re.compile(r"(.+)[(\[]([^()\[\]]+)[)\]]\s*")


@dataclass
class Header:
    line: int
    headings: list[str]
    positions: dict[str, int] = field(default_factory=dict)  # by our column's name
    # For a heading such as 금액(원): the currencies that its amounts can be in.
    units: dict[str, list[str]] = field(default_factory=dict)
    missing: list[Column] = field(default_factory=list)
    problems: list[FileProblem] = field(default_factory=list)


@lru_cache(maxsize=4096)
def plain(heading: str) -> str:
    """A heading without its case, spaces and punctuation. A percent sign changes the meaning."""
    letters = unicodedata.normalize("NFKC", heading[:_MAX_HEADING_LENGTH]).casefold()
    return "".join(c for c in letters if c.isalnum() or c == "%")


def match_header(line: int, cells: list[str], layout: Layout, options: ReadOptions) -> Header:
    """Read a row as if it were the header."""
    header = Header(line, cells)
    places: dict[str, list[int]] = defaultdict(list)
    units = {}
    for position, heading in enumerate(cells):
        if name := plain(heading):
            places[name].append(position)
            found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", heading[:_MAX_HEADING_LENGTH]))
            if found and (currencies := currencies_written(found[2])):
                places[plain(found[1])].append(position)
                units[position] = currencies
    taken = {plain(theirs) for theirs in options.columns.values()}
    for column in layout.columns:
        if (theirs := options.columns.get(column.name)) is not None:
            choices = [[plain(theirs)]]
        else:
            choices = [
                [plain(n) for n in names if plain(n) not in taken]
                for names in ([column.name], column.aliases)
            ]
        matches = (sorted({p for name in names for p in places.get(name, ())}) for names in choices)
        positions = next(filter(None, matches), [])
        if theirs and (exact := [p for p in positions if cells[p].strip() == theirs]):
            positions = exact
        if not positions:
            if theirs or (column.required and not (column.cell is Cell.CURRENCY and options.currency)):
                header.missing.append(column)
            continue
        header.positions[column.name] = positions[0]
        if positions[0] in units:
            header.units[column.name] = units[positions[0]]
        if len(positions) > 1:
            first, second = (shown(cells[p]) for p in positions[:2])
            reason = Phrase(
                "{first} and {second} could each be it",
                code="column_twice",
                first=first,
                second=second,
                column=column.name,
            )
            header.problems.append(FileProblem(line, column.name, reason))
    return header


def header_problems(header: Header, layout: Layout, options: ReadOptions) -> list[FileProblem]:
    problems = list(header.problems)
    refused = {plain(heading): reason for heading, reason in layout.refused_headings.items()}
    absent = [c for c in layout.columns if c.name not in header.positions and c.name not in options.columns]
    used = set(header.positions.values())
    for position, heading in enumerate(header.headings):
        if position in used or not (name := plain(heading)):
            continue
        if reason := refused.get(name) or refused.get(plain(heading.partition("(")[0])):
            problems.append(FileProblem(header.line, heading, reason))
        elif layout.refuse_misspellings and (
            meant := [c.name for c in absent if c.spelling_matters and misspells(name, c.name)]
        ):
            reason = Phrase("looks like a misspelling of {column}", code="misspelt_column", column=meant[0])
            problems.append(FileProblem(header.line, heading, reason))
    # In a file with no header these are data, such as an account number.
    masked = [_LONG_NUMBER.sub("…", heading) for heading in header.headings if heading.strip()]
    headings = ", ".join(map(shown, masked[:_MAX_HEADINGS_SHOWN]))
    for column in header.missing:
        if theirs := options.columns.get(column.name):
            reason = Phrase(
                "{heading} is not among the headings: {headings}", heading=shown(theirs), headings=headings
            )
        else:
            if column.cell is Cell.CURRENCY:
                reason = Phrase("is missing", code="currency_column_missing", column=column.name)
            else:
                reason = Phrase("is missing", code="column_missing", column=column.name)
            if column is header.missing[-1]:
                reason = Phrase("{reason} (the headings are {headings})", reason=reason, headings=headings)
        problems.append(FileProblem(header.line, column.name, reason))
    return problems
