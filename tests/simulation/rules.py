"""The auditor's arithmetic and calendar, written from the contract's wording. No product code."""

from datetime import timedelta, timezone
from functools import cache
from typing import NamedTuple

import holidays

KOREA = timezone(timedelta(hours=9))
DAY = timedelta(days=1)
_HOLIDAYS = holidays.country_holidays("KR", categories=(holidays.PUBLIC, holidays.BANK))


class Parts(NamedTuple):
    gross: int
    seller_discount: int
    platform_discount: int
    fee: int
    tax: int
    reserve: int
    seller: int
    prepaid: int
    return_shipping: int
    payment_fee: int  # the part of the fee that is no commission


def day_of(instant):
    return instant.astimezone(KOREA).date()


def shrunk(item, by):
    """The item, once `by` of its amount has gone back with its share of the discounts."""
    if not by:
        return item
    both = item.seller_discount + item.platform_discount
    back = both * by // item.amount
    platforms = back * item.platform_discount // both if both else 0
    return item._replace(
        amount=item.amount - by,
        seller_discount=item.seller_discount - (back - platforms),
        platform_discount=item.platform_discount - platforms,
    )


def price(item):
    return item.amount - item.seller_discount - item.platform_discount


def to_charge(item):
    return price(item) - item.prepaid


def points_back(item, refunds):
    """Each refund is an amount and its return shipping, and takes pro rata from what is left of the tenders."""
    points, left, refunded = item.prepaid, price(item), 0
    for amount, shipping in refunds:
        returned = price(shrunk(item, refunded)) - price(shrunk(item, refunded + amount)) - shipping
        points -= returned and returned * points // left
        left, refunded = left - returned, refunded + amount
    return item.prepaid - points


def parts_of(item, deal, day, paid_on, refunded, points=0, shipping=0):
    rate = deal.later_fee if day >= deal.later_from else deal.fee
    if deal.promotion and deal.promotion[1] <= paid_on <= deal.promotion[2]:
        rate = min(rate, deal.promotion[0])
    base = item.amount - item.seller_discount * deal.on_discounted
    charged = _rounded(base * rate, 1000, deal.rounding) + deal.fixed_fee
    charged = min(charged, deal.fee_cap or charged)
    by_bank = deal.transfer_fee and item.payment_method in ("transfer", "virtual_account")
    payment_rate = deal.payment_fee and (deal.transfer_fee if by_bank else deal.payment_fee)
    payment = _rounded((price(item) - item.prepaid) * payment_rate, 1000, deal.rounding)
    fee, tax = _with_vat(charged, deal.vat)
    fee, tax = fee + payment, tax + payment // 10
    reserve = max(item.amount - item.seller_discount - fee - tax, 0) * deal.reserve // 1000
    if refunded:
        fee_back, tax_back = _with_vat(_rounded(charged * refunded, item.amount, deal.rounding), deal.vat)
        back = 0 if deal.payment_fee_kept else _rounded(payment * refunded, item.amount, deal.rounding)
        fee, tax, payment = fee - fee_back - back, tax - tax_back - back // 10, payment - back
        reserve -= reserve * refunded // item.amount
        item = shrunk(item, refunded)
    seller = item.amount - item.seller_discount - fee - tax - reserve
    discounts, tenders = (item.seller_discount, item.platform_discount), (item.prepaid - points, shipping)
    return Parts(item.amount + shipping, *discounts, fee, tax, reserve, seller + shipping, *tenders, payment)


def rebate_of(item, deal, day, paid_on, refunded):
    """Of the fee and of its VAT, if the month reaches the tier."""
    rate = deal.tier[0]
    lowered = deal._replace(fee=min(deal.fee, rate), later_fee=min(deal.later_fee, rate))
    charged, at_tier = (parts_of(item, each, day, paid_on, refunded) for each in (deal, lowered))
    return max(charged.fee - at_tier.fee, 0), max(charged.tax - at_tier.tax, 0)


def monthly_fee_of(deal):
    return _with_vat(deal.monthly_fee, deal.vat)


def month_end(day):
    return (day.replace(day=28) + 4 * DAY).replace(day=1) - DAY


def withheld(gross):
    income_tax = gross * 3 // 100 // 10 * 10
    return income_tax + income_tax // 10 // 10 * 10


@cache
def due_date(day, cycle, lag_days):
    for _ in range(lag_days):
        day = _open_day(day + DAY)
    while cycle == "weekly" and day.weekday() != 4:
        day += DAY
    while cycle == "monthly" and day.day != 15 and (day + DAY).day != 1:
        day += DAY
    return _open_day(day)


def is_holiday(day):
    return day in _HOLIDAYS


def _open_day(day):
    while day.weekday() >= 5 or is_holiday(day):
        day += DAY
    return day


def _rounded(numerator, denominator, how):
    whole, rest = divmod(numerator, denominator)
    return whole + {"down": False, "up": rest > 0, "nearest": 2 * rest >= denominator}[how]


def _with_vat(charged, vat):
    if vat == "included":
        return charged - charged // 11, charged // 11
    return charged, charged // 10 if vat == "on_top" else 0
