"""Field types for JSON that strangers write."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    WithJsonSchema,
)

from settlement.application.ports.files import DateOrder, DecimalMark, ReadOptions
from settlement.domain.errors import Invalid
from settlement.domain.fields import MAX_ID_LENGTH, MAX_TEXT_LENGTH, check_id, check_text, check_time
from settlement.domain.money import MAX_AMOUNT, decimals_of


def _id(value: str) -> str:
    check_id("", value)
    return value


def _text(value: str) -> str:
    check_text("", value)
    return value


def _currency(value: str) -> str:
    decimals_of(value)
    return value


def _utc(value: datetime) -> datetime:
    check_time("", value)
    return value.astimezone(UTC)


Serial = Annotated[int, Field(ge=0, lt=2**63)]
Id = Annotated[
    str,
    Field(min_length=1, max_length=MAX_ID_LENGTH),
    AfterValidator(_id),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_text)]
Currency = Annotated[str, Field(pattern="^[A-Z]{3}$", examples=["KRW"]), AfterValidator(_currency)]
Amount = Annotated[StrictInt, Field(gt=0, le=MAX_AMOUNT, description="In minor units.")]
AmountOrZero = Annotated[StrictInt, Field(ge=0, le=MAX_AMOUNT, description="In minor units.")]
# A schema registry takes a lowered bound for compatible, but not one of another kind.
LineAmount = Annotated[
    AmountOrZero,
    WithJsonSchema(
        {
            "type": "integer",
            "exclusiveMinimum": -1,
            "maximum": MAX_AMOUNT,
            "description": "In minor units. Zero for a gift.",
        }
    ),
]
Instant = Annotated[AwareDatetime, AfterValidator(_utc)]


class Body(BaseModel):
    """A request's body. An unknown field is an error: it may be a misspelt discount."""

    model_config = ConfigDict(extra="forbid")


class ReasonBody(Body):
    reason: Text


def explain(error: Any) -> tuple[str, str]:
    """The field and the reason of one pydantic error. The input is left out, as it may be secret."""
    place = [str(part) for part in error["loc"]]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Invalid):
        return ".".join([*place, *([cause.field] * (cause.field not in ("", *place[-1:])))]), cause.reason
    return ".".join(place), error["msg"]


def read_options(
    columns: Sequence[str],
    currency: str | None,
    timezone: str,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    sheet: str | None = None,
    business_zone: ZoneInfo | None = None,
) -> ReadOptions:
    renamed: dict[str, str] = {}
    for column in columns:
        ours, equals, theirs = (part.strip() for part in column.partition("="))
        if not equals or not ours:
            raise Invalid("column", "{text!r} is not OURS=THEIRS, such as amount=price", text=column)
        if renamed.setdefault(ours, theirs) != theirs:
            raise Invalid("column", "{column} is given twice", column=ours)
    if currency:
        decimals_of(currency.upper())
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid("timezone", "{text!r} is not a time zone, such as Asia/Seoul", text=timezone) from None
    return ReadOptions(
        columns=renamed,
        currency=currency.upper() if currency else None,
        timezone=zone,
        business_zone=business_zone,
        encoding=encoding or None,
        date_order=date_order,
        decimal_mark=decimal_mark,
        sheet=sheet or None,
    )
