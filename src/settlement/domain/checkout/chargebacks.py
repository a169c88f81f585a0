"""A chargeback, whether its order went through our checkout or only its sales were reported."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from settlement.domain.checkout.buyer_money import CHARGEBACK_PREFIX
from settlement.domain.checkout.orders import Bearer, Order, Repayment, RepaymentStatus
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import MAX_ID_LENGTH, check_amount, check_id
from settlement.domain.money import allocate
from settlement.domain.settling.history import SaleHistory

MAX_CHARGEBACK_ID_LENGTH = MAX_ID_LENGTH - len(CHARGEBACK_PREFIX)


class ChargedBackLine(NamedTuple):
    seller_id: str
    line_id: str
    amount: int  # before discounts


class Chargeback(NamedTuple):
    order_id: str
    chargeback_id: str
    status: RepaymentStatus
    amount: int  # what the gateway took
    currency: str
    borne_by: Bearer
    lines: Sequence[ChargedBackLine]
    reason: str
    opened_at: datetime
    won_at: datetime | None = None

    @classmethod
    def of(cls, order: Order, it: Repayment) -> "Chargeback":
        sellers = {line.line_id: line.seller_id for line in order.lines}
        lines = [ChargedBackLine(sellers[share.line_id], share.line_id, share.amount) for share in it.shares]
        figures = it.cash, order.currency, it.borne_by, lines
        return cls(order.order_id, it.id, it.status, *figures, it.reason, it.requested_at, it.undone_at)

    @property
    def refund_id(self) -> str:
        """As the sellers' rows show it."""
        return CHARGEBACK_PREFIX + self.chargeback_id

    def check_repeat(self, amount: int, borne_by: Bearer | None) -> None:
        if self.amount != amount or borne_by not in (None, self.borne_by):
            raise Conflict(
                "chargeback {id} is already booked with other figures",
                code="chargeback_differs",
                id=self.chargeback_id,
            )

    def changes_to(self, status: RepaymentStatus) -> bool:
        if self.status is RepaymentStatus.WON and status is not self.status:
            raise Conflict(
                "chargeback {id} was won; if it is raised again, open another",
                code="chargeback_already_won",
                id=self.chargeback_id,
            )
        return status is not self.status

    def taken_from(self, sales: Sequence[SaleHistory]) -> int:
        """How much of it the sellers' rows have taken off what the gateway owes."""
        return -sum(
            r.split.through_gateway for sale in sales for r in sale.rows if r.reference == self.refund_id
        )


def check_chargeback(id: str, amount: int) -> None:
    check_id("chargeback_id", id)
    if len(id) > MAX_CHARGEBACK_ID_LENGTH:
        raise Invalid(
            "chargeback_id",
            "has {length} characters; the limit is {limit}",
            length=len(id),
            limit=MAX_CHARGEBACK_ID_LENGTH,
        )
    check_amount("amount", amount)


def spread_over(sales: Sequence[SaleHistory], cash: int) -> list[ChargedBackLine]:
    """By what the buyer has paid for each through the gateway and not got back, as far as that goes."""
    booked = [sale.booked for sale in sales]
    prices = [each.buyer_paid - each.return_shipping for each in booked]
    lefts = [min(each.through_gateway, price) for each, price in zip(booked, prices, strict=True)]
    if not any(lefts):
        return []
    parts = zip(sales, prices, allocate(min(cash, sum(lefts)), lefts), strict=True)
    return [
        ChargedBackLine(each.sale.seller_id, each.sale.line_id, part * each.booked.goods // price)
        for each, price, part in parts
        if part
    ]
