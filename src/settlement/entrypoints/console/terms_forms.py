"""A contract or a promotion as a form's fields, and back into the table that a contracts file would hold.

A field is named by its key, as in `schedule.cycle`, and in a list by its row too, as in `tiers.1.from`.
"""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from settlement.domain.errors import Invalid
from settlement.domain.money import Money
from settlement.domain.settling.contracts import THE_BEGINNING, Contract, Terms, percent
from settlement.domain.settling.promotions import Promotion, Written

MAX_TERMS_FIELDS = 5000
_NO_CATEGORY = '""'


class TermsKey(NamedTuple):
    key: str
    kind: str = "text"  # or rate, money, date, tick, list, or the group of its choices' names
    required: bool = False


class Fieldset(NamedTuple):
    name: str
    fields: tuple[TermsKey, ...]
    is_list: bool = False


_NAME, _CURRENCY, _RATE = (
    TermsKey("name", required=True),
    TermsKey("currency", required=True),
    TermsKey("fee_rate", "rate", True),
)
_PRICE = (
    TermsKey("rate", "rate"),
    TermsKey("fixed", "money"),
    TermsKey("min", "money"),
    TermsKey("max", "money"),
)
_VAT = TermsKey("vat", "vat_terms")

GROUPS = {
    "contract": (
        Fieldset(
            "contract",
            (_NAME, _CURRENCY, _RATE, TermsKey("effective_from", "date"), TermsKey("sellers", "list")),
        ),
        Fieldset(
            "commission",
            (
                *(TermsKey("fee_fixed", "money"), TermsKey("fee_base", "fee_base")),
                *(TermsKey("fee_min", "money"), TermsKey("fee_max", "money")),
                *(TermsKey("fee_on_refund", "on_refund"), TermsKey("fee_rounding", "rounding")),
                *(TermsKey("all_categories", "list"), TermsKey("cap_fees_at_sale", "tick")),
            ),
        ),
        Fieldset("vat", (_VAT, TermsKey("vat_rate", "rate"), TermsKey("vat_rounding", "rounding"))),
        Fieldset("reserve", (TermsKey("reserve_rate", "rate"), TermsKey("reserve_days"))),
        Fieldset(
            "schedule",
            (
                *(TermsKey("schedule.cycle", "cycle"), TermsKey("schedule.weekday", "weekday")),
                *(TermsKey("schedule.days", "list"), TermsKey("schedule.lag_days")),
                *(TermsKey("schedule.lag_counts", "lag_counts"), TermsKey("schedule.lag_from", "lag_from")),
                *(TermsKey("schedule.on_holiday", "on_holiday"), TermsKey("schedule.calendar")),
            ),
        ),
        Fieldset(
            "categories",
            (TermsKey("category"), TermsKey("fee_rate", "rate"), TermsKey("fee_fixed", "money")),
            True,
        ),
        Fieldset(
            "fees",
            (
                TermsKey("name"),
                *_PRICE,
                TermsKey("base", "fee_base"),
                _VAT,
                TermsKey("on_refund", "on_refund"),
            ),
            True,
        ),
        Fieldset("by_method", (TermsKey("fee"), TermsKey("method"), *_PRICE), True),
        Fieldset("tiers", (TermsKey("from", "money"), TermsKey("fee_rate", "rate")), True),
        Fieldset(
            "monthly_fees",
            (TermsKey("name"), TermsKey("amount", "money"), TermsKey("waived_below", "money"), _VAT),
            True,
        ),
    ),
    "promotion": (
        Fieldset(
            "promotion",
            (
                *(_NAME, _CURRENCY, _RATE, TermsKey("by", "promotion_by")),
                *(TermsKey("from", "date", True), TermsKey("until", "date", True)),
                *(TermsKey("sellers", "list"), TermsKey("categories", "list"), TermsKey("withdrawn", "tick")),
            ),
        ),
    ),
}


def rows_in(group: Fieldset, typed: Mapping[str, str]) -> list[str]:
    """The prefixes of a list's rows that hold anything."""
    found = (
        re.match(rf"{group.name}\.([0-9]{{1,5}})\.", name) for name, text in typed.items() if text.strip()
    )
    return [f"{group.name}.{number}." for number in sorted({int(each[1]) for each in found if each})]


def renumbered(kind: str, typed: Mapping[str, str]) -> dict[str, str]:
    """Only the terms' own fields, with no gap where a row was emptied."""
    kept = {}
    for group in GROUPS[kind]:
        for number, prefix in enumerate(rows_in(group, typed) if group.is_list else [""], 1):
            for field in group.fields:
                if text := typed.get(prefix + field.key, "").strip():
                    kept[f"{group.name}.{number}.{field.key}" if group.is_list else field.key] = text
    return kept


