"""Amounts by the name of their fee, as rows, statements and invoices list them."""

from collections.abc import Iterable
from typing import NamedTuple

COMMISSION = "commission"
REBATE = "rebate"  # what a volume tier gives back of the commission
ADJUSTMENTS = "adjustments"  # an invoice's line for what was charged outside any contract
ADJUSTING_KINDS = ("adjustment", "manual_correction")  # the ledger entries that make that line


class FeeLine(NamedTuple):
    name: str
    amount: int  # the platform's revenue, without VAT
    tax: int

    def negated(self) -> "FeeLine":
        return FeeLine(self.name, -self.amount, -self.tax)


def added_up(lines: Iterable[FeeLine]) -> tuple[FeeLine, ...]:
    """One for each name that has an amount, in the order of names, so that equal sums compare equal."""
    totals: dict[str, tuple[int, int]] = {}
    for name, amount, tax in lines:
        amount_before, tax_before = totals.get(name, (0, 0))
        totals[name] = amount_before + amount, tax_before + tax
    return tuple(FeeLine(name, *total) for name, total in sorted(totals.items()) if any(total))


def with_commission(amount: int, tax: int, further: tuple[FeeLine, ...]) -> tuple[FeeLine, ...]:
    """Every line of these totals. The commission is what the further fees leave, so it is never stored."""
    for line in further:
        amount, tax = amount - line.amount, tax - line.tax
    return FeeLine(COMMISSION, amount, tax), *further
