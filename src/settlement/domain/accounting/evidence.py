"""Whether the gateways' reports and the bank's statements reach over the days that they must."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from settlement.domain.accounting.months import ONE_DAY
from settlement.domain.errors import Phrase
from settlement.domain.reconciliation.bank_accounts import AccountPosition
from settlement.domain.reconciliation.coverage import Span, unproved_days

# What is older says nothing of the present. It allows for a week of holidays.
FRESH_FOR = timedelta(days=7)
# For so long after a month's end, our clock alone does not show that it has ended.
CLOCK_DOUBTED_FOR = timedelta(days=31)
NO_STATEMENT = Phrase(
    "there is no statement of an account that holds sellers' money: upload one, or mark the account"
)


class DayRange(NamedTuple):
    first: date
    last: date

    def phrase(self) -> str:
        return str(self.last) if self.first == self.last else Phrase("{first} to {last}", **self._asdict())


class Activity(NamedTuple):
    """When real money moved in a currency, by our books."""

    currency: str
    first_trade: date | None  # a charge or a refund
    first_transfer: date | None  # a deposit or a payout
    last: date


class OutsideRecords(NamedTuple):
    activity: Sequence[Activity]
    reports: Sequence[Span]  # of real gateways
    accounts: Sequence[AccountPosition]  # those that hold sellers' money

    @property
    def reported_through(self) -> date | None:
        return max((span.last for span in self.reports), default=None)

    @property
    def stated_through(self) -> date | None:
        return min((account.closed_on for account in self.accounts if account.closed_on), default=None)


class Window(NamedTuple):
    """The days to prove: from the first that is not closed, to `last`."""

    first: date
    last: date
    # `last` is only the least that is recent enough, and a day counts before it is over.
    rolling: bool = False

    def since(self, day: date) -> DayRange:
        """What must be proved of something that began on that day."""
        if day > self.last and self.rolling:
            return DayRange(day, day)
        return DayRange(min(max(day, self.first), self.last), self.last)


def first_gap(proved: Iterable[tuple[date, date]], wanted: DayRange) -> DayRange | None:
    day = wanted.first
    for first, last in sorted(proved):
        if day > wanted.last:
            break
        if first > day:
            return DayRange(day, min(first - ONE_DAY, wanted.last))
        day = max(day, last + ONE_DAY)
    return DayRange(day, wanted.last) if day <= wanted.last else None


def missing_reports(records: OutsideRecords, window: Window) -> str:
    """Empty if none is."""
    latest = records.reported_through
    if latest is None:
        return Phrase("no gateway report has been imported: upload one")
    for currency, first_trade, _, _ in _active(records, window):
        if first_trade is None:
            continue
        spans = [span for span in records.reports if span.currency in (currency, None)]
        wanted = window.since(first_trade)
        reported = [(span.first, span.last if window.rolling else span.whole_until) for span in spans]
        if gap := first_gap(reported, wanted):
            return Phrase(
                "no gateway report in {currency} covers {days}: upload one that does",
                currency=currency,
                days=gap.phrase(),
            )
        lacking = unproved_days(spans, *wanted) if wanted.last <= window.last else {}
        for account, days in lacking.items():
            return Phrase(
                "the gateway account {account} lacks reports within {days}: upload them",
                account=account,
                days=DayRange(days[0], days[-1]).phrase(),
            )
    return (
        Phrase("the gateway's reports end on {day}: upload a later one", day=latest)
        if latest < window.last
        else ""
    )


def missing_statements(records: OutsideRecords, window: Window) -> str:
    """Empty if none is."""
    if not records.accounts:
        return NO_STATEMENT
    for currency, _, first_transfer, _ in _active(records, window):
        accounts = [each for each in records.accounts if each.currency == currency]
        stated = [days for each in accounts for days in _stated(each, window)]
        began = min(filter(None, [first_transfer, *(first for first, _ in stated)]), default=window.last)
        if gap := first_gap(stated, window.since(began)):
            return Phrase(
                "no bank statement in {currency} proves {days}: upload one that does, with balances",
                currency=currency,
                days=gap.phrase(),
            )
    for each in records.accounts:
        stated = _stated(each, window)
        began = each.first_day if stated and each.first_day else window.last
        if began <= window.last and (gap := first_gap(stated, window.since(began))):
            return Phrase(
                "no statement of account {account} proves {days}: upload one that does, with balances",
                account=each.account,
                days=gap.phrase(),
            )
    return ""


def missing_witness(last: date, today: date, latest_line: date | None) -> str:
    """Empty if none is. A clock that is ahead takes a file of the last day's morning for the whole day."""
    if today - last > CLOCK_DOUBTED_FOR or (latest_line and latest_line > last):
        return ""
    return Phrase(
        "only our own clock says that {day} is over: upload a statement or a report with a later line",
        day=last,
    )


def _stated(account: AccountPosition, window: Window) -> list[tuple[date, date]]:
    latest = account.closed_on
    return [*account.proved, (latest, latest)] if window.rolling and latest else account.proved


def _active(records: OutsideRecords, window: Window) -> Iterator[Activity]:
    return (each for each in records.activity if each.last >= min(window.first, window.last))
