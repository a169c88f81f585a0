"""One figure of ours beside its baseline, and whether it meets its target."""

import sys
from dataclasses import dataclass
from typing import Self

from rich.console import Console
from rich.table import Table


class Skipped(Exception):
    """This machine lacks something that the benchmark needs."""


@dataclass(frozen=True)
class Result:
    name: str
    ours: float
    baseline: float | None
    ratio: float | None  # ours / baseline
    target: str | None
    met: bool | None  # None when there is no target
    unit: str = ""

    @classmethod
    def at_least(cls, name: str, ours: float, baseline: float, times: float, unit: str = "/s") -> Self:
        """Our rate must be at least `times` the baseline's."""
        ratio = ours / baseline
        return cls(name, ours, baseline, ratio, f"ratio >= {times:.3g}", ratio >= times, unit)

    @classmethod
    def at_most(cls, name: str, ours: float, baseline: float, times: float, unit: str = "s") -> Self:
        """Our time must be at most `times` the baseline's."""
        ratio = ours / baseline
        return cls(name, ours, baseline, ratio, f"ratio <= {times:.3g}", ratio <= times, unit)

    @classmethod
    def under(cls, name: str, ours: float, limit: float, unit: str) -> Self:
        """A plain limit, such as on memory. The limit stands in for the baseline."""
        return cls(name, ours, limit, ours / limit, f"under {limit:g} {unit}", ours < limit, unit)

    @classmethod
    def reported(cls, name: str, ours: float, baseline: float | None, unit: str) -> Self:
        """A figure that has no target."""
        return cls(name, ours, baseline, ours / baseline if baseline else None, None, None, unit)


def print_table(results: list[Result], scale: float) -> None:
    table = Table("benchmark", caption=None if scale == 1 else f"At {scale:g} of the full sizes")
    for heading in ("ours", "baseline", "unit", "ratio", "target", "met"):
        table.add_column(heading, justify="right")
    for r in results:
        met = {True: "yes", False: "NO", None: ""}[r.met]
        table.add_row(r.name, figure(r.ours), figure(r.baseline), r.unit, figure(r.ratio), r.target, met)
    Console(markup=False, width=None if sys.stdout.isatty() else 160).print(table)


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