def table_of(kind: str, typed: Mapping[str, str], stored: Mapping[str, str]) -> dict[str, Any]:
    """What is left empty is left out, and so takes its default. `stored` is the form as it was first drawn."""

    def values(group: Fieldset, prefix: str = "") -> dict[str, Any]:
        return {
            field.key: _value(field, typed[name], stored.get(name, ""))
            for field in group.fields
            if (name := prefix + field.key) in typed
        }

    table: dict[str, Any] = {}
    for group in GROUPS[kind]:
        rows = {prefix: values(group, prefix) for prefix in rows_in(group, typed)} if group.is_list else {}
        if group.name == "schedule":
            table["schedule"] = {key.partition(".")[2]: value for key, value in values(group).items()}
        elif group.name == "categories":
            for prefix, row in rows.items():
                _put(table.setdefault("categories", {}), prefix, "category", row)
        elif group.name == "by_method":
            fees = {fee.get("name", "").casefold(): fee for fee in table["fees"]}
            for prefix, row in rows.items():
                if not (fee := fees.get(row.pop("fee", "").casefold())):
                    raise Invalid(f"{prefix}fee", "must be the name of one of the further fees")
                _put(fee.setdefault("by_method", {}), prefix, "method", row)
        else:
            table |= {group.name: list(rows.values())} if group.is_list else values(group)
    return table


def field_at(place: str, typed: Mapping[str, str]) -> str:
    """The reader names a row as a file does, as in `fees.payment.by_method.card.rate`. The form numbers it."""
    path, _, key = place.rpartition(".")
    for name, text in typed.items():
        group, _, rest = name.partition(".")
        number, _, own_key = rest.partition(".")
        row = f"{group}.{number}."
        if own_key == "method":
            fee = typed.get(f"{row}fee", "")
            if path.casefold() == f"fees.{fee}.by_method.{text}".casefold():
                return row + key
        elif own_key in ("name", "category") and path == f"{group}.{text}":
            return row + key
    return place


def _put(table: dict[str, Any], prefix: str, key: str, row: dict[str, Any]) -> None:
    if (name := row.pop(key, None)) is None:
        raise Invalid(prefix + key, "is required")
    if table.setdefault(name, row) is not row:
        raise Invalid(prefix + key, "{text} is empty or listed twice (letter case is ignored)", text=name)


def _value(field: TermsKey, text: str, stored: str) -> object:
    if field.kind == "tick":
        return True
    if field.kind != "list":
        return text.strip('"') if field.kind == "rate" else text
    whole = set(stored.splitlines())  # an id that is stored with a comma in it stays one
    items = (
        part.strip() for line in text.splitlines() for part in ([line] if line in whole else line.split(","))
    )
    return ["" if item == _NO_CATEGORY else item for item in items if item]


def fields_of(written: Written | None) -> dict[str, str]:
    """Without any, a new contract's defaults."""
    if written is None:
        blank = Contract(name="new", currency="KRW", terms=Terms(fee_rate=Fraction(0)))
        defaults = fields_of(Written(blank, (), ()))
        return {key: text for key, text in defaults.items() if key not in ("name", "currency", "fee_rate")}
    shared, found = written.agreement, {}
    for prefix, group, source in _sources(written):
        for field in group.fields:
            value = source[field.key.rpartition(".")[2]]
            if text := _text(field, value, shared.currency):
                found[prefix + field.key] = text
    return found


def _sources(written: Written) -> Iterator[tuple[str, Fieldset, Mapping[str, Any]]]:
    shared = written.agreement
    if isinstance(shared, Promotion):
        yield "", GROUPS["promotion"][0], vars(shared) | {"from": shared.effective_from}
        return
    terms = shared.terms
    lists = {
        "tiers": [vars(tier) | {"from": tier.threshold} for tier in terms.tiers],
        "by_method": [vars(own) | {"fee": fee.name} for fee in terms.fees for own in fee.by_method],
    }
    for group in GROUPS["contract"]:
        if not group.is_list:
            yield "", group, vars(terms) | vars(terms.schedule) | vars(shared) | {"sellers": written.sellers}
            continue
        rows = lists[group.name] if group.name in lists else map(vars, getattr(terms, group.name))
        yield from ((f"{group.name}.{number}.", group, row) for number, row in enumerate(rows, 1))


def _text(field: TermsKey, value: Any, currency: str) -> str:
    if value is None or value is False or value == THE_BEGINNING:
        return ""
    if field.kind == "rate":
        return percent(value)
    if field.kind == "money":
        return f"{Money(value, currency).major:f}"
    if field.kind == "list":
        return "\n".join(str(item) or _NO_CATEGORY for item in value)
    return str(value)
