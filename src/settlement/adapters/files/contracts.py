"""The keys of a contract and of a promotion, and what each may hold. Keys left out take the domain's defaults."""

import tomllib
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from difflib import get_close_matches
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationError
from pydantic_core import ErrorDetails

from settlement.adapters.files.amounts import AmountReader
from settlement.adapters.files.cells import BadCell, plain_text, shown
from settlement.adapters.files.decoding import whole_text
from settlement.adapters.files.sources import refusal
from settlement.application.errors import BadFile, FileProblem
from settlement.domain.errors import Invalid, Phrase, Refusal, joined
from settlement.domain.fields import check_id, check_text
from settlement.domain.money import Rounding, decimals_of
from settlement.domain.settling.contracts import (
    EVERY_SELLER,
    THE_BEGINNING,
    CategoryFee,
    Contract,
    Fee,
    FeeBase,
    MethodFee,
    MonthlyFee,
    OnRefund,
    Terms,
    Tier,
    Vat,
    category_named,
    parse_rate,
    percent,
)
from settlement.domain.settling.methods import (
    METHOD_BY_SPELLING,
    PREPAID_METHOD,
    UNKNOWN_METHOD,
    method_named,
)
from settlement.domain.settling.promotions import Agreement, Promotion
from settlement.domain.settling.schedule import Schedule, Weekday


def _countries() -> Container[str]:
    import holidays  # slow to import, and few commands need it

    return holidays.list_supported_countries()


def _amount(value: object) -> str:
    if type(value) not in (str, int):
        raise Refusal('write the amount in quotes, such as "0.30", so that it stays exact')
    return str(value).strip()


def _day(value: object) -> object:
    return date.fromisoformat(value.strip()) if isinstance(value, str) else value


def _whole(value: object) -> object:
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _upper(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


Rate = Annotated[Fraction, PlainValidator(parse_rate)]
MajorUnits = Annotated[str, PlainValidator(_amount)]
Days = Annotated[int, BeforeValidator(_whole)]
Code = Annotated[str, BeforeValidator(_upper)]
AnyCase = BeforeValidator(_lower)
RoundingName = Annotated[Rounding, Field(strict=False), AnyCase]


class ContractFileShape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True)


class CategoryShape(ContractFileShape):
    fee_rate: Rate
    fee_fixed: MajorUnits = "0"


class PriceShape(ContractFileShape):
    rate: Rate = Fraction(0)
    fixed: MajorUnits = "0"
    min: MajorUnits | None = None
    max: MajorUnits | None = None


class FeeShape(PriceShape):
    name: str
    base: Annotated[FeeBase, AnyCase] = "gross"
    vat: Annotated[Vat | None, AnyCase] = None
    on_refund: Annotated[OnRefund, AnyCase] = "returned"
    by_method: dict[str, PriceShape] = {}


class TierShape(ContractFileShape):
    threshold: Annotated[MajorUnits, Field(alias="from")]
    fee_rate: Rate


class MonthlyFeeShape(ContractFileShape):
    name: str
    amount: MajorUnits
    waived_below: MajorUnits | None = None
    vat: Annotated[Vat | None, AnyCase] = None


class ScheduleShape(ContractFileShape):
    cycle: Annotated[Literal["daily", "weekly", "monthly"] | None, AnyCase] = None
    weekday: Annotated[Weekday | None, AnyCase] = None
    days: list[Days] = []
    lag_days: Days | None = None
    lag_counts: Annotated[Literal["business", "calendar"] | None, AnyCase] = None
    lag_from: Annotated[Literal["sale", "period_end"] | None, AnyCase] = None
    on_holiday: Annotated[Literal["before", "after", "none"] | None, AnyCase] = None
    calendar: Code | None = None


