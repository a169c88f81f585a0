"""How refunds are divided between the gateway and the points or gift card that paid for a sale."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from settlement.domain.errors import Conflict
from settlement.domain.money import Money
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.sales import Refund, RefundRule, Sale
from settlement.domain.settling.split import (
    Priced,
    Split,
    left_after_refunds,
    paid_for,
    paid_through_gateway,
)


class Tenders(NamedTuple):
    gateway: int
    prepaid: int


class Tendered(Priced, Protocol):
    @property
    def refund_rule(self) -> RefundRule | None: ...


class RefundFigures(NamedTuple):
    amount: int  # negative for one that is undone
    prepaid: int | None = None
    return_shipping: int = 0


AnyRefund = Refund | RefundFigures


def prepaid_by_rule(rule: RefundRule | None, returned: int, left: Tenders) -> int:
    """The prepaid part of `returned`, where `left` is what the buyer has not had back yet."""
    if rule == "cash_first":
        return within(0, returned, left)
    if rule == "points_first":
        return within(returned, returned, left)
    return within(returned * left.prepaid // (sum(left) or 1), returned, left)


def within(prepaid: int, returned: int, left: Tenders) -> int:
    """The nearest prepaid part with which neither tender returns more than is left of it."""
    return max(min(max(prepaid, returned - left.gateway), returned, left.prepaid), 0)


def in_turn(refunds: Iterable[Refund]) -> list[Refund]:
    return sorted(refunds, key=lambda refund: (refund.completed_at, refund.refund_id))


def prepaid_returned(sale: Tendered, refunds: Sequence[AnyRefund]) -> list[int]:
    """For each of a sale's refunds, given in turn. One that goes by the rule leaves room for those that state theirs."""
    if not sale.prepaid:
        return [0] * len(refunds)
    returns, refunded = [], 0
    for refund in refunds:
        worth = paid_for(sale, refunded + refund.amount) - paid_for(sale, refunded)
        returns.append((worth - refund.return_shipping, refund.prepaid))
        refunded += refund.amount
    left = Tenders(paid_through_gateway(sale), sale.prepaid)
    free = left
    for returned, stated in returns:
        if stated is not None:
            free = _less(free, returned, min(stated, max(returned, 0)))
    parts = []
    for returned, stated in returns:
        if stated is None:
            stated = within(prepaid_by_rule(sale.refund_rule, returned, left), returned, free)
            free = _less(free, returned, stated)
        parts.append(prepaid := within(stated, returned, left))
        left = _less(left, returned, prepaid)
    return parts


def _less(left: Tenders, returned: int, prepaid: int) -> Tenders:
    return Tenders(left.gateway - (returned - prepaid), left.prepaid - prepaid)


def tendering(prepaid: int, return_shipping: int) -> Split:
    """What it adds to a sale's figures that so much goes back as prepaid, and so much is kept for the seller."""
    kept = return_shipping
    return Split(gross=kept, seller_amount=kept, prepaid=-prepaid, return_shipping=kept)


def standing_after(sale: Tendered, terms: Terms, refunded: int, refunds: Sequence[AnyRefund]) -> Split:
    """`refunds` are in turn. Of a sale with nothing prepaid, only those that keep return shipping are needed."""
    left = left_after_refunds(sale, terms, refunded)
    if not refunds:
        return left
    return left.plus(tendering(sum(prepaid_returned(sale, refunds)), sum(r.return_shipping for r in refunds)))


def check_stated(sale: Sale, refund: Refund, others: Iterable[Refund]) -> None:
    """Only what refunds state is held against them, so the answer is the same in any order of arrival."""
    if refund.prepaid is None and not refund.return_shipping:
        return
    paid = paid_for(sale, sale.amount)

    def least_worth(amount: int) -> int:
        """Which way the discounts' share is rounded depends on the other refunds."""
        return amount * paid // (sale.amount or 1)

    id, kept = refund.refund_id, refund.return_shipping
    if kept > least_worth(refund.amount):
        raise too_much_kept(Money(kept, sale.currency), least_worth(refund.amount))
    if refund.prepaid is None:
        return
    stating = [refund, *(r for r in others if r.prepaid is not None and r.refund_id != id)]
    prepaid = sum(r.prepaid or 0 for r in stating)
    returned = least_worth(sum(r.amount for r in stating)) - sum(r.return_shipping for r in stating)
    left = Tenders(paid_through_gateway(sale), sale.prepaid)
    left = _less(left, returned - (own := least_worth(refund.amount) - kept), prepaid - refund.prepaid)
    least, most = own - left.gateway, min(paid_for(sale, refund.amount) - kept, left.prepaid)
    if not least <= refund.prepaid <= most:
        raise prepaid_out_of_range(Money(refund.prepaid, sale.currency), max(least, 0), most)


def too_much_kept(kept: Money, most: int) -> Conflict:
    return Conflict(
        "return shipping of {kept} is more than the {most} that the refund takes back from the seller's sale",
        code="return_shipping_exceeds_refund",
        kept=kept,
        most=Money(most, kept.currency),
    )


def prepaid_out_of_range(stated: Money, least: int, most: int) -> Conflict:
    return Conflict(
        "the refund cannot return {stated} as prepaid: by what was paid and is left, that must be from {least} to {most}",
        code="refund_prepaid_out_of_range",
        stated=stated,
        least=Money(least, stated.currency),
        most=Money(most, stated.currency),
    )
