"""Which of our sales the gateway's reports should have listed.

A report covers the days from its first line to its last. That settles it for a record that says
when the buyer paid. A reported sale may say only when it was completed, some days after its
charge; the orders that did match then show how many days that can be.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

# On a day at the edge of the reports, more unmatched orders than this were charged outside them.
FEW_ORDERS, FEW_PARTS = 2, 4  # two, or one in four
# Had a file's first or last charge gone missing, it would seem to cover up to this many days less.
MARGIN_DAYS = 3


class Span(NamedTuple):
    currency: str | None  # None for every currency
    first: date
    last: date
    sandbox: bool = False  # the sandbox's records say nothing of real money
    inferred: bool = False  # from the file's lines, since nobody stated it

    @property
    def margin(self) -> list[date]:
        """The days just outside it, within the same months."""
        steps = [timedelta(n) for n in range(1, MARGIN_DAYS + 1)] if self.inferred else []
        before = [day for step in steps if (day := self.first - step).month == self.first.month]
        return before + [day for step in steps if (day := self.last + step).month == self.last.month]


class Completions(NamedTuple):
    """Orders completed on one day that do not say when they were paid."""

    currency: str
    day: date
    found: int  # with a charge in some report
    not_found: int
    least_lag: int | None  # in days, from a charge to the completion
    most_lag: int | None


class Coverage:
    def __init__(
        self, spans: Sequence[Span], completions: Iterable[Completions], today: date, max_lag: int
    ) -> None:
        self._days = {
            (currency, first + timedelta(n), sandbox)
            for currency, first, last, sandbox, _ in spans
            for n in range((last - first).days + 1)
        }
        self._found: Counter[tuple[str, date]] = Counter()
        self._not_found: Counter[tuple[str, date]] = Counter()
        lags: list[int] = []
        for currency, day, found, not_found, *extremes in completions:
            self._found[currency, day] += found
            self._not_found[currency, day] += not_found
            lags += [max(-max_lag, min(lag, max_lag)) for lag in extremes if lag is not None]
        self._lags = range(min(lags, default=0), max(lags, default=0) + 1)
        self._strays = {
            (span.currency, day)
            for span in spans
            if span.currency and self._few_unmatched(span.currency, span.margin)
            for day in span.margin
            if (today - day).days > max_lag  # by now, the next report would have come
        }

    def _few_unmatched(self, currency: str, days: list[date]) -> bool:
        return sum(self._not_found[currency, day] for day in days) <= FEW_ORDERS

    def has_day(self, currency: str, day: date, sandbox: bool = False) -> bool:
        return any((c, day, s) in self._days for c in (currency, None) for s in {False, sandbox})

    def has_charge_completed_on(self, currency: str, day: date) -> bool:
        possible_days = [self.has_day(currency, day - timedelta(lag)) for lag in self._lags]
        if all(possible_days) or (currency, day) in self._strays:
            return True
        missing, found = self._not_found[currency, day], self._found[currency, day]
        few = missing <= max(FEW_ORDERS, (missing + found) // FEW_PARTS)
        return few and (any(possible_days) or self.has_day(currency, day))
