"""Collects what happens to a batch of locked orders, and stores it with a fixed number of statements."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, partial
from itertools import groupby

from settlement.application.checkout.orders.ports import OrderDependencies, OrdersUnitOfWork, U
from settlement.application.checkout.steps import announce
from settlement.domain.checkout.buyer_money import position, refunds_of
from settlement.domain.checkout.events import PrepaidNews
from settlement.domain.checkout.orders import Order, Repayment, RepaymentKind, no_such_order
from settlement.domain.checkout.payments import GatewayRefund, Payment, RefundRequest, by_order
from settlement.domain.copying import replace
from settlement.domain.events import Event, key_of, new_event
from settlement.domain.ledger import Account, Entry, Posting, without_zeros
from settlement.domain.settling.sales import Refund, Sale

_ENTRY_KINDS = {RepaymentKind.REFUND: "buyer_refund", RepaymentKind.CHARGEBACK: "chargeback"}


class OrderChanges:
    def __init__(self, uow: U, deps: OrderDependencies[U], orders: dict[str, Order]) -> None:
        self.policy = deps.policy
        self.sales = deps.sales_in(uow)
        self._uow: OrdersUnitOfWork = uow
        self._send_refunds = partial(deps.refunds.send_refunds, uow)
        self._return_payments = partial(deps.refunds.return_payments, uow)
        self.now = uow.clock.now()
        self.orders = orders
        self.payments = by_order(uow.payments.of_orders(self.orders))
        self.refund_requests: list[RefundRequest] = []
        self.to_return: dict[str, Payment] = {}
        self._changed: dict[str, None] = {}
        self._entries: list[Entry] = []
        self._steps: list[Event] = []
        self._records: list[tuple[bool, Sale | Refund]] = []  # in order; False makes it void

    @cached_property
    def refunds(self) -> dict[str, list[GatewayRefund]]:
        """Read on first use, since most orders have none."""
        return by_order(self._uow.payment_refunds.of_orders(self.orders))

    def order(self, order_id: str) -> Order:
        if order_id not in self.orders:
            raise no_such_order(order_id)
        return self.orders[order_id]

    def put(self, order: Order) -> Order:
        self.orders[order.order_id] = order
        self._changed[order.order_id] = None
        return order

    def tell(self, type: str, order: Order, data: object, *occurrence: str) -> None:
        self._steps.append(
            new_event(type, order.order_id, key_of(order.order_id, *occurrence), self.now, data)
        )

    def book(self, order: Order, kind: str, reference: str, at: datetime) -> Order:
        """Put the order, with an entry for however its money has moved."""
        before, after = position(self.orders[order.order_id]), position(order)
        repaid, written_off = after.repaid - before.repaid, after.written_off - before.written_off
        prepaid = after.prepaid - before.prepaid
        if postings := without_zeros(
            Posting(Account.BUYER_FUNDS, repaid - written_off - prepaid),
            Posting(Account.PREPAID, prepaid),
            Posting(Account.WRITE_OFFS, written_off),
            Posting(Account.GATEWAY_RECEIVABLE, -repaid),
        ):
            source = key_of("order", order.order_id, kind, reference)
            self._entries.append(Entry(source, kind, order.currency, at, postings))
        return self.put(order)

    def record(self, records: Sequence[Sale | Refund]) -> None:
        self._records += [(True, record) for record in records]

    def void(self, sales: Sequence[Sale]) -> None:
        self._records += [(False, sale) for sale in sales]

    def put_repayment(self, order: Order, repayment: Repayment) -> Order:
        """Add or replace it, and bring the ledger and the sellers' rows into line."""
        earlier = order.repayment(repayment.kind, repayment.id)
        repayments = tuple(repayment if r is earlier else r for r in order.repayments)
        order = replace(order, repayments=repayments if earlier else (*repayments, repayment))
        if repayment.stands == bool(earlier and earlier.stands):
            return self.put(order)
        if repayment.prepaid:
            news = PrepaidNews(order.order_id, repayment.id, repayment.prepaid, order.currency)
            what = "order.prepaid.returned" if repayment.stands else "order.prepaid.taken_back"
            self.tell(what, order, news, repayment.id)
        lines = {line.line_id: line for line in order.lines}
        self._records += [(repayment.stands, refund) for refund in refunds_of(order, lines, repayment)]
        kind = _ENTRY_KINDS[repayment.kind] + ("" if repayment.stands else "_reversal")
        return self.book(order, kind, repayment.id, repayment.undone_at or repayment.moved_at or self.now)

    def save(self, actor: str) -> None:
        uow = self._uow
        if self._changed:
            uow.orders.save([self.orders[order_id] for order_id in self._changed])
        announce(uow, self._steps)
        if self.refund_requests:
            self._send_refunds(self.refund_requests)
        if self.to_return:
            self._return_payments([(self.orders[p.order_id], p) for p in self.to_return.values()])
        for stands, run in groupby(self._records, key=lambda each: each[0]):
            records = [record for _, record in run]
            if stands:
                self.sales.record(records, actor)
            else:
                if refunds := [record for record in records if isinstance(record, Refund)]:
                    self.sales.void_refunds(refunds, actor, "the buyer did not keep the money")
                for sale in (record for record in records if isinstance(record, Sale)):
                    self.sales.void_sale(sale.key, actor, "the buyer's deposit was reversed")
        uow.ledger.append(self._entries)
