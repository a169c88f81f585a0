"""Statements, the quarter's sales and the trial balance, from what the stores add up."""

from collections.abc import Iterable, Iterator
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

_SALES_KEY = ("seller_id", "currency", "payment_method", "amends", "seller_name", "business_number")
_SALES_SUMS = ("sales", "refunds", "total", "platform_discount")
_BALANCE_SUMS = ("opening", "change", "debit", "credit")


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
    seller = uow.invoices.parties([seller_id]).get(seller_id, StatementParty(seller_id))
    found = [ends for ends in store.ends(seller_id, first, last) if currency in (None, ends.currency)]
    if not found and currency:
        raise NotFound(
            "nothing has been booked for seller {seller} in {currency}",
            code="nothing_booked_in_currency",
            seller=seller_id,
            currency=currency,
        )
    if not found:
        raise NotFound("nothing has been booked for seller {seller}", code="nothing_booked", seller=seller_id)
    return [
        SellerStatement(
            *(letterhead, seller, code, first, last, opening, closing),
            subtotals=cache(partial(store.subtotals, seller_id, code, first, last)),
            lines=partial(store.lines, seller_id, code, first, last),
        )
        for code, opening, closing in found
    ]


def quarter_sales(first: date, sold: Iterable[Sold]) -> Iterator[QuarterSales]:
    quarter = f"{first.year}-Q{first.month // 3 + 1}"
    for key, rows in groupby(sold, attrgetter(*_SALES_KEY)):
        sums = dict.fromkeys((*_SALES_SUMS, "exempt"), 0)
        for row in rows:
            sums["exempt"] += exempt_part(row.total, row.before, row.tax_free_amount, row.amount)
            for name in _SALES_SUMS:
                sums[name] += getattr(row, name)
        fields: dict[str, Any] = dict(zip(_SALES_KEY, key, strict=True)) | sums
        if any(sums.values()):  # otherwise all of it was reversed
            yield QuarterSales(quarter=quarter, taxable=sums["total"] - sums["exempt"], **fields)


def with_totals(balances: Iterable[AccountBalance]) -> Iterator[AccountBalance]:
    """After each currency's accounts, a `total` whose debit equals its credit."""
    for currency, group in groupby(balances, lambda balance: balance.currency):
        accounts = list(group)
        yield from accounts
        sums = {name: sum(getattr(account, name) for account in accounts) for name in _BALANCE_SUMS}
        yield AccountBalance(currency, "total", **sums)
