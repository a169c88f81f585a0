"""What the readers' layouts tell a person: which columns a kind of file has, and what a file looks like."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from settlement.adapters.files.adjustments import ADJUSTMENTS, OPENING_BALANCES
from settlement.adapters.files.columns import Cell, Column, Layout
from settlement.adapters.files.gateway_reports import mapping
from settlement.adapters.files.headers import match_header
from settlement.adapters.files.locating import locate, top_rows
from settlement.adapters.files.orders import AMENDMENTS, ORDERS
from settlement.adapters.files.sellers import ACCOUNT_COLUMNS, SELLERS
from settlement.adapters.files.statements.history import HISTORY
from settlement.adapters.files.their_figures import THEIR_FIGURES
from settlement.adapters.files.transfer_results import RESULTS
from settlement.application.errors import BadFile
from settlement.application.ports.files import FileColumn, Glance, ReadOptions
from settlement.application.ports.translations import Language
from settlement.domain.payouts.sellers import masked
from settlement.domain.reconciliation.bank_text import without_account_numbers
from settlement.domain.secrecy import without_resident_number

ROWS_SHOWN = 5
MAX_CELL_SHOWN = 60
LAYOUTS = {
    "orders": ORDERS,
    "amendment": AMENDMENTS,
    "gateway-report": Layout(mapping.columns(order_id_required=True)),
    "bank-statement": HISTORY,
    "transfer-results": RESULTS,
    "sellers": SELLERS,
    "adjustments": ADJUSTMENTS,
    "opening-balances": OPENING_BALANCES,
    "comparison": THEIR_FIGURES,
}
# Banks write the same thing in many ways, and a template needs one of them.
_STATEMENT = "booked_at", "credit", "debit", "balance", "currency"
_STATEMENT_TEXT = {"en": "description", "ko": "적요"}


def columns(kind: str, language: Language) -> list[FileColumn]:
    if kind not in LAYOUTS:
        return []
    offered = [column for column in LAYOUTS[kind].columns if column.spelling_matters]
    needed: tuple[str, ...] = ACCOUNT_COLUMNS if kind == "sellers" else ()
    if kind == "bank-statement":
        offered = [c for c in offered if c.name in (*_STATEMENT, _STATEMENT_TEXT[language])]
        needed = _STATEMENT
    return [
        FileColumn(c.name, _heading(c, language), c.cell.name.lower(), c.required or c.name in needed)
        for c in offered
    ]


def _heading(column: Column, language: Language) -> str:
    korean = (alias for alias in column.aliases if not alias.isascii())
    return next(korean, column.name) if language == "ko" else column.name


def glance(kind: str, path: Path, options: ReadOptions) -> Glance:
    """A gateway's own export, or a bank's message, is no table of ours, and shows no rows."""
    options = replace(options, currency=options.currency or "KRW")  # only so that none is missing
    with suppress(BadFile, KeyError):
        layout = LAYOUTS[kind]
        source, header = locate(path, layout, options)
        read = {header.positions[c.name]: c for c in layout.columns if c.name in header.positions}
        places = sorted(read)
        with closing(source.rows()) as rows:
            below = (cells for line, cells in rows if line > header.line and any(map(str.strip, cells)))
            first = [
                [_shown(read[p], cells[p : p + 1]) for p in places] for cells in islice(below, ROWS_SHOWN)
            ]
        unread = [text for p, text in enumerate(header.headings) if p not in read and text.strip()]
        fits = {other: count for count, other in _fits(path, options)}
        best = max(fits, key=fits.__getitem__, default=kind)
        likelier = best if unread and fits.get(best, 0) > len(read) else None
        return Glance([header.headings[p] for p in places], first, unread, likelier)
    return Glance([], [], [], None)


def _fits(path: Path, options: ReadOptions) -> Iterator[tuple[int, str]]:
    """Each kind that finds all that it needs among the headings, with how many of them it reads."""
    top, unmapped = list(top_rows(path, options)), replace(options, columns={})
    for kind, layout in LAYOUTS.items():
        headers = (match_header(0, cells, layout, unmapped) for cells in top)
        yield max((len(header.positions) for header in headers if not header.missing), default=0), kind


def _shown(column: Column, cell: list[str]) -> str:
    text = "".join(cell).strip()
    if column.name == "account_number":
        text = masked(text)
    elif column.name == "business_number":
        text = without_resident_number(text)
    elif column.cell is Cell.TEXT:
        text = without_account_numbers(text)
    return text[:MAX_CELL_SHOWN]
