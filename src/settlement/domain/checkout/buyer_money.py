"""Where an order's money stands, and what a refund or a chargeback takes of it.

A refund's cash is fixed when it is asked for, but refunds can fail in any order, and a sale's
rows follow only the total that stands. Each ledger entry is therefore the difference between two
positions: a rounding unit that this leaves over rests in write-offs, and a full refund clears it.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import add
from typing import NamedTuple

from settlement.domain.checkout.orders import (
    Bearer,
    Order,
    OrderLine,
    OrderStatus,
    RefundTerms,
    Repayment,
    RepaymentKind,
    Share,
    no_such_line,
)
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import check_amount
from settlement.domain.money import Money, Rounding, allocate, divide
from settlement.domain.settling.sales import Refund, RefundRule, Sale
from settlement.domain.settling.split import discounts_returned, paid_for
from settlement.domain.settling.tenders import (
    Tenders,
    prepaid_by_rule,
    prepaid_out_of_range,
    too_much_kept,
    within,
)

CHARGEBACK_PREFIX = "chargeback:"


class Taken(NamedTuple):
    amount: int = 0
    cash: int = 0
    unsold: int = 0
    sold: int = 0
    tax_free: int = 0
    prepaid: int = 0
    return_shipping: int = 0

    @property
    def worth(self) -> int:
        """How much of the line's price it stands for."""
        return self.cash + self.prepaid + self.return_shipping


class Position(NamedTuple):
    repaid: int  # what has gone back to the buyer through the gateway
    held: int  # in buyer funds
    written_off: int  # what the platform bears
    prepaid: int = 0  # the points that the buyer has spent and not got back


def taken_by(repayments: Iterable[Repayment]) -> dict[str, Taken]:
    taken: dict[str, Taken] = defaultdict(Taken)
    for repayment in repayments:
        for s in repayment.shares:
            more = (getattr(s, name) for name in Taken._fields)
            taken[s.line_id] = Taken(*map(add, taken[s.line_id], more))
    return taken


def spoken_for(order: Order) -> dict[str, Taken]:
    return taken_by(r for r in order.repayments if r.counts)


def cash_left(order: Order) -> int:
    if order.paid_at is None:
        return 0
    own = (r for r in order.repayments if r.counts and r.attempt_id == order.payment_attempt_id)
    return max(order.total - sum(r.cash for r in own), 0)


def prepaid_left(order: Order) -> int:
    return order.prepaid - sum(r.prepaid for r in order.repayments if r.counts) if order.paid_at else 0


def refundable(order: Order) -> int:
    """What could still go back through the gateway. Return shipping that was kept never does."""
    taken = spoken_for(order)
    return min(cash_left(order), sum(line.price - taken[line.line_id].worth for line in order.lines))


def position(order: Order) -> Position:
    standing = [r for r in order.repayments if r.stands]
    repaid = sum(r.cash for r in standing)
    if order.paid_at is None:
        return Position(repaid, 0, repaid - order.recovered)
    taken, held, settled = taken_by(standing), 0, 0
    for line in order.lines:
        gone = taken[line.line_id]
        if line.completed_at is None:
            held += line.price - gone.cash - gone.prepaid
        else:
            held += paid_for(line, line.amount - line.sold - gone.unsold)
            sale = _as_sold(line)
            settled += sale.price - paid_for(sale, gone.sold) + gone.return_shipping
    prepaid = order.prepaid - sum(r.prepaid for r in standing)
    return Position(repaid, held, repaid + held + settled - order.total - prepaid - order.recovered, prepaid)


def held_for_nobody(order: Order) -> int:
    """A cancelled order's buyer funds that a chargeback took while their refund, since failed, was under way."""
    if order.status is not OrderStatus.CANCELLED:
        return 0
    own = (r for r in order.repayments if r.stands and r.attempt_id == order.payment_attempt_id)
    now = position(order)
    return max(now.held - now.prepaid - max(order.total - sum(r.cash for r in own), 0), 0)


def owed_back(order: Order) -> int:
    """What a failed refund left in buyer funds that no sale will ever take, and no refund is under way for."""
    if order.status is OrderStatus.CANCELLED:
        return cash_left(order) + prepaid_left(order)
    if not order.repayments:
        return 0
    taken = spoken_for(order)
    completed = (line for line in order.lines if line.completed_at)
    return sum(paid_for(line, line.amount - line.sold - taken[line.line_id].unsold) for line in completed)


