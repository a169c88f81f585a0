"""The keys of a contract, and what each may hold. Keys left out take the domain's defaults."""

import re
from datetime import date
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from settlement.domain.money import Rounding
from settlement.domain.schedule import Weekday

_PERCENT = re.compile(r"(-?\d{1,3}(?:\.\d{1,8}|,\d{1,2})?)\s*[%％]")


def _rate(value: object) -> Fraction:
    if value == "0":
        return Fraction(0)
    if isinstance(value, str) and (found := _PERCENT.fullmatch(value.strip())):
        return Fraction(found[1].replace(",", ".")) / 100
    raise ValueError(f'{value!r:.40} is not a rate; write it in quotes with a percent sign, such as "3.5%"')


def _amount(value: object) -> str:
    if type(value) not in (str, int):
        raise ValueError('write the amount in quotes, such as "0.30", so that it stays exact')
    return str(value).strip()


def _day(value: object) -> object:
    return date.fromisoformat(value.strip()) if isinstance(value, str) else value


def _whole(value: object) -> object:
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _upper(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


Rate = Annotated[Fraction, PlainValidator(_rate)]
MajorUnits = Annotated[str, PlainValidator(_amount)]
Days = Annotated[int, BeforeValidator(_whole)]
Code = Annotated[str, BeforeValidator(_upper)]
AnyCase = BeforeValidator(_lower)
RoundingName = Annotated[Rounding, Field(strict=False), AnyCase]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True)


class CategoryShape(Shape):
    fee_rate: Rate
    fee_fixed: MajorUnits = "0"


class ScheduleShape(Shape):
    cycle: Annotated[Literal["daily", "weekly", "monthly"] | None, AnyCase] = None
    weekday: Annotated[Weekday | None, AnyCase] = None
    days: list[Days] = []
    lag_days: Days | None = None
    lag_counts: Annotated[Literal["business", "calendar"] | None, AnyCase] = None
    lag_from: Annotated[Literal["sale", "period_end"] | None, AnyCase] = None
    on_holiday: Annotated[Literal["before", "after", "none"] | None, AnyCase] = None
    calendar: Code | None = None


class ContractShape(Shape):
    name: str
    currency: Code
    sellers: list[str] | None = None
    effective_from: Annotated[date | None, BeforeValidator(_day)] = None
    fee_rate: Rate
    fee_fixed: MajorUnits = "0"
    fee_base: Annotated[Literal["gross", "discounted"] | None, AnyCase] = None
    fee_rounding: RoundingName | None = None
    vat: Annotated[Literal["on_top", "included", "none"] | None, AnyCase] = None
    vat_rate: Rate | None = None
    vat_rounding: RoundingName | None = None
    reserve_rate: Rate | None = None
    reserve_days: Days | None = None
    categories: dict[str, CategoryShape] = {}
    schedule: ScheduleShape = ScheduleShape()