class ContractShape(ContractFileShape):
    name: str
    currency: Code
    sellers: list[str] | None = None
    effective_from: Annotated[date | None, BeforeValidator(_day)] = None
    fee_rate: Rate
    fee_fixed: MajorUnits = "0"
    fee_min: MajorUnits = "0"
    fee_max: MajorUnits | None = None
    fee_base: Annotated[FeeBase | None, AnyCase] = None
    fee_on_refund: Annotated[OnRefund | None, AnyCase] = None
    fees: list[FeeShape] = []
    tiers: list[TierShape] = []
    monthly_fees: list[MonthlyFeeShape] = []
    cap_fees_at_sale: bool = False
    all_categories: list[str] | None = None
    fee_rounding: RoundingName | None = None
    vat: Annotated[Vat | None, AnyCase] = None
    vat_rate: Rate | None = None
    vat_rounding: RoundingName | None = None
    reserve_rate: Rate | None = None
    reserve_days: Days | None = None
    categories: dict[str, CategoryShape] = {}
    schedule: ScheduleShape = ScheduleShape()


class PromotionShape(ContractFileShape):
    name: str
    currency: Code
    sellers: list[str] | None = None
    categories: list[str] | None = None
    first: Annotated[date, BeforeValidator(_day), Field(alias="from")]
    until: Annotated[date, BeforeValidator(_day)]
    by: Annotated[Literal["paid_at", "completed_at"], AnyCase] = "paid_at"
    fee_rate: Rate
    withdrawn: bool = False


MAX_CONTRACTS_BYTES = 32 * 1024**2
_NOT_TERMS = ("name", "currency", "sellers", "effective_from", "all_categories")
_LISTED_SHAPES: dict[object, type[BaseModel]] = {
    "fees": FeeShape,
    "tiers": TierShape,
    "monthly_fees": MonthlyFeeShape,
}


def read_contracts(path: Path) -> list[Agreement]:
    """One contract for each seller named, in the file's order, and then the promotions. Raises `BadFile`."""
    problems: list[FileProblem] = []
    slots: dict[tuple[str, str, date], Agreement] = {}
    for kind, tables in _tables(path).items():
        for number, table in enumerate(tables, 1):
            name = table.get("name")
            name = shown(name) if isinstance(name, str) and name else number
            place = (
                Phrase("contract {name}", name=name)
                if kind == "contract"
                else Phrase("promotion {name}", name=name)
            )
            try:
                for each in _agreements(kind, table):
                    if (rival := slots.setdefault(each.slot, each)) is not each:
                        raise _same_slot(rival)
            except ValidationError as error:
                problems += [
                    FileProblem(None, None, joined(", ", (place, _explain(detail, kind))))
                    for detail in error.errors()
                ]
            except Invalid as error:
                problems.append(FileProblem(None, None, joined(", ", (place, error))))
    if problems:
        raise BadFile(path.name, problems)
    return list(slots.values())


def read_table(kind: str, table: Mapping[str, object]) -> list[Agreement]:
    """One contract or promotion, as a file would have it. Raises `Invalid` for the first key that is wrong."""
    try:
        return _agreements(kind, table)
    except ValidationError as error:
        raise _explain(error.errors()[0], kind) from None


def _agreements(kind: str, table: Mapping[str, object]) -> list[Agreement]:
    if kind == "contract":
        return list(_contracts(ContractShape.model_validate(table)))
    return [_promotion(PromotionShape.model_validate(table))]


def _tables(path: Path) -> dict[str, list[dict[str, Any]]]:
    content = whole_text(path, MAX_CONTRACTS_BYTES)
    try:
        document = tomllib.loads(content)
    except ValueError as error:
        raise refusal(path, "is not valid TOML: {error}", error=str(error)) from None
    except RecursionError:
        raise refusal(path, "is nested too deeply") from None
    tables = {kind: document.pop(kind, []) for kind in ("contract", "promotion")}
    if document:
        raise refusal(
            path,
            "{key} is an unknown key; begin each contract with [[contract]], and each promotion with [[promotion]]",
            key=shown(next(iter(document))),
        )
    for kind, found in tables.items():
        if not isinstance(found, list) or not all(isinstance(table, dict) for table in found):
            raise refusal(path, "must begin each {kind} with [[{kind}]], in double brackets", kind=kind)
    if not any(tables.values()):
        raise refusal(path, "has no contracts; begin each with [[contract]], in double brackets")
    return tables


def _promotion(shape: PromotionShape) -> Promotion:
    for key in "sellers", "categories":
        if getattr(shape, key) == []:
            raise Invalid(key, "is empty; leave it out to cover them all")
    return Promotion(
        name=plain_text(shape.name),
        currency=shape.currency,
        fee_rate=shape.fee_rate,
        effective_from=shape.first,
        until=shape.until,
        by=shape.by,
        sellers=tuple(sorted(set(shape.sellers or ()))),
        categories=_category_names("categories", shape.categories or ()),
        withdrawn=shape.withdrawn,
    )