def all_that_is_left(order: Order) -> tuple[dict[str, int], dict[str, RefundTerms]]:
    """The refund for an order with no completed line. If a chargeback took all of its payment, that is its points."""
    taken = spoken_for(order)
    if cash_left(order):
        return {
            line.line_id: n for line in order.lines if (n := line.amount - taken[line.line_id].amount)
        }, {}
    amounts, terms = {}, {}
    for line in order.lines:
        gone = taken[line.line_id]
        if points := line.prepaid - gone.prepaid:
            worth = gone.worth + points
            amount = bisect_left(range(line.amount), worth, lo=gone.amount + 1, key=partial(paid_for, line))
            amounts[line.line_id], terms[line.line_id] = amount - gone.amount, RefundTerms(points)
    return amounts, terms


def refund_shares(
    order: Order,
    amounts: Mapping[str, int],
    borne_by: Bearer,
    terms: Mapping[str, RefundTerms],
    rule: RefundRule,
) -> tuple[Share, ...]:
    lines, taken = {line.line_id: line for line in order.lines}, spoken_for(order)
    if order.status is OrderStatus.CANCELLED and any(each.return_shipping for each in terms.values()):
        raise Conflict(
            "order {order} is cancelled, so it has no sale to keep return shipping for",
            code="return_shipping_of_cancelled_order",
            order=order.order_id,
        )
    shares = []
    for at, (line_id, amount) in enumerate(amounts.items()):
        check_amount(f"lines.{at}.amount", amount)
        if line_id not in lines:
            raise no_such_line(f"lines.{at}.line_id", order, line_id)
        line, gone = lines[line_id], taken[line_id]
        if amount > line.amount - gone.amount:
            asked, left = Money(amount, order.currency), Money(line.amount - gone.amount, order.currency)
            raise Conflict(
                "a refund of {asked} is more than the {left} left of line {line}",
                code="refund_exceeds_line",
                asked=asked,
                left=left,
                line=line_id,
            )
        shares.append(
            _refund_share(
                line, gone, Money(amount, order.currency), borne_by, terms.get(line_id, RefundTerms()), rule
            )
        )
    if (cash := sum(share.cash for share in shares)) > cash_left(order):
        asked, left = Money(cash, order.currency), Money(cash_left(order), order.currency)
        raise Conflict(
            "a refund of {asked} is more than the {left} left of the payment after chargebacks",
            code="refund_exceeds_payment",
            asked=asked,
            left=left,
        )
    return tuple(shares)


def _refund_share(
    line: OrderLine, gone: Taken, asked: Money, borne_by: Bearer, terms: RefundTerms, rule: RefundRule
) -> Share:
    amount, currency, (stated, kept) = asked.amount, asked.currency, terms
    if kept and borne_by is not Bearer.SELLER:
        raise Invalid("return_shipping", "goes to the seller, so the seller must bear the refund")
    unsold, sold = _sources(line, gone, amount, borne_by, needs_sale=bool(kept))
    worth = max(_due(line, gone.amount + amount, gone.sold + sold) - gone.worth, 0)
    if not 0 <= kept <= (most := min(worth, sold)):
        raise too_much_kept(Money(kept, currency), most)
    returned, left = worth - kept, Tenders(line.paid - gone.cash, line.prepaid - gone.prepaid)
    prepaid = prepaid_by_rule(rule, returned, left) if stated is None else within(stated, returned, left)
    if stated is not None and stated != prepaid:
        least, most = within(0, returned, left), within(returned, returned, left)
        raise prepaid_out_of_range(Money(stated, currency), least, most)
    cash = returned - prepaid
    return Share(line.line_id, amount, cash, unsold, sold, _tax_free(line, gone, cash), prepaid, kept)


def completed(order: Order, lines: Iterable[OrderLine], at: datetime) -> dict[str, OrderLine]:
    """Each with what is sold of it: all but what the seller's refunds have taken until now."""
    taken, done = spoken_for(order), {}
    unsold = Counter[str]()
    for share in (s for r in order.repayments if r.counts for s in r.shares if s.unsold):
        unsold[share.line_id] += share.prepaid
    for line in lines:
        gone = taken[line.line_id].unsold
        prepaid = min(line.prepaid - unsold[line.line_id], line.price - paid_for(line, gone))
        done[line.line_id] = replace(line, completed_at=at, sold=line.amount - gone, sold_prepaid=prepaid)
    return done


