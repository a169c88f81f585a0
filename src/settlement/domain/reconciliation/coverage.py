"""Which of our sales the gateway's reports should have listed.

A report covers the days from its first line to its last, for its own account. That settles it for a record that says
when the buyer paid. A reported sale may say only when it was completed, some days after its
charge; the orders that did match then show how many days that can be.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

# On a day at the edge of the reports, more unmatched orders than this were charged outside them.
FEW_ORDERS, FEW_ONE_IN = 2, 4  # two, or one in four
# Had a file's first or last charge gone missing, it would seem to cover up to this many days less.
MARGIN_DAYS = 3
# An account is in use from its first covered day until this long after its last, when a monthly report is overdue.
QUIET = timedelta(days=35)
# No rule here reaches further than this from a report, beyond the wait for completion.
REACH = timedelta(days=7)


class Span(NamedTuple):
    currency: str | None  # None for every currency
    first: date
    last: date
    sandbox: bool = False  # the sandbox's records say nothing of real money
    inferred: bool = False  # from the file's lines, since nobody stated it
    account: str = ""
    gateway: str = ""  # the account's, if it is known
    imported_on: date = date.max

    @property
    def whole_until(self) -> date:
        """The day of the import was not over, so more may have happened on it."""
        return min(self.last, self.imported_on - timedelta(1))

    @property
    def margin(self) -> list[date]:
        """The days just outside it, within the same months."""
        steps = [timedelta(n) for n in range(1, MARGIN_DAYS + 1)] if self.inferred else []
        before = [day for step in steps if (day := self.first - step).month == self.first.month]
        return before + [day for step in steps if (day := self.last + step).month == self.last.month]


class _AccountDays(NamedTuple):
    gateway: str
    sandbox: bool
    covered: set[date]
    first: date
    last: date

    def in_use(self, day: date) -> bool:
        return self.first <= day <= self.last + QUIET


def _by_account(spans: Iterable[Span], *, whole: bool = False) -> dict[str, _AccountDays]:
    grouped: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        grouped[span.account].append(span)
    return {
        account: _AccountDays(
            own[0].gateway,
            own[0].sandbox,
            {day for s in own for day in _days(s.first, s.whole_until if whole else s.last)},
            min(span.first for span in own),
            max(span.last for span in own),
        )
        for account, own in grouped.items()
    }


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def unproved_days(spans: Iterable[Span], first: date, last: date) -> dict[str, list[date]]:
    """For each real account that lacks any, the days that it was in use and that no report has whole.

    If none was in use on the last day, then each is asked for every day.
    """
    accounts = _by_account((span for span in spans if not span.sandbox), whole=True)
    none_in_use = not any(account.in_use(last) for account in accounts.values())
    lacking = {
        name: [
            d for d in _days(first, last) if d not in account.covered and (none_in_use or account.in_use(d))
        ]
        for name, account in sorted(accounts.items())
    }
    return {name: days for name, days in lacking.items() if days}


class Route(NamedTuple):
    """What is known of where an order's money went."""

    accounts: Collection[str] = ()  # whose reports have it
    gateway: str | None = None  # that our checkout used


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
        self._spans = spans
        self._accounts: dict[str, dict[str, _AccountDays]] = {}
        self._found: Counter[tuple[str, date]] = Counter()
        self._not_found: Counter[tuple[str, date]] = Counter()
        lags: list[int] = []
        for each in completions:
            self._found[each.currency, each.day] += each.found
            self._not_found[each.currency, each.day] += each.not_found
            extremes = each.least_lag, each.most_lag
            lags += [max(-max_lag, min(lag, max_lag)) for lag in extremes if lag is not None]
        self._lags = range(min(lags, default=0), max(lags, default=0) + 1)
        self._strays = {
            (span.currency, day)
            for span in spans
            if span.currency and self._few_unmatched(span.currency, span.margin)
            for day in span.margin
            if (today - day).days > max_lag  # by now, the next report would have come
            and self.has_day(span.currency, min(max(day, span.first), span.last))
        }

    def _few_unmatched(self, currency: str, days: list[date]) -> bool:
        return sum(self._not_found[currency, day] for day in days) <= FEW_ORDERS

    def has_day(self, currency: str, day: date, route: Route = Route()) -> bool:  # noqa: B008
        """Whether every account that the money may have gone through has reported that day."""
        if currency not in self._accounts:
            self._accounts[currency] = _by_account(s for s in self._spans if s.currency in (currency, None))
        known = self._accounts[currency]
        possible = [known[name] for name in route.accounts if name in known] or [
            account for account in known.values() if account.gateway == route.gateway
        ]
        possible = possible or [
            a for a in known.values() if not a.sandbox and not (route.gateway and a.gateway)
        ]
        covering = [day in account.covered for account in possible if account.in_use(day)]
        return bool(covering) and all(covering)

    def has_charge_completed_on(self, currency: str, day: date) -> bool:
        possible_days = [self.has_day(currency, day - timedelta(lag)) for lag in self._lags]
        if all(possible_days) or (currency, day) in self._strays:
            return True
        missing, found = self._not_found[currency, day], self._found[currency, day]
        few = missing <= max(FEW_ORDERS, (missing + found) // FEW_ONE_IN)
        return few and (any(possible_days) or self.has_day(currency, day))