def _contracts(shape: ContractShape) -> list[Contract]:
    decimals_of(shape.currency)
    if shape.sellers == []:
        raise Invalid("sellers", "is empty; leave it out to cover every seller without a contract")
    for seller_id in shape.sellers or ():
        check_id("sellers", seller_id)
    given = {key: value for key, value in _given(shape).items() if key not in _NOT_TERMS}
    for key in "fee_fixed", "fee_min", "fee_max":
        if key in given:
            given[key] = _minor_units(key, given[key], shape.currency)
    given["fees"] = tuple(_fee(fee, shape.currency) for fee in shape.fees)
    given["tiers"] = tuple(sorted(_tier(n, tier, shape.currency) for n, tier in enumerate(shape.tiers, 1)))
    given["monthly_fees"] = tuple(_monthly_fee(fee, shape.currency) for fee in shape.monthly_fees)
    given["categories"] = _categories(shape)
    given["schedule"] = _schedule(shape.schedule)
    terms = Terms(**given)
    rates = terms.fee_rate, *(listed.fee_rate for listed in terms.categories)
    if terms.tiers and terms.tiers[0].fee_rate >= max(rates):
        raise Invalid(
            "tiers", "{rate} lowers none of the contract's rates", rate=percent(terms.tiers[0].fee_rate)
        )
    start = shape.effective_from or THE_BEGINNING
    listed: tuple[str, ...] = ()
    if shape.all_categories == []:
        raise Invalid("all_categories", "is empty; leave it out to cover them all")
    if shape.all_categories:
        listed = _category_names("all_categories", [*shape.all_categories, *shape.categories])
    return [
        Contract(
            name=shape.name,
            currency=shape.currency,
            terms=terms,
            seller_id=seller_id,
            effective_from=start,
            all_categories=listed,
        )
        for seller_id in dict.fromkeys(shape.sellers or [EVERY_SELLER])
    ]


def _fee(shape: FeeShape, currency: str) -> Fee:
    name = plain_text(shape.name)
    with _within(f"fees.{name[:40]}"):
        if shape.model_fields_set.isdisjoint({"rate", "fixed", "by_method"}):
            raise Invalid("rate", "is required")
        price = _price(shape, currency, {})
        by_method: dict[str, MethodFee] = {}
        for written, own in shape.by_method.items():
            method = _method(written)
            if not method or method in by_method:
                raise Invalid(
                    "by_method",
                    "{text} is empty or listed twice (letter case is ignored)",
                    text=shown(written),
                )
            with _within(f"by_method.{written}"):
                if own.model_fields_set.isdisjoint({"rate", "fixed"}):
                    raise Invalid("rate", "is required")
                by_method[method] = MethodFee(method, **_price(own, currency, price))
        return Fee(
            name=name,
            base=shape.base,
            vat=shape.vat,
            on_refund=shape.on_refund,
            by_method=tuple(by_method[method] for method in sorted(by_method)),
            **price,
        )


def _tier(number: int, shape: TierShape, currency: str) -> Tier:
    with _within(f"tiers.{number}"):
        return Tier(_minor_units("from", shape.threshold, currency), shape.fee_rate)


def _monthly_fee(shape: MonthlyFeeShape, currency: str) -> MonthlyFee:
    name, below = plain_text(shape.name), shape.waived_below
    with _within(f"monthly_fees.{name[:40]}"):
        waived_below = None if below is None else _minor_units("waived_below", below, currency)
        return MonthlyFee(name, _minor_units("amount", shape.amount, currency), waived_below, shape.vat)


def _price(shape: PriceShape, currency: str, inherited: dict[str, Any]) -> dict[str, Any]:
    amounts = {"fixed": shape.fixed, "min": shape.min, "max": shape.max}
    given = {key: _minor_units(key, text, currency) for key, text in amounts.items() if text is not None}
    return inherited | given | {"rate": shape.rate}


