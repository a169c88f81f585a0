"""The column `further`, which settlement rows and invoices have."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from settlement.domain.settling.fee_lines import FeeLine


def stored_lines(lines: Sequence[FeeLine]) -> str | None:
    return orjson.dumps(lines, default=tuple).decode() if lines else None


def lines_in(stored: Iterable[Sequence[Any]] | None) -> tuple[FeeLine, ...]:
    return tuple(map(FeeLine._make, stored)) if stored else ()


def each_line(column: str) -> str:
    """SQL for a table of the column's lines."""
    return f"""(
        select line ->> 0 as name, (line ->> 1)::bigint as amount, (line ->> 2)::bigint as tax
        from json_array_elements({column}) line
    )"""
