"""How to read a table, as a person states it on the command line or in a request."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from settlement.application.ports.files import DateOrder, DecimalMark, ReadOptions
from settlement.domain.errors import Invalid
from settlement.domain.money import decimals_of


def read_options(
    columns: Sequence[str],
    currency: str | None,
    timezone: str,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    sheet: str | None = None,
) -> ReadOptions:
    renamed: dict[str, str] = {}
    for column in columns:
        ours, equals, theirs = (part.strip() for part in column.partition("="))
        if not equals or not ours:
            raise Invalid("column", f"{column!r} is not OURS=THEIRS, such as amount=price")
        if renamed.setdefault(ours, theirs) != theirs:
            raise Invalid("column", f"{ours} is given twice")
    if currency:
        decimals_of(currency.upper())
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid("timezone", f"{timezone!r} is not a time zone, such as Asia/Seoul") from None
    return ReadOptions(
        columns=renamed,
        currency=currency.upper() if currency else None,
        timezone=zone,
        encoding=encoding or None,
        date_order=date_order,
        decimal_mark=decimal_mark,
        sheet=sheet or None,
    )
