"""The two sets of figures that shadow mode compares."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import NamedTuple

from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.split import NOTHING, Split, left_after_refunds, split_sale
from settlement.domain.settling.tenders import tendering

AMOUNTS = ("platform_fee", "tax", "reserve", "seller_amount")


class TheirRow(NamedTuple):
    """None is a figure that the team does not give."""

    order_id: str
    seller_id: str
    line_id: str  # empty for all of the seller's lines in the order
    is_refund: bool
    currency: str
    platform_fee: int | None
    tax: int | None
    reserve: int | None
    seller_amount: int | None
    settlement_date: date | None


class OurSale(NamedTuple):
    amount: int
    seller_discount: int
    platform_discount: int
    category: str | None
    refunded: int
    terms: Terms
    payment_method: str | None = None
    prepaid: int = 0
    return_shipping: int = 0


class Pair(NamedTuple):
    """The sum of their rows with one key, and the sales that it stands for."""

    theirs: TheirRow
    rows: int
    sales: Sequence[OurSale]
    currency: str | None
    happened_at: datetime | None  # of the first of our rows
    due: date | None

    def ours(self, terms_of: Callable[[OurSale], Terms] = lambda sale: sale.terms) -> list[Split]:
        """Each way in which a team may state it: a sale before or after its refunds, a refund with either sign."""
        whole = left = NOTHING
        for sale in self.sales:
            terms = terms_of(sale)
            split = split_sale(sale, terms)
            whole = whole.plus(split)
            left = left.plus(left_after_refunds(sale, terms, sale.refunded) if sale.refunded else split)
            if sale.return_shipping:
                left = left.plus(tendering(0, sale.return_shipping))
        return [left.less(whole), whole.less(left)] if self.theirs.is_refund else [whole, left]

    def distance(self, ours: Split) -> int:
        given = ((getattr(self.theirs, name), getattr(ours, name)) for name in AMOUNTS)
        return sum(abs(their - our) for their, our in given if their is not None)

    def amounts_agree(self, terms_of: Callable[[OurSale], Terms] = lambda sale: sale.terms) -> bool:
        return not all(map(self.distance, self.ours(terms_of)))
