"""How a rebate or a monthly fee came about, in the steps of an explanation."""

from collections.abc import Iterator
from functools import partial

from settlement.domain.accounting.explanations import CalculationStep, step
from settlement.domain.money import Money
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.month_end import Due, MonthEndFee, rebate_on


def month_end_steps(row: MonthEndFee) -> Iterator[CalculationStep]:
    money, due = partial(Money, currency=row.of.currency), row.due
    yield _net_sales(row)
    if due.fee and due.fee.waived_at(row.net_sales):
        waived = step("platform_fee", money(0), "waived", below=money(due.fee.waived_below or 0))
        yield waived._replace(fee_name=due.fee.name)
    elif due.fee:
        yield step("platform_fee", money(-due.amount), "monthly_fee")._replace(fee_name=due.fee.name)
    elif due.tiers:
        yield from _rebate(due, row.of.currency)
    else:
        yield step("note", None, "no_longer_due")
    if due.tax:
        yield step("tax", money(-due.tax))
    now, change = -due.amount - due.tax, -row.amount - row.tax
    if now == change:
        yield step("seller_amount", money(change))
    else:
        yield step("seller_amount", money(change), "restated", now=money(now), before=money(now - change))


def rebate_steps(history: SaleHistory, latest: MonthEndFee) -> Iterator[CalculationStep]:
    """One sale's part of its month's rebate. Nothing, if it earns none."""
    if due := rebate_on(history, history.terms, latest.net_sales):
        yield _net_sales(latest)
        yield from _rebate(due, latest.of.currency)
        if due.tax:
            yield step("tax", Money(-due.tax, latest.of.currency))


def _net_sales(row: MonthEndFee) -> CalculationStep:
    return step(
        "net_sales", Money(row.net_sales, row.of.currency), "net_sales", month=f"{row.of.month:%Y-%m}"
    )


def _rebate(due: Due, currency: str) -> Iterator[CalculationStep]:
    money = partial(Money, currency=currency)
    for tier in due.tiers:
        yield step("tier", None, "tier", rate=tier.fee_rate, threshold=money(tier.threshold))
    charged, at_tier = money(due.commission), money(due.commission + due.amount)
    yield step("rebate", money(-due.amount), "rebate", count=due.sales, charged=charged, at_tier=at_tier)
