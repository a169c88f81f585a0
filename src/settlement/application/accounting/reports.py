"""Statements, the quarter's sales and the trial balance, from what the stores add up."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from settlement.application.accounting.ports import AccountingUnitOfWork, Sold
from settlement.application.accounting.views import AccountBalance, QuarterSales
from settlement.domain.accounting.invoices import exempt_part
from settlement.domain.accounting.statements import Letterhead, SellerStatement, StatementParty
from settlement.domain.errors import NotFound
from settlement.domain.tax_details import in_force, shown_number

_SALES_KEY = ("seller_id", "currency", "payment_method", "amends", "seller_name", "business_number")
_SALES_SUMS = ("sales", "refunds", "total", "platform_discount")
_BALANCE_SUMS = ("opening", "change", "debit", "credit")


def parties_on(
    uow: AccountingUnitOfWork, seller_ids: Collection[str], day: date
) -> dict[str, StatementParty]:
    """One with no details on that day has its id alone."""
    histories = uow.tax_details.histories(seller_ids)
    details = {id: in_force(histories.get(id, {}), day) for id in seller_ids}
    return {
        id: StatementParty(id, each.name, each.business_number) if each else StatementParty(id)
        for id, each in details.items()
    }


def nothing_booked(seller_id: str) -> NotFound:
    return NotFound("nothing has been booked for seller {seller}", code="nothing_booked", seller=seller_id)


def statements_of(
    uow: AccountingUnitOfWork,
    seller_id: str,
    first: date,
    last: date,
    currency: str | None = None,
    issuer: str | None = None,
) -> list[SellerStatement]:
    """One for each currency. The unit of work must see one moment throughout."""
    store, letterhead = uow.statements, Letterhead(issuer, uow.clock.today(), uow.clock.zone.key)
    seller = parties_on(uow, [seller_id], last)[seller_id]
    seller = seller._replace(business_number=shown_number(seller.business_number))
    found = [ends for ends in store.ends(seller_id, first, last) if currency in (None, ends.currency)]
    if not found and currency:
        raise NotFound(
            "nothing has been booked for seller {seller} in {currency}",
            code="nothing_booked_in_currency",
            seller=seller_id,
            currency=currency,
        )
    if not found:
        raise nothing_booked(seller_id)
    return [
        SellerStatement(
            *(letterhead, seller, code, first, last, opening, closing),
            subtotals=cache(partial(store.subtotals, seller_id, code, first, last)),
            month_end_fees=partial(store.month_end_fees, seller_id, code, first, last),
            lines=partial(store.lines, seller_id, code, first, last),
            page=partial(store.page, seller_id, code, first, last),
        )
        for code, opening, closing in found
    ]


def sales_in(first: date, last: date, sold: Iterable[Sold]) -> Iterator[QuarterSales]:
    """The days are a quarter's, or a month's."""
    quarter = f"{first.year}-Q{(first.month + 2) // 3}"
    month = f"{first:%Y-%m}" if first.month == last.month else None
    for key, rows in groupby(sold, attrgetter(*_SALES_KEY)):
        sums = dict.fromkeys((*_SALES_SUMS, "exempt"), 0)
        for row in rows:
            sums["exempt"] += exempt_part(row.total, row.before, row.tax_free_amount, row.amount)
            for name in _SALES_SUMS:
                sums[name] += getattr(row, name)
        fields: dict[str, Any] = dict(zip(_SALES_KEY, key, strict=True)) | sums
        if any(sums.values()):  # otherwise all of it was reversed
            yield QuarterSales(quarter=quarter, month=month, taxable=sums["total"] - sums["exempt"], **fields)


def with_totals(balances: Iterable[AccountBalance]) -> Iterator[AccountBalance]:
    """After each currency's accounts, a `total` whose debit equals its credit."""
    for currency, group in groupby(balances, lambda balance: balance.currency):
        accounts = list(group)
        yield from accounts
        sums = {name: sum(getattr(account, name) for account in accounts) for name in _BALANCE_SUMS}
        yield AccountBalance(currency, "total", **sums)