def _method(written: str) -> str:
    """A slip must not pass for a marketplace's own method, or the one that was meant would pay another price."""
    check_text("by_method", written)
    method, known = (
        method_named(written),
        METHOD_BY_SPELLING | {each: each for each in (PREPAID_METHOD, UNKNOWN_METHOD)},
    )
    if method not in known.values() and (near := get_close_matches(method, known, n=1, cutoff=0.75)):
        raise Invalid(
            "by_method", "{text} looks like a slip for {method}", text=shown(written), method=known[near[0]]
        )
    return method


def _category_names(key: str, written: Iterable[str]) -> tuple[str, ...]:
    names = set()
    for text in written:
        check_text(key, text)
        names.add(category_named(plain_text(text)))
    return tuple(sorted(names))


def _categories(shape: ContractShape) -> tuple[CategoryFee, ...]:
    fees: dict[str, CategoryFee] = {}
    for written, fee in shape.categories.items():
        check_text("categories", written)
        category = plain_text(written).casefold()
        if not category or category in fees:
            raise Invalid(
                "categories", "{text} is empty or listed twice (letter case is ignored)", text=shown(written)
            )
        with _within(f"categories.{written}"):
            fixed = _minor_units("fee_fixed", fee.fee_fixed, shape.currency)
            fees[category] = CategoryFee(category, fee.fee_rate, fixed)
    return tuple(fees[category] for category in sorted(fees))


def _schedule(shape: ScheduleShape) -> Schedule:
    with _within("schedule"):
        if shape.calendar is not None and shape.calendar not in _countries():
            raise Invalid(
                "calendar",
                'there is none for {text}; use a country code such as "KR"',
                text=shown(shape.calendar),
            )
        given = _given(shape)
        given["days"] = tuple(sorted(set(shape.days)))
        return Schedule(**given)


def _minor_units(key: str, text: str, currency: str) -> int:
    try:
        return AmountReader(".", list, comma_separated=False).read(text, currency)
    except BadCell as error:
        if error.code == "wrong_decimal_mark":  # which cannot be chosen for this file
            raise Invalid(key, '{text} is not an amount; write it like "0.30"', text=shown(text)) from None
        raise Invalid(key, error.reason) from None


def _given(shape: BaseModel) -> dict[str, Any]:
    return {key: getattr(shape, key) for key in shape.model_fields_set}


@contextmanager
def _within(table: str) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{table}.{error.field}", error.reason) from None


def _same_slot(rival: Agreement) -> Invalid:
    if isinstance(rival, Promotion):
        return Invalid("name", "another promotion in {currency} has it too", currency=rival.currency)
    every_other = Phrase("sellers without a contract of their own")
    return Invalid(
        "sellers",
        "contract {name!r} already covers {who} in {currency} from {when}; "
        "give one of them other sellers or another effective_from",
        name=rival.name,
        who=Phrase("seller {seller}", seller=rival.seller_id) if rival.seller_id else every_other,
        currency=rival.currency,
        when=Phrase("the beginning") if rival.effective_from == THE_BEGINNING else rival.effective_from,
    )


def _explain(detail: ErrorDetails, kind: str) -> Invalid:
    listed = _LISTED_SHAPES.get(detail["loc"][0])
    key = ".".join(
        part if isinstance(part, str) else str(part + 1)
        for part in detail["loc"]
        if isinstance(part, str) or listed
    )
    if detail["type"] == "missing":
        return Invalid(key, "is required")
    if detail["type"] != "extra_forbidden":
        cause = detail.get("ctx", {}).get("error")
        return Invalid(
            key, cause.reason if isinstance(cause, Refusal) else detail["msg"].removeprefix("Value error, ")
        )
    homes = dict.fromkeys(ContractShape.model_fields, "[[contract]]")
    homes |= dict.fromkeys(ScheduleShape.model_fields, "[contract.schedule]")
    if listed or kind == "promotion":
        keys = (field.alias or name for name, field in (listed or PromotionShape).model_fields.items())
        homes = dict.fromkeys(keys, f"[[contract.{detail['loc'][0]}]]" if listed else "[[promotion]]")
    if near := get_close_matches(str(detail["loc"][-1]).lower(), homes, n=1):
        return Invalid(key, "is an unknown key; {table} takes {key}", table=homes[near[0]], key=near[0])
    return Invalid(key, "is an unknown key")
