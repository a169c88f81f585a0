"""Limits on the values that callers supply, the same at every door."""

from datetime import date, datetime, timedelta

from settlement.domain.errors import Invalid
from settlement.domain.money import MAX_AMOUNT

MAX_ID_LENGTH = 128
MAX_TEXT_LENGTH = 500
# The holiday calendars end in 2100, and a settlement date may lie a year past its sale.
FIRST_YEAR, LAST_YEAR = 1990, 2097
# Enough for a sender's wrong timezone or fast clock, and too little for a mistyped month or year.
MAX_AHEAD = timedelta(days=1)


def check_id(field: str, value: str) -> None:
    if not value:
        raise Invalid(field, "must not be empty")
    if len(value) > MAX_ID_LENGTH:
        raise Invalid(
            field, "has {count} characters; the limit is {limit}", count=len(value), limit=MAX_ID_LENGTH
        )
    if not value.isprintable() or value[0] == " " or value[-1] == " ":
        raise Invalid(field, "{id!r} has an invisible character, or a space at one end", id=value)


def check_text(field: str, value: str) -> None:
    if len(value) > MAX_TEXT_LENGTH:
        raise Invalid(
            field, "has {count} characters; the limit is {limit}", count=len(value), limit=MAX_TEXT_LENGTH
        )
    if not value.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        raise Invalid(field, "has a character that cannot be stored")


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise Invalid("reason", "must not be empty")
    check_text("reason", reason)


def check_amount(field: str, amount: int) -> None:
    if amount <= 0:
        raise Invalid(field, "must be more than zero")
    if amount > MAX_AMOUNT:
        raise Invalid(field, "is beyond the limit of {limit:,} minor units", limit=MAX_AMOUNT)


def check_line_amount(field: str, amount: int) -> None:
    """A line may be a gift."""
    if amount < 0:
        raise Invalid(field, "must not be less than zero")
    if amount:
        check_amount(field, amount)


def check_time(field: str, value: datetime) -> None:
    if value.tzinfo is None:
        raise Invalid(field, "needs an offset, such as 2026-03-02T10:00:00+09:00")
    check_day(field, value.date())


def check_day(field: str, day: date) -> None:
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise Invalid(
            field, "{day} is outside the years {first} to {last}", day=day, first=FIRST_YEAR, last=LAST_YEAR
        )


def check_not_ahead(field: str, when: date, now: datetime) -> None:
    """What is reported as done cannot lie in the future. `when` is a time, or a day in the zone of `now`."""
    latest = now + MAX_AHEAD
    if when > (latest if isinstance(when, datetime) else latest.date()):
        day = when.astimezone(now.tzinfo).date() if isinstance(when, datetime) else when
        raise Invalid(field, "{day} is over a day ahead, so it has not happened yet", day=day)


def check_parts(
    amount: int, seller_discount: int, platform_discount: int, tax_free_amount: int, prepaid: int
) -> None:
    """A line's discounts, its prepaid part and its tax-free part must fit within its amount."""
    if not 0 <= seller_discount <= amount:
        raise Invalid("seller_discount", "must be between zero and the amount")
    if not 0 <= platform_discount <= amount - seller_discount:
        raise Invalid("platform_discount", "must be between zero and the amount less seller_discount")
    if not 0 <= prepaid <= amount - seller_discount - platform_discount:
        raise Invalid("prepaid", "must be between zero and the amount less its discounts")
    if not 0 <= tax_free_amount <= amount:
        raise Invalid("tax_free_amount", "must be between zero and the amount")
