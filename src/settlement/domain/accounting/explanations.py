"""How a settlement row came to its amounts and its date, in names and figures and no sentences."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from settlement.domain.calendar import BusinessCalendar
from settlement.domain.money import Money
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.fee_lines import FeeLine
from settlement.domain.settling.sales import Sale
from settlement.domain.settling.schedule import Schedule
from settlement.domain.settling.settlements import Settlement, SettlementKind
from settlement.domain.settling.split import (
    NOTHING,
    PARTS,
    Charge,
    Split,
    base_of,
    by_rate,
    charges_on,
    fee_returned,
    left_after_refunds,
    split_sale,
)
from settlement.domain.settling.tenders import tendering

_SATURDAY = 5


class CalculationStep(NamedTuple):
    name: str
    value: Money | date | str | None  # what the books hold
    rule: str  # how it follows from the inputs
    inputs: Mapping[str, object]
    fee_name: str | None = None  # which fee it is about, where there are several


def step(name: str, value: Money | date | str | None, rule: str = "", /, **inputs: object) -> CalculationStep:
    return CalculationStep(name, value, rule, inputs)


def about_fee(name: str, several: bool, steps: Iterable[CalculationStep]) -> Iterator[CalculationStep]:
    return (each._replace(fee_name=name) if several else each for each in steps)


def _line(split: Split, name: str) -> FeeLine:
    return next((line for line in split.fees if line.name == name), FeeLine(name, 0, 0))


def amount_steps(sale: Sale, row: Settlement, before: Split) -> list[CalculationStep]:
    """`before` is the sum of the sale's earlier rows."""
    if row.kind in (SettlementKind.CORRECTION, SettlementKind.SALE_REVERSAL):
        return list(_correction(row, before))
    if row.kind is SettlementKind.SALE:
        steps, expected = list(_sale(sale, row.terms, row.split)), split_sale(sale, row.terms)
    else:
        earlier = sale.amount - before.goods
        refunded = earlier - row.split.goods
        steps = list(_refund(sale, row, earlier, refunded))
        left = partial(left_after_refunds, sale, row.terms)
        expected = (
            left(refunded).less(left(earlier)).plus(tendering(-row.split.prepaid, row.split.return_shipping))
        )
    return steps if row.split == expected else [*steps, step("note", None, "miscalculated")]


def _sale(sale: Sale, terms: Terms, split: Split) -> Iterator[CalculationStep]:
    money = partial(Money, currency=sale.currency)
    yield step("gross", money(split.gross))
    if split.seller_discount:
        yield step("seller_discount", money(split.seller_discount))
    for charge in charges_on(sale, terms):
        name = charge[0].name
        yield from about_fee(name, bool(terms.fees), _fee(sale, terms, charge, _line(split, name)))
    if terms.reserve_rate:
        net = money(max(split.reserve + split.seller_amount, 0))
        yield step("reserve", money(split.reserve), "reserve", base=net, rate=terms.reserve_rate)
    yield _remainder(split, sale.currency)
    if split.platform_discount:
        yield step(
            "platform_discount",
            money(split.platform_discount),
            "platform_bears",
            paid=money(split.buyer_paid),
        )
    yield from _tenders(sale, split)


def _tenders(sale: Sale, split: Split) -> Iterator[CalculationStep]:
    if sale.prepaid or split.return_shipping:
        paid, prepaid = Money(split.buyer_paid, sale.currency), Money(split.prepaid, sale.currency)
        if sale.prepaid:
            yield step("prepaid", prepaid, "prepaid_part", paid=paid)
        yield step("through_gateway", Money(split.through_gateway, sale.currency))


def _fee(sale: Sale, terms: Terms, charge: Charge, booked: FeeLine) -> Iterator[CalculationStep]:
    money, (fee, stated) = partial(Money, currency=sale.currency), charge
    base, vat = base_of(sale, fee.base), fee.vat or terms.vat
    if fee.base != "gross":
        yield step("fee_base", money(base), "less", whole=money(sale.amount), part=money(sale.amount - base))
    name, value = ("fee_with_vat", stated) if vat == "included" else ("platform_fee", booked.amount)
    rated, rule = by_rate(sale, terms, fee), "rate_and_fixed" if fee.fixed else "rate"
    price = {"base": money(base), "rate": fee.rate, "rounding": terms.fee_rounding, "fixed": money(fee.fixed)}
    if stated == rated:
        yield step(name, money(value), rule, **price)
    elif not (stated or base):
        yield step(name, money(value), "nothing_to_charge")
    else:
        yield step("fee_by_rate", money(rated), rule, **price)
        limit = "at_floor" if rated < stated == fee.min else "at_cap" if stated == fee.max else "within_sale"
        yield step(name, money(value), limit)
    if vat != "none":
        rule = "rate_within" if vat == "included" else "rate"
        yield step(
            "tax",
            money(booked.tax),
            rule,
            base=money(stated),
            rate=terms.vat_rate,
            rounding=terms.vat_rounding,
        )
    if vat == "included":
        yield step("platform_fee", money(booked.amount), "less", whole=money(stated), part=money(booked.tax))