def chargeback_shares(order: Order, cash: int, borne_by: Bearer) -> tuple[Share, ...]:
    """Spread over what is left of each line, as far as that goes."""
    taken = spoken_for(order)
    lefts = [
        min(line.paid - taken[line.line_id].cash, line.price - taken[line.line_id].worth)
        for line in order.lines
    ]
    if not any(lefts):
        return ()
    shares = []
    for line, part in zip(order.lines, allocate(min(cash, sum(lefts)), lefts), strict=True):
        if part:
            gone = taken[line.line_id]
            amount = divide(part * (line.amount - gone.amount), line.price - gone.worth, Rounding.DOWN)
            sources = _sources(line, gone, amount, borne_by, needs_sale=True)
            shares.append(Share(line.line_id, amount, part, *sources, _tax_free(line, gone, part)))
    return tuple(shares)


def sale_of(order: Order, line: OrderLine) -> Sale | None:
    """None until the line is complete, and if all of it was refunded by then."""
    if line.completed_at is None or (line.amount and not line.sold):
        return None
    sold = _as_sold(line)
    return Sale(
        order_id=order.order_id,
        seller_id=line.seller_id,
        line_id=line.line_id,
        amount=sold.amount,
        currency=order.currency,
        completed_at=line.completed_at,
        category=line.category,
        seller_discount=sold.seller_discount,
        platform_discount=sold.platform_discount,
        product=line.product,
        tax_free_amount=sold.tax_free_amount,
        payment_method=order.payment_method.value if order.payment_method else line.payment_method,
        paid_at=order.paid_at,
        prepaid=sold.prepaid,
        origin=order.origin,
    )


def refunds_of(order: Order, lines: Mapping[str, OrderLine], repayment: Repayment) -> list[Refund]:
    """What a repayment takes out of the sales of these lines."""
    prefix = CHARGEBACK_PREFIX if repayment.kind is RepaymentKind.CHARGEBACK else ""
    return [
        Refund(
            order_id=order.order_id,
            seller_id=line.seller_id,
            line_id=line.line_id,
            refund_id=prefix + repayment.id,
            amount=share.sold,
            currency=order.currency,
            completed_at=max(repayment.moved_at, line.completed_at),
            prepaid=min(share.prepaid, share.sold - share.return_shipping) if line.prepaid else None,
            return_shipping=share.return_shipping,
        )
        for share in repayment.shares
        if share.sold and repayment.moved_at and (line := lines.get(share.line_id)) and line.completed_at
    ]


def _sources(
    line: OrderLine, gone: Taken, amount: int, borne_by: Bearer, *, needs_sale: bool
) -> tuple[int, int]:
    if line.completed_at:
        unsold = min(amount, line.amount - line.sold - gone.unsold)
    else:
        # Only through the sale to be can the seller get return shipping, or a chargeback that is won.
        unsold = amount if borne_by is Bearer.SELLER and not needs_sale else 0
    return unsold, amount - unsold if borne_by is Bearer.SELLER else 0


def _tax_free(line: OrderLine, gone: Taken, cash: int) -> int:
    """In proportion to what is left, so that the last refund takes exactly the rest."""
    return (line.paid_tax_free - gone.tax_free) * cash // (line.paid - gone.cash) if cash else 0


def _due(line: OrderLine, amount: int, sold: int) -> int:
    """The buyer's total once `amount` of the line is given back, `sold` of it out of its sale."""
    if amount == line.amount:
        return line.price
    if line.completed_at is None:
        return paid_for(line, amount)
    return min(paid_for(line, amount - sold) + paid_for(_as_sold(line), sold), line.price)


def _as_sold(line: OrderLine) -> OrderLine:
    if not (unsold := line.amount - line.sold):
        return line
    sellers, platforms = discounts_returned(line, unsold)
    return replace(
        line,
        amount=line.sold,
        prepaid=line.sold_prepaid,
        seller_discount=line.seller_discount - sellers,
        platform_discount=line.platform_discount - platforms,
        tax_free_amount=line.tax_free_amount - line.tax_free_amount * unsold // line.amount,
    )
