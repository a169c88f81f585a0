"""Buyers' money that a gateway has reported, and that no sale or approved payment has brought into the books."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from settlement.domain.errors import Phrase

# They are booked for all orders at once, so in a preview's figures other orders' news would make a proposal stale.
FUNDS_FOLLOW = Phrase(
    "Where this changes which reported charges await their sales, buyer funds and what is due from gateways "
    "follow afterwards. That is not in these figures, and changes no seller's balance."
)
AWAITING_KIND = "awaiting_sale"
# Our entries that give money back. Any other on an order's receivable is its charge, or a change to that.
REPAYING_KINDS = (
    *("refund", "refund_reversal", "buyer_refund", "buyer_refund_reversal"),
    *("chargeback", "chargeback_reversal", "payment_reversal"),
)


class FundsChange(NamedTuple):
    """How much more awaits its sales at the end of a month than at its start."""

    month: date
    currency: str
    amount: int


def left_to_book(
    standing: Iterable[FundsChange], booked: Iterable[FundsChange], first_open: date, this_month: date
) -> Iterator[FundsChange]:
    """What should stand, less what is booked. A closed month's difference falls in the first open one."""
    left: Counter[tuple[date, str]] = Counter()
    for sign, changes in ((1, standing), (-1, booked)):
        for month, currency, amount in changes:
            left[max(min(month, this_month), first_open), currency] += sign * amount
    return (FundsChange(*place, amount) for place, amount in sorted(left.items()) if amount)
