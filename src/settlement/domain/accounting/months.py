"""Accounting periods. A month is named by its first day."""

import re
from calendar import monthrange
from datetime import date, timedelta

from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import FIRST_YEAR, LAST_YEAR

MONTH_PATTERN = r"^([0-9]{4})-([0-9]{1,2})$"
QUARTER_PATTERN = r"^([0-9]{4})-?[Qq]([1-4])$"
PERIOD_PATTERN = f"{MONTH_PATTERN}|{QUARTER_PATTERN}"
ONE_DAY = timedelta(days=1)


def parse_month(text: str) -> date:
    found = re.fullmatch(MONTH_PATTERN, text)
    if not found or not 1 <= int(found[2]) <= 12:
        raise Invalid("month", "{text!r} is not a month, such as 2026-03", text=text[:20])
    return date(_year("month", found[1]), int(found[2]), 1)


def parse_quarter(text: str) -> tuple[date, date]:
    """The quarter's first and last day."""
    found = re.fullmatch(QUARTER_PATTERN, text)
    if not found:
        raise Invalid("quarter", "{text!r} is not a quarter, such as 2026-Q1", text=text[:20])
    first = date(_year("quarter", found[1]), 3 * int(found[2]) - 2, 1)
    return first, last_day_of(first.replace(month=first.month + 2))


def parse_months(text: str) -> tuple[date, date]:
    """The first and last day of a quarter, or of a month."""
    if "q" in text.lower():
        return parse_quarter(text)
    return (month := parse_month(text)), last_day_of(month)


def last_day_of(month: date) -> date:
    return month.replace(day=monthrange(month.year, month.month)[1])


def check_over(month: date, today: date) -> None:
    if today <= last_day_of(month):
        raise Conflict("{month} is not over yet", code="month_not_over", month=f"{month:%Y-%m}")


def chosen_days(month: str | None, first: date | None, last: date | None, today: date) -> tuple[date, date]:
    """A month, or a range of days. With neither, this month so far."""
    if month is not None:
        if first or last:
            raise Invalid("month", "give either a month, or the first and the last day")
        start = parse_month(month)
        return start, last_day_of(start)
    last = last or max(today, first or today)
    first = first or last.replace(day=1)
    if last < first:
        raise Invalid("to", "{last} is before the first day, {first}", last=last, first=first)
    return first, last


def _year(field: str, digits: str) -> int:
    if not FIRST_YEAR <= int(digits) <= LAST_YEAR:
        raise Invalid(
            field,
            "{year} is outside the years {first} to {last}",
            year=digits,
            first=FIRST_YEAR,
            last=LAST_YEAR,
        )
    return int(digits)
