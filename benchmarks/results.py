"""One figure of ours beside its baseline, and whether it meets its target."""

from dataclasses import dataclass
from typing import Self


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
        return cls(name, ours, baseline, ratio, f"ratio >= {times:g}", ratio >= times, unit)

    @classmethod
    def at_most(cls, name: str, ours: float, baseline: float, times: float, unit: str = "s") -> Self:
        """Our time must be at most `times` the baseline's."""
        ratio = ours / baseline
        return cls(name, ours, baseline, ratio, f"ratio <= {times:g}", ratio <= times, unit)

    @classmethod
    def under(cls, name: str, ours: float, limit: float, unit: str) -> Self:
        """A plain limit, such as on memory. The limit stands in for the baseline."""
        return cls(name, ours, limit, ours / limit, f"under {limit:g} {unit}", ours < limit, unit)

    @classmethod
    def reported(cls, name: str, ours: float, baseline: float | None, unit: str) -> Self:
        """A figure that has no target."""
        return cls(name, ours, baseline, ours / baseline if baseline else None, None, None, unit)
