"""Changes of terms, schedule or calendar under which our figures would be the team's."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, date, timedelta, tzinfo
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import Any, Protocol

from settlement.domain.calendar import BusinessCalendar
from settlement.domain.errors import Phrase
from settlement.domain.money import Money, Rounding
from settlement.domain.reconciliation.shadow_figures import AMOUNTS, OurSale, Pair
from settlement.domain.settling.contracts import CategoryFee, Terms, percent
from settlement.domain.settling.month_end import at_rate
from settlement.domain.settling.schedule import WEEKDAYS, Schedule

SAMPLE_SIZE = 300
CANDIDATES_WEIGHED = 40
MAX_SEARCHES = 5000  # for rows that no cause from the sample fits


class Change(Protocol):
    @property
    def cause(self) -> str: ...
    @property
    def setting(self) -> str: ...
    @property
    def far_fetched(self) -> bool: ...

    def fits(self, pair: Pair) -> bool:
        """Whether our figures would be theirs after it."""


class Causes:
    """Chooses among the changes that fit. Call `observe` for every pair, and then `explain` for those that differ.

    The best removes the most differences, and upsets the fewest rows that agree now. That is judged on a
    sample, for each contract's terms.
    """

    def __init__(self, changes_for: Callable[[Pair], Iterable[Change]]) -> None:
        self._changes_for = changes_for
        self._samples: dict[tuple[Terms, bool], list[Pair]] = defaultdict(list)
        self._seen: Counter[tuple[Terms, bool]] = Counter()
        self._ranked: dict[Terms, list[Change]] = {}
        self._searches = 0

    def observe(self, pair: Pair, agrees: bool) -> None:
        group = pair.sales[0].terms, agrees
        self._seen[group] += 1
        sample = self._samples[group]
        if len(sample) < SAMPLE_SIZE:
            sample.append(pair)
        elif (place := self._seen[group] * 2654435761 % 2**32 % self._seen[group]) < SAMPLE_SIZE:
            sample[place] = pair  # a reservoir, with a hash in place of chance

    def explain(self, pair: Pair) -> Change | None:
        terms = pair.sales[0].terms
        if terms not in self._ranked:
            self._ranked[terms] = self._rank(terms)
        for change in self._ranked[terms]:
            if change.fits(pair):
                return change
        self._searches += 1
        if self._searches > MAX_SEARCHES:
            return None
        return next((change for change in self._changes_for(pair) if not change.far_fetched), None)

    def _rank(self, terms: Terms) -> list[Change]:
        differing, agreeing = self._samples[terms, False], self._samples[terms, True]
        removed = Counter(change for pair in differing for change in dict.fromkeys(self._changes_for(pair)))
        scores = {}
        for change, count in removed.most_common(CANDIDATES_WEIGHED):
            upset = sum(not change.fits(pair) for pair in agreeing)
            if not change.far_fetched or (count > 1 and count > upset):
                scores[change] = self._scaled(count, terms, False) - self._scaled(upset, terms, True)
        return sorted(scores, key=lambda change: -scores[change])

    def _scaled(self, count: int, terms: Terms, agrees: bool) -> int:
        return count and count * self._seen[terms, agrees] // len(self._samples[terms, agrees])


_ROUNDINGS = Rounding.NEAREST, Rounding.DOWN, Rounding.UP
_CHOICES: list[tuple[str, Any, str]] = [
    *(("fee_rounding", rounding, Phrase("another rounding of the fee")) for rounding in _ROUNDINGS),
    *(("vat_rounding", rounding, Phrase("another rounding of VAT")) for rounding in _ROUNDINGS),
    ("vat", "included", Phrase("VAT included in the fee")),
    ("vat", "on_top", Phrase("VAT on top of the fee")),
    ("vat", "none", Phrase("no VAT")),
    ("fee_base", "discounted", Phrase("the fee taken after the seller's discount")),
    ("fee_base", "gross", Phrase("the fee taken before the seller's discount")),
    ("reserve_rate", Fraction(0), Phrase("no reserve")),
    ("fee_base", "paid", Phrase("the fee taken on what the buyer paid")),
    ("fee_on_refund", "kept", Phrase("the fee kept on refunds")),
    ("fee_on_refund", "returned", Phrase("the fee returned on refunds")),
]
_RATES = {
    "fee_rate": Phrase("another fee rate"),
    "vat_rate": Phrase("another VAT rate"),
    "reserve_rate": Phrase("another reserve rate"),
}
# Rates are sought in hundredths of a percent, the roundest first.
_WHOLE, _STEPS, _ROUND_STEP = 10_000, (100, 50, 10, 5, 1), 50


@dataclass(frozen=True)
class TermsChange:
    cause: str
    setting: str
    changes: tuple[tuple[str, Any], ...]
    # Some odd rate or fixed fee fits nearly any single figure, so one row is no evidence for it.
    far_fetched: bool = False
    seller_id: str | None = None
    category: str | None = None

    def fits(self, pair: Pair) -> bool:
        if self.seller_id not in (None, pair.theirs.seller_id):
            return pair.amounts_agree()
        return pair.amounts_agree(lambda sale: _changed(sale.terms, self.changes, self.category))


def terms_changes(pair: Pair) -> Iterator[TermsChange]:
    """Every change that we can think of and that fits, the likeliest first."""
    terms = pair.sales[0].terms
    singles = [
        _change(cause, name, value) for name, value, cause in _CHOICES if getattr(terms, name) != value
    ]
    singles += _without_one_term(terms)
    singles += _at_tiers(terms)
    yield from (change for change in singles if change.fits(pair))
    for first, second in combinations(singles, 2):
        cause = Phrase("{first}, and {second}", first=first.cause, second=second.cause)
        both = TermsChange(cause, f"{first.setting}, {second.setting}", first.changes + second.changes)
        if first.changes[0][0] != second.changes[0][0] and both.fits(pair):
            yield both
    yield from (change for change in _other_figures(pair, terms) if change.fits(pair))


def _at_tiers(terms: Terms) -> Iterator[TermsChange]:
    for tier in terms.tiers:
        cause = Phrase("a volume tier's rate on the sale itself; here it comes as a rebate at month end")
        lowered = at_rate(terms, tier.fee_rate).promotion
        yield TermsChange(
            cause, f'none: see the tier of "{percent(tier.fee_rate)}"', (("promotion", lowered),)
        )


def _without_one_term(terms: Terms) -> Iterator[TermsChange]:
    if terms.promotion:
        setting = f'withdrawn = true in promotion "{terms.promotion.name}"'
        yield TermsChange(Phrase("no promotion"), setting, (("promotion", None),))
    for name, unset in ("fee_min", 0), ("fee_max", None):
        if getattr(terms, name) != unset:
            yield TermsChange(Phrase("no limit on the fee"), f"no {name}", ((name, unset),))
    for fee in terms.fees:
        others = tuple(other for other in terms.fees if other is not fee)
        yield TermsChange(Phrase("one fee left out"), f'no fee "{fee.name}"', (("fees", others),))
        if fee.on_refund == "kept":
            fees = tuple(replace(f, on_refund="returned") if f is fee else f for f in terms.fees)
            setting = f'on_refund = "returned" in fee "{fee.name}"'
            yield TermsChange(Phrase("the fee returned on refunds"), setting, (("fees", fees),))


def _other_figures(pair: Pair, terms: Terms) -> Iterator[TermsChange]:
    seller_id, category = pair.theirs.seller_id, (pair.sales[0].category or "").strip().casefold()
    for name, cause in _RATES.items():
        for rate, far_fetched in _rates_near(pair, name, None):
            yield (change := _change(cause, name, rate, far_fetched))
            if name == "fee_rate":
                setting = f'{change.setting} in a contract with sellers = ["{seller_id}"]'
                cause_for_one = Phrase("another fee rate for one seller")
                yield replace(change, cause=cause_for_one, setting=setting, seller_id=seller_id)
    for rate, far_fetched in _rates_near(pair, "fee_rate", category) if category else ():
        change = _change(Phrase("another fee rate for one category"), "fee_rate", rate, far_fetched)
        yield replace(change, setting=f'categories."{category}".{change.setting}', category=category)
    fixed = _solve(pair, sum(sale.amount for sale in pair.sales), lambda n: (("fee_fixed", n),), None)
    setting = f'fee_fixed = "{Money(fixed, pair.theirs.currency).major}"'
    yield TermsChange(Phrase("another fixed fee"), setting, (("fee_fixed", fixed),), far_fetched=bool(fixed))


def _rates_near(pair: Pair, name: str, category: str | None) -> list[tuple[Fraction, bool]]:
    least = _solve(pair, _WHOLE, lambda n: ((name, Fraction(n, _WHOLE)),), category)
    rates = dict.fromkeys(min(-(-least // step) * step, _WHOLE) for step in _STEPS)
    return [(Fraction(rate, _WHOLE), bool(rate % _ROUND_STEP)) for rate in rates]


def _solve(
    pair: Pair, most: int, changes_for: Callable[[int], tuple[tuple[str, Any], ...]], category: str | None
) -> int:
    """The least value of a setting that reaches the first of their figures that it has any effect on."""

    def figure(name: str, value: int) -> int:
        def terms_of(sale: OurSale) -> Terms:
            return _changed(sale.terms, changes_for(value), category)

        return int(getattr(pair.ours(terms_of)[0], name))

    for name in AMOUNTS:
        if (theirs := getattr(pair.theirs, name)) is not None and (
            span := figure(name, most) - figure(name, 0)
        ):
            return bisect_left(
                range(most), True, key=lambda value: (figure(name, value) - theirs) * span >= 0
            )
    return 0


def _change(cause: str, name: str, value: Any, far_fetched: bool = False) -> TermsChange:
    written = percent(value) if isinstance(value, Fraction) else value
    return TermsChange(cause, f'{name} = "{written}"', ((name, value),), far_fetched)


@lru_cache(maxsize=10_000)
def _changed(terms: Terms, changes: tuple[tuple[str, Any], ...], category: str | None) -> Terms:
    if category is None:
        return replace(terms, **dict(changes))
    fee = CategoryFee(category, dict(changes)["fee_rate"], terms.fee_for(category)[1])
    return replace(terms, categories=(fee, *terms.categories))


MAX_LAG_TRIED = 62
_IN_UTC = Phrase("UTC as the business time zone", code="days_in_utc")
_SCHEDULE_CHOICES = [
    ("lag_counts", "calendar", Phrase("the lag counted in calendar days")),
    ("lag_counts", "business", Phrase("the lag counted in business days")),
    ("on_holiday", "before", Phrase("paid before a holiday")),
    ("on_holiday", "after", Phrase("paid after a holiday")),
    ("on_holiday", "none", Phrase("paid on a holiday")),
    ("lag_from", "period_end", Phrase("the lag counted from the period's end")),
    ("lag_from", "sale", Phrase("the lag counted from the sale")),
]


@dataclass(frozen=True)
class DateChange:
    cause: str
    setting: str
    dates: "Dates" = field(compare=False)
    changes: tuple[tuple[str, Any], ...] = ()
    overrides: tuple[tuple[date, bool], ...] = ()
    zone: tzinfo | None = None
    far_fetched: bool = False  # some lag or cycle fits nearly any single date

    def fits(self, pair: Pair) -> bool:
        start = self.dates.start_of(pair, self.zone)
        due = self.dates.due(pair.sales[0].terms.schedule, start, self.changes, self.overrides)
        return due == pair.theirs.settlement_date


class Dates:
    def __init__(self, calendar_of: Callable[[str], BusinessCalendar], zone: tzinfo) -> None:
        self._calendar_of = lru_cache(calendar_of)
        self._zone = zone
        self.due = lru_cache(maxsize=100_000)(self._due)

    def start_of(self, pair: Pair, zone: tzinfo | None = None) -> date:
        assert pair.happened_at
        return pair.happened_at.astimezone(zone or self._zone).date()

    def changes(self, pair: Pair) -> Iterator[DateChange]:
        """Every change that we can think of and that fits, the likeliest first."""
        return (change for change in self._candidates(pair) if change.fits(pair))

    def _candidates(self, pair: Pair) -> Iterator[DateChange]:
        schedule, theirs = pair.sales[0].terms.schedule, pair.theirs.settlement_date
        start = self.start_of(pair)
        assert theirs
        assert pair.due
        calendar, country = self._calendar_of(schedule.calendar), schedule.calendar
        days = [
            start + timedelta(n) for n in range(min((max(theirs, pair.due) - start).days, MAX_LAG_TRIED) + 1)
        ]
        holidays = [
            day for day in days if WEEKDAYS[day.weekday()] not in ("sat", "sun") and not calendar.is_open(day)
        ]
        for missed in ([holiday] for holiday in holidays) if len(holidays) > 1 else ():
            yield self._missed(missed, country)
        if holidays:
            yield self._missed(holidays, country)
        for name, value, cause in _SCHEDULE_CHOICES:
            yield DateChange(cause, f'schedule.{name} = "{value}"', self, ((name, value),))
        for lag in range(MAX_LAG_TRIED + 1):
            setting, odd = f"schedule.lag_days = {lag}", abs(lag - schedule.lag_days) > 5
            yield DateChange(Phrase("another lag"), setting, self, (("lag_days", lag),), far_fetched=odd)
        yield DateChange(Phrase("the day taken in UTC"), _IN_UTC, self, zone=UTC)
        for day in filter(calendar.is_open, days):
            setting = Phrase(
                'schedule.calendar = "{country}" with {day} closed',
                code="holiday_lacking",
                country=country,
                day=day,
            )
            yield DateChange(
                Phrase("a holiday that we lack"), setting, self, overrides=((day, False),), far_fetched=True
            )
        weekday = WEEKDAYS[theirs.weekday()]
        monthly = 31 if (theirs + timedelta(1)).day == 1 else theirs.day
        for setting, cycle in (
            ('"daily"', ("daily", None, ())),
            (f'"weekly", schedule.weekday = "{weekday}"', ("weekly", weekday, ())),
            (f'"monthly", schedule.days = [{monthly}]', ("monthly", None, (monthly,))),
        ):
            changes = tuple(zip(("cycle", "weekday", "days"), cycle, strict=True))
            yield DateChange(
                Phrase("another cycle"), f"schedule.cycle = {setting}", self, changes, far_fetched=True
            )

    def _missed(self, holidays: list[date], country: str) -> DateChange:
        setting = Phrase(
            'schedule.calendar = "{country}" with {days} open',
            code="holiday_missed",
            country=country,
            days=", ".join(map(str, holidays)),
        )
        return DateChange(
            Phrase("a missed holiday"), setting, self, overrides=tuple((day, True) for day in holidays)
        )

    def _due(
        self,
        schedule: Schedule,
        start: date,
        changes: tuple[tuple[str, Any], ...],
        overrides: tuple[tuple[date, bool], ...],
    ) -> date:
        calendar = self._calendar_of(schedule.calendar)
        calendar = replace(calendar, overrides={**calendar.overrides, **dict(overrides)})
        return replace(schedule, **dict(changes)).steps(start, calendar).due