def _refund(sale: Sale, row: Settlement, earlier: int, refunded: int) -> Iterator[CalculationStep]:
    """Each part is the total returned by now, less what had been returned before."""
    money, terms, split = partial(Money, currency=sale.currency), row.terms, row.split
    whole = split_sale(sale, terms)
    was, now = (whole.less(left_after_refunds(sale, terms, amount)) for amount in (earlier, refunded))
    share = {"refunded": money(refunded), "gross": money(sale.amount)}

    def returned(part: str, rule: str, /, **inputs: object) -> CalculationStep:
        totals = {"total": money(getattr(now, part)), "earlier": money(getattr(was, part))}
        return step(part, money(getattr(split, part)), rule, **totals, **inputs)

    yield step("gross", money(split.goods), "refunded", **share)
    if split.return_shipping:
        yield step("return_shipping", money(split.return_shipping), "kept_for_seller")
    both = money(sale.seller_discount + sale.platform_discount)
    for part in ("seller_discount", "platform_discount"):
        if getattr(whole, part):
            yield returned(part, "discount_returned", whole=both, **share)

    def of_fee(charge: Charge) -> Iterator[CalculationStep]:
        fee, stated = charge
        booked, before, by_now = (_line(each, fee.name) for each in (split, was, now))
        if fee.on_refund == "kept":
            yield step("platform_fee", money(booked.amount), "kept")
            return
        back, vat = money(fee_returned(sale, terms, charge, refunded)), fee.vat or terms.vat
        its_share = {"whole": money(stated), "rounding": terms.fee_rounding, **share}
        revenue = {"total": money(by_now.amount), "earlier": money(before.amount)}
        tax = {"total": money(by_now.tax), "earlier": money(before.tax), "base": back}
        rate = {"rate": terms.vat_rate, "rounding": terms.vat_rounding}
        if vat == "included":
            yield step("fee_returned", back, "share", **its_share)
            yield step("tax", money(booked.tax), "rate_within_returned", **tax, **rate)
            yield step(
                "platform_fee",
                money(booked.amount),
                "less_returned",
                **revenue,
                whole=back,
                part=tax["total"],
            )
        else:
            yield step("platform_fee", money(booked.amount), "share_returned", **revenue, **its_share)
            if vat == "on_top":
                yield step("tax", money(booked.tax), "rate_returned", **tax, **rate)

    for charge in charges_on(sale, terms):
        yield from about_fee(charge[0].name, bool(terms.fees), of_fee(charge))
    if whole.reserve:
        yield returned("reserve", "reserve_returned", whole=money(whole.reserve), **share)
    yield _remainder(split, sale.currency)
    yield from _tenders(sale, split)


def _correction(row: Settlement, before: Split) -> Iterator[CalculationStep]:
    money = partial(Money, currency=row.currency)
    if row.split == NOTHING:
        yield step("note", None, "terms_only")

    def restated(
        parts: Iterable[str], changes: Iterable[int], earlier: Iterable[int]
    ) -> Iterator[CalculationStep]:
        for part, change, booked in zip(parts, changes, earlier, strict=True):
            if change:
                yield step(part, money(change), "restated", now=money(booked + change), before=money(booked))

    fee_parts, several = ("platform_fee", "tax"), bool(row.split.further or before.further)
    for part, change, booked in zip(PARTS, row.split.parts, before.parts, strict=True):
        if part == "platform_fee":
            for line in row.split.fees:
                steps = restated(fee_parts, line[1:], _line(before, line.name)[1:])
                yield from about_fee(line.name, several, steps)
        elif part not in fee_parts:
            yield from restated([part], [change], [booked])


def _remainder(split: Split, currency: str) -> CalculationStep:
    taken = (
        -split.return_shipping,
        split.seller_discount,
        *(part for line in split.fees for part in line[1:]),
        split.reserve,
    )
    terms = [Money(split.goods, currency), *(Money(-part, currency) for part in taken if part)]
    return step("seller_amount", Money(split.seller_amount, currency), "sum", terms=terms)


def date_steps(
    schedule: Schedule, start: date, booked: date, calendar: BusinessCalendar
) -> Iterator[CalculationStep]:
    steps = schedule.steps(start, calendar)
    lag_first = schedule.lag_from == "sale"
    counted_from = start if lag_first else steps.after_cycle
    days = (counted_from + timedelta(n + 1) for n in range((steps.after_lag - counted_from).days))
    holidays = [day for day in days if day.weekday() < _SATURDAY and not calendar.is_open(day)]
    if schedule.lag_counts == "business" and holidays:
        lag = step(
            "after_lag", steps.after_lag, "business_lag_past", days=schedule.lag_days, holidays=holidays
        )
    else:
        lag = step("after_lag", steps.after_lag, f"{schedule.lag_counts}_lag", days=schedule.lag_days)
    moves = (
        [lag] if schedule.cycle == "daily" else [lag, cycle_step("after_cycle", steps.after_cycle, schedule)]
    )

    yield step("start", start)
    yield from moves if lag_first else reversed(moves)
    reached = steps.after_cycle if lag_first else steps.after_lag
    if steps.due != booked:
        yield step("settlement_date", booked, "calendar_changed", today=steps.due)
    elif steps.due != reached:
        rule = "moved_after" if steps.due > reached else "moved_before"
        yield step("settlement_date", booked, rule, closed=reached)
    else:
        yield step("settlement_date", booked)


def cycle_step(name: str, day: date | None, schedule: Schedule) -> CalculationStep:
    if schedule.cycle == "daily":
        return step(name, day, "daily")
    if schedule.cycle == "weekly":
        return step(name, day, "weekly", weekday=schedule.weekday)
    return step(name, day, "monthly", days=list(schedule.days))
