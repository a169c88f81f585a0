"""Dates and times as people write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from settlement.adapters.files.cells import BadCell, shown
from settlement.application.ports.files import DateOrder
from settlement.domain.errors import either

_MAX_LENGTH = 80
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 4, 9)}
_WEEKDAY = re.compile(
    r"\(\w{1,3}\)|[월화수목금토일]요일|\b(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?\b\.?,?"
)
_DAY = re.compile(
    r"(?P<compact>\d{8})"
    r"|(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 년年]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 월月]+"
    r"(\d{4}|\d{1,2})(?![\d:])(?: ?[.일日])?"
)
_CLOCK = re.compile(
    r"(?:t|,? ?(?:at )?)(?P<before>오전|오후|am|pm)? ?"
    r"(?:(?P<h>\d{1,2})(?::|시 ?)"
    r"(?:(?P<m>\d{1,2})(?:분|(?::|분 ?)(?P<s>\d{1,2})(?:[.,](?P<f>\d{1,9}))?초?)?)?"
    r"|(?P<compact>\d{4}|\d{6})|(?P<hour>\d{1,2})(?= ?[ap]))"
    r" ?(?P<after>[ap]\.?m\.?|오전|오후)? ?(?P<zone>z|utc|gmt|kst|jst)? ?"
    r"(?:(?P<sign>[-+])(?P<oh>\d{1,2}):?(?P<om>[0-5]\d)?)?"
)
_UNIX_TIME = re.compile(r"(1[0-8]\d{8})(\d{3})?")
_SERIAL = re.compile(r"[3-7]\d{4}(?:[.,]\d+)?")
_ANY_ORDER = "any"
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "kst": 9, "jst": 9}


class TimeReader:
    """Reads one file's times. `all_times` is called at most once, when a value is ambiguous."""

    def __init__(
        self,
        zone: ZoneInfo,
        order: DateOrder | None,
        all_times: Callable[[], Iterable[str]],
        business_zone: ZoneInfo | None = None,
    ) -> None:
        self._zone = zone
        self._business_zone = business_zone or zone
        self._order = order
        self._all_times = all_times

    def read_time(self, text: str) -> datetime:
        """In UTC. A local time that the clocks skipped or repeated has the offset from before the change."""
        moment = self._as_written(text)
        try:
            if moment.tzinfo is None:
                moment = datetime.combine(moment, moment.time(), self._zone)
                if moment.utcoffset() != (other := moment.replace(fold=1)).utcoffset():
                    self._check_day_is_certain(text, moment, other)
            return moment.astimezone(UTC)
        except OverflowError:
            raise _not_a_date(text) from None

    def read_date(self, text: str) -> date:
        """The day as written, whatever time follows it."""
        return self._as_written(text).date()

    def _check_day_is_certain(self, text: str, taken: datetime, other: datetime) -> None:
        day, other_day = (
            each.astimezone(UTC).astimezone(self._business_zone).date() for each in (taken, other)
        )
        as_written = self._zone.key == self._business_zone.key and day == taken.date()
        if day != other_day and not as_written:
            raise BadCell(
                "{text} was skipped or repeated when the clocks changed in {zone}, so its business day "
                "could be {first} or {second}; write it with its offset",
                text=shown(text),
                zone=self._zone.key,
                first=min(day, other_day),
                second=max(day, other_day),
            )

    def _as_written(self, text: str) -> datetime:
        if text[4:8:3] == "--" and text[10:11] in "T " and text[13:14] in ":":
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        if unix := _UNIX_TIME.fullmatch(text):
            return datetime.fromtimestamp(int(unix[1]), self._zone) + timedelta(
                milliseconds=int(unix[2] or 0)
            )
        readings, rest = _split(text)
        if not readings:
            raise _not_a_date(text)
        try:
            clock = _clock(rest)
        except ValueError:
            raise _not_a_date(text) from None
        return datetime.combine(self._choose(text, readings), clock)

    def _choose(self, text: str, readings: dict[str, date]) -> date:
        if _ANY_ORDER in readings:
            return readings[_ANY_ORDER]
        if self._order:
            if self._order not in readings:
                raise BadCell(
                    "{text} is not a date in the order {order}",
                    code="wrong_date_order",
                    text=shown(text),
                    order=self._order,
                )
            return readings[self._order]
        days = set(readings.values())
        if len(days) > 1:
            days = {day for order, day in readings.items() if order in self._orders_in_file}
        if len(days) != 1:
            choices = either(f"{day} ({order})" for order, day in readings.items())
            raise BadCell(
                "{text} could be {choices}", code="ambiguous_date", text=shown(text), choices=choices
            )
        return days.pop()

    @cached_property
    def _orders_in_file(self) -> set[str]:
        """The orders in which every date of the file can be read."""
        orders = {"dmy", "mdy", "ymd"}
        for text in self._all_times():
            readings = _split(text)[0]
            if readings and _ANY_ORDER not in readings:
                orders.intersection_update(readings)
        return orders


def _not_a_date(text: str) -> BadCell:
    if _SERIAL.fullmatch(text):  # the day that it counts from depends on the workbook
        return BadCell(
            "{text} looks like a spreadsheet's day number; format the column as dates", text=shown(text)
        )
    return BadCell(
        "{text} is not a date or time; write it like 2026-03-02 or 2026-03-02 14:30:00", text=shown(text)
    )


def _split(text: str) -> tuple[dict[str, date], str]:
    """The day under each order in which it exists, and the text after it."""
    if len(text) > _MAX_LENGTH:
        return {}, ""
    plain = " ".join(_WEEKDAY.sub(" ", unicodedata.normalize("NFKC", text).lower()).split())
    if not (found := _DAY.match(plain)):
        return {}, ""
    digits = found["compact"]
    parts = (digits[:4], digits[4:6], digits[6:]) if digits else found.group(2, 3, 4)
    return _days(*parts), plain[found.end() :]


@lru_cache(maxsize=4096)
def _days(a: str, b: str, c: str) -> dict[str, date]:
    if a in _MONTHS:
        orders = {_ANY_ORDER: (c, a, b)}
    elif len(a) == 4:
        orders = {_ANY_ORDER: (a, b, c)}
    elif b in _MONTHS:
        orders = {_ANY_ORDER: (c, b, a)}
    else:
        orders = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
    days = {}
    for order, (year, month, day) in orders.items():
        if len(year) in (2, 4):
            with suppress(ValueError):
                century = 0 if len(year) == 4 else 1900 if int(year) >= 90 else 2000
                days[order] = date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    return days


def _clock(text: str) -> time:
    if not text:
        return time()
    if not (found := _CLOCK.fullmatch(text)):
        raise ValueError(text)
    digits = found["compact"]
    parts = (digits[:2], digits[2:4], digits[4:]) if digits else found.group("h", "m", "s")
    hour, minute, second = (int(part or 0) for part in parts)
    hour = int(found["hour"] or hour)
    if half := found["before"] or found["after"]:
        afternoon = half == "오후" or half[0] == "p"
        if hour > 12 and not afternoon:
            raise ValueError(text)
        hour += 12 * (afternoon and hour < 12) - 12 * (not afternoon and hour == 12)
    return time(hour, minute, second, int((found["f"] or "").ljust(6, "0")[:6]), _offset(found))


def _offset(found: re.Match[str]) -> tzinfo | None:
    if found["sign"]:
        offset = timedelta(hours=int(found["oh"]), minutes=int(found["om"] or 0))
        return timezone(-offset if found["sign"] == "-" else offset)
    return timezone(timedelta(hours=_ZONE_HOURS[found["zone"]])) if found["zone"] else None
