"""Orders, stock and payments: the only way in, and the only place that joins them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from settlement.application.checkout import inventory, reported_chargebacks
from settlement.application.checkout.gateway_check import GatewayCheck
from settlement.application.checkout.orders import background, chargebacks, ordering
from settlement.application.checkout.orders.ports import OrderDependencies, OrderPolicy, SalesBook
from settlement.application.checkout.payments import requesting, resolving
from settlement.application.checkout.payments.notices import take_notices
from settlement.application.checkout.payments.ports import PaymentDependencies, PaymentPolicy
from settlement.application.checkout.payments.worker import GatewayWorker
from settlement.application.checkout.ports import CheckoutUnitOfWork, Sandbox, WatchOrder
from settlement.application.checkout.steps import Repair, check_orders
from settlement.application.checkout.views import (
    SAMPLE_AMOUNT,
    ChargebackRow,
    Completion,
    NewOrder,
    OrderHistory,
    OrderState,
    PaymentProgress,
    PaymentRequest,
    RefundRow,
    RepaymentState,
    SandboxCharge,
    SandboxMove,
    TimelineStep,
    Unresolved,
)
from settlement.application.ids import resolve_id
from settlement.application.messaging.consumer import Consumer
from settlement.application.ports.clock import Clock
from settlement.application.ports.gateway import Gateway, Notice, PaymentMethod, Topic
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.operations import NightlyCheck
from settlement.application.ports.worker import Wakeup, Worker
from settlement.application.service import Service, requires
from settlement.application.transactions import every_row, transact, transact_each
from settlement.domain.access import Permission, Principal
from settlement.domain.checkout.chargebacks import Chargeback
from settlement.domain.checkout.orders import (
    Bearer,
    Order,
    OrderStatus,
    RefundTerms,
    RepaymentKind,
    no_such_order,
)
from settlement.domain.checkout.payments import SANDBOX, Payment, PaymentStatus, by_order, no_such_payment
from settlement.domain.checkout.stock import Level
from settlement.domain.checks import CheckResult
from settlement.domain.errors import Conflict, Invalid, NotFound
from settlement.domain.ids import IdKind
from settlement.domain.money import Money
from settlement.domain.payouts.sellers import BankAccount

T = TypeVar("T")
P = ParamSpec("P")
Orders = OrderDependencies[CheckoutUnitOfWork]
Payments = PaymentDependencies[CheckoutUnitOfWork]


def join_orders(policy: OrderPolicy, sales_in: Callable[[CheckoutUnitOfWork], SalesBook]) -> Orders:
    return OrderDependencies(policy, stock=inventory, refunds=requesting, sales_in=sales_in)


def join_payments(policy: PaymentPolicy, gateway: Gateway | None, orders: Orders) -> Payments:
    return PaymentDependencies(policy, gateway, background.PaymentFollower(orders))


@dataclass(frozen=True)
class CheckoutService(Service[CheckoutUnitOfWork]):
    _clock: Clock
    _alarms: Alarms
    _orders: Orders
    # A gateway is set up only for a call that needs it.
    _payments: Callable[[], Payments]
    _gateway_check: Callable[[], GatewayCheck]
    _sandbox: Callable[[], Sandbox]
    _watch_order: WatchOrder

    @requires(Permission.RECORD)
    def place_orders(
        self, who: Principal, asked: Sequence[NewOrder], confirm_new_ids: bool = False
    ) -> list[OrderState | Exception]:
        """They share a transaction, but one that is refused fails alone."""

        def place(uow: CheckoutUnitOfWork, some: Sequence[NewOrder]) -> list[OrderState | Conflict]:
            placed = ordering.place_orders(uow, self._orders, some, who.name if confirm_new_ids else "")
            states = iter(_states(uow, [each for each in placed if isinstance(each, Order)]))
            return [next(states) if isinstance(each, Order) else each for each in placed]

        return transact_each(self._begin, place, asked)

    @requires(Permission.FOLLOW)
    def watch_order(self, who: Principal, id: str, watcher: Callable[[], object]) -> Callable[[], None]:
        """Hints, from any thread, that a payment or refund may have its answer. Returns what ends the watch."""
        return self._watch_order(id, watcher)

    @requires(Permission.FOLLOW)
    def order(self, who: Principal, id: str) -> OrderState:
        return self._read(lambda uow: _state(uow, _read_order(uow, id)))

    @requires(Permission.READ)
    def history(self, who: Principal, order_id: str) -> OrderHistory:
        with self._snapshot() as uow:
            id = resolve_id(uow, IdKind.ORDER, order_id)
            order = uow.orders.read([id]).get(id)
            payments = [_as_seen_by(who, payment) for payment in uow.payments.of_orders([id])]
            return OrderHistory(order, payments, uow.payment_refunds.of_orders([id]))

    @requires(Permission.RECORD)
    def report_delivery(self, who: Principal, id: str, line_ids: Sequence[str] | None = None) -> OrderState:
        return self._change(ordering.report_delivery, id, who.name, line_ids)

    @requires(Permission.RECORD)
    def complete_orders(self, who: Principal, asked: Sequence[Completion]) -> list[OrderState | Exception]:
        def complete(uow: CheckoutUnitOfWork, some: Sequence[Completion]) -> list[OrderState]:
            stored = [each._replace(order_id=resolve_id(uow, IdKind.ORDER, each.order_id)) for each in some]
            return _states(uow, ordering.complete_orders(uow, self._orders, stored, who.name))

        return transact_each(self._begin, complete, asked)

    @requires(Permission.RECORD)
    def cancel_order(self, who: Principal, id: str, reason: str, account: BankAccount | None) -> OrderState:
        return self._change(ordering.cancel_order, id, who.name, reason, account)

    @requires(Permission.RECORD)
    def refund_order(
        self,
        who: Principal,
        order_id: str,
        refund_id: str,
        amounts: Mapping[str, int],
        borne_by: Bearer = Bearer.SELLER,
        reason: str = "",
        account: BankAccount | None = None,
        confirm_new_ids: bool = False,
        terms: Mapping[str, RefundTerms] | None = None,
    ) -> RepaymentState:
        refund = partial(ordering.refund_order, terms=terms, confirm_new_ids=confirm_new_ids)
        state = self._change(refund, order_id, refund_id, amounts, who.name, borne_by, reason, account)
        return self._refund_in(state, refund_id)

    @requires(Permission.FOLLOW)
    def refund(self, who: Principal, order_id: str, refund_id: str) -> RepaymentState:
        return self._refund_in(self.order(who, order_id), refund_id)

    @requires(Permission.RECORD)
    def give_refund_account(self, who: Principal, order_id: str, account: BankAccount) -> OrderState:
        def give(uow: CheckoutUnitOfWork) -> OrderState:
            order = _read_order(uow, order_id)
            requesting.give_refund_account(uow, order.order_id, account, who.name)
            return _state(uow, order)

        return transact(self._begin, give)

    @requires(Permission.ACCOUNT)
    def open_chargeback(
        self, who: Principal, order_id: str, id: str, amount: int, borne_by: Bearer | None, reason: str
    ) -> Chargeback:
        """On an order of our checkout, or on one whose sales were reported."""
        stored, deps = self._stored(IdKind.ORDER, order_id), self._orders

        def work(uow: CheckoutUnitOfWork) -> Chargeback:
            asked = stored, id, amount, who.name, borne_by
            if not uow.orders.read([stored]):
                usual = deps.policy.chargebacks_borne_by
                return reported_chargebacks.open_chargeback(uow, deps.sales_in(uow), *asked, usual, reason)
            order = chargebacks.open_chargeback(uow, deps, *asked, reason)
            return Chargeback.of(order, order.existing(RepaymentKind.CHARGEBACK, id))

        return transact(self._begin, work)

    @requires(Permission.ACCOUNT)
    def close_chargeback(self, who: Principal, order_id: str, id: str, won: bool, reason: str) -> Chargeback:
        stored, deps = self._stored(IdKind.ORDER, order_id), self._orders

        def work(uow: CheckoutUnitOfWork) -> Chargeback:
            asked = stored, id, won, who.name, reason
            if not uow.orders.read([stored]):
                return reported_chargebacks.close_chargeback(uow, deps.sales_in(uow), *asked)
            order = chargebacks.close_chargeback(uow, deps, *asked)
            return Chargeback.of(order, order.existing(RepaymentKind.CHARGEBACK, id))

        return transact(self._begin, work)

    @requires(Permission.READ)
    def currency_of(self, who: Principal, order_id: str) -> str:
        with self._snapshot() as uow:
            id = resolve_id(uow, IdKind.ORDER, order_id)
            order = uow.orders.read([id]).get(id)
            return order.currency if order else reported_chargebacks.currency_of(uow, id)

    @requires(Permission.READ)
    def chargebacks(
        self, who: Principal, after: tuple[str, str], limit: int, order_id: str = "", status: str = ""
    ) -> list[ChargebackRow]:
        order_id = self._stored(IdKind.ORDER, order_id)
        return self._read(lambda uow: uow.saga_reports.chargebacks(after, limit, order_id, status))

    @requires(Permission.READ)
    def refunds(
        self, who: Principal, after: Sequence[str], limit: int, order_id: str = ""
    ) -> list[RefundRow]:
        order_id = self._stored(IdKind.ORDER, order_id)
        return self._read(lambda uow: uow.saga_reports.refunds(after, limit, order_id))

    @requires(Permission.READ)
    def all_chargebacks(self, who: Principal) -> Iterator[ChargebackRow]:
        with self._snapshot() as uow:
            yield from every_row(
                uow.saga_reports.chargebacks, lambda c: (c.order_id, c.chargeback_id), ("", "")
            )

    @requires(Permission.FOLLOW)
    def timeline(self, who: Principal, order_id: str) -> list[TimelineStep]:
        id = self._stored(IdKind.ORDER, order_id)
        if steps := self._read(lambda uow: uow.saga_reports.timeline(id)):
            return steps
        raise no_such_order(id)

    @requires(Permission.RECORD)
    def request_payments(self, who: Principal, asked: Sequence[PaymentRequest]) -> list[Payment | Exception]:
        def request(uow: CheckoutUnitOfWork, some: Sequence[PaymentRequest]) -> list[Payment]:
            stored = [each._replace(order_id=resolve_id(uow, IdKind.ORDER, each.order_id)) for each in some]
            return requesting.request_payments(uow, self._payments(), stored)

        return transact_each(self._begin, request, asked)

    @requires(Permission.FOLLOW)
    def payment(self, who: Principal, id: str) -> Payment:
        payment = self._read(lambda uow: uow.payments.read([id])).get(id)
        if payment is None:
            raise no_such_payment(id)
        return _as_seen_by(who, payment)

    @requires(Permission.FOLLOW)
    def payments_progress(self, who: Principal, ids: Sequence[str]) -> list[PaymentProgress | Exception]:
        def look(uow: CheckoutUnitOfWork) -> list[PaymentProgress | Exception]:
            payments = uow.payments.read(ids)
            orders = uow.orders.read({p.order_id for p in payments.values() if not p.unresolved})
            seen = {id: _progress(_as_seen_by(who, payment), orders) for id, payment in payments.items()}
            return [seen.get(id) or no_such_payment(id) for id in ids]

        return self._read(look)

    @requires(Permission.READ)
    def unresolved(self, who: Principal, after: tuple[str, str, str] | None, limit: int) -> list[Unresolved]:
        return self._read(lambda uow: uow.saga_reports.unresolved(after, limit))

    @requires(Permission.READ)
    def all_unresolved(self, who: Principal) -> Iterator[Unresolved]:
        with self._snapshot() as uow:
            yield from every_row(uow.saga_reports.unresolved, lambda row: row.key, None)

    @requires(Permission.READ)
    def returned_attempts(self, who: Principal, order_ids: Sequence[str]) -> dict[tuple[str, str], str]:
        """By order and refund, the attempt that each refund of an unwanted payment is to return."""
        refunds = self._read(lambda uow: uow.payment_refunds.of_orders(order_ids))
        return {(r.order_id, r.refund_id): r.attempt_id for r in refunds if r.unwanted}

    @requires(Permission.OPERATE)
    def resolve_payment(
        self,
        who: Principal,
        id: str,
        charged: bool,
        reason: str,
        version: int | None,
        held: int | None = None,
    ) -> Payment:
        """`held` is what the gateway took, if that is another amount."""
        if held is None:
            transact(self._begin, resolving.resolve_payment, id, charged, who.name, reason, version)
        elif charged:
            transact(self._begin, resolving.resolve_other_amount, id, held, who.name, reason, version)
        else:
            raise Invalid("amount", "goes only with the outcome approved")
        return self.payment(who, id)

    @requires(Permission.READ)
    def with_other_figures(self, who: Principal, attempt_ids: Sequence[str]) -> set[str]:
        payments = self._read(lambda uow: uow.payments.read(attempt_ids))
        return {id for id, payment in payments.items() if payment.may_hold_another_amount}

    @requires(Permission.OPERATE)
    def resolve_refund(
        self, who: Principal, order_id: str, id: str, refunded: bool, reason: str, version: int | None
    ) -> None:
        order_id = self._stored(IdKind.ORDER, order_id)
        transact(self._begin, resolving.resolve_refund, order_id, id, refunded, who.name, reason, version)

    @requires(Permission.OPERATE)
    def refund_again(self, who: Principal, attempt_id: str, reason: str) -> None:
        transact(self._begin, resolving.refund_again, self._payments(), attempt_id, who.name, reason)

    def receive_webhook(self, name: str, body: bytes, headers: Mapping[str, str]) -> None:
        """Anyone may call, since a webhook only prompts a look-up."""
        gateway = self._payments().gateway
        if gateway is None or gateway.name != name:
            raise NotFound("the gateway {name} is not configured", code="gateway_not_configured", name=name)
        if notices := gateway.notices(body, headers):
            transact(self._begin, take_notices, name, notices)

    @requires(Permission.OPERATE)
    def check_gateway(
        self, who: Principal, amount: Money = SAMPLE_AMOUNT, token: str = "", customer: str = "", id: str = ""
    ) -> list[CheckResult]:
        method = PaymentMethod(token, customer) if token or customer else None
        return self._gateway_check().run(amount, method, id)

    @requires(Permission.READ)
    def has_vendor_to_check(self, who: Principal) -> bool:
        return self._gateway_check().has_vendor

    @requires(Permission.READ)
    def sandbox_charges(self, who: Principal) -> Sequence[SandboxCharge]:
        return self._sandbox().charges()

    @requires(Permission.RECORD)
    def play_sandbox(self, who: Principal, attempt_id: str, move: SandboxMove) -> None:
        """Payments hear of it as they would from a webhook."""
        if move is SandboxMove.REVERSE:
            self._sandbox().reverse_deposit(attempt_id)
        else:
            self._sandbox().pay_as_buyer(attempt_id, late=move is SandboxMove.PAY_LATE)
        transact(self._begin, take_notices, SANDBOX, [Notice(Topic.CHARGE, attempt_id)])

    @requires(Permission.RECORD)
    def set_stock(
        self, who: Principal, sku: str, on_hand: int, reason: str = "", count_id: str | None = None
    ) -> Level:
        return transact(self._begin, inventory.set_stock, sku, on_hand, who.name, reason, count_id)

    @requires(Permission.FOLLOW)
    def level(self, who: Principal, sku: str) -> Level:
        if level := self._read(lambda uow: uow.saga_reports.level(sku)):
            return level
        raise NotFound("SKU {sku} has no stock level", code="sku_not_found", sku=sku)

    @requires(Permission.FOLLOW)
    def levels(self, who: Principal, after: str, limit: int) -> list[Level]:
        return self._read(lambda uow: uow.saga_reports.levels(after, limit))

    @requires(Permission.FOLLOW)
    def all_levels(self, who: Principal) -> Iterator[Level]:
        with self._snapshot() as uow:
            yield from every_row(uow.saga_reports.levels, lambda level: level.sku, "")

    # What runs unasked.

    def consumers(self) -> list[Consumer[CheckoutUnitOfWork]]:
        return [background.orders_consumer(self._orders), inventory.INVENTORY, requesting.PAYMENTS]

    def gateway_worker(
        self, executor: Callable[[int], Executor], wakeup: Wakeup, *, recovering: bool
    ) -> Worker:
        payments = self._payments()
        threads = executor(payments.policy.concurrency)
        return GatewayWorker(
            self._begin, payments, self._clock, self._alarms, threads, wakeup, recovering=recovering
        )

    def run_timers(self) -> bool:
        return background.run_timers(self._begin, self._orders, self._alarms)

    def nightly_checks(self) -> list[NightlyCheck]:
        repair_orders = partial(background.repair_orders, self._orders)
        repairs: list[Repair[CheckoutUnitOfWork]] = [repair_orders, inventory.repair_stock]
        return [partial(check_orders, self._begin, repair) for repair in repairs]

    def _read(self, query: Callable[[CheckoutUnitOfWork], T]) -> T:
        return transact(self._begin, query)

    def _change(
        self,
        use_case: Callable[Concatenate[CheckoutUnitOfWork, Orders, str, P], Order],
        id: str,
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> OrderState:
        def change(uow: CheckoutUnitOfWork) -> OrderState:
            return _state(
                uow, use_case(uow, self._orders, resolve_id(uow, IdKind.ORDER, id), *args, **kwargs)
            )

        return transact(self._begin, change)

    def _refund_in(self, state: OrderState, refund_id: str) -> RepaymentState:
        id = self._stored(IdKind.REFUND, refund_id, state.order.order_id)
        sent = next((refund for refund in state.refunds if refund.refund_id == id), None)
        return RepaymentState(state.order, state.order.existing(RepaymentKind.REFUND, id), sent)

    def _stored(self, kind: IdKind, id: str, *within: str) -> str:
        return id if id.isascii() else self._read(lambda uow: resolve_id(uow, kind, id, *within))


def _read_order(uow: CheckoutUnitOfWork, id: str) -> Order:
    id = resolve_id(uow, IdKind.ORDER, id)
    if order := uow.orders.read([id]).get(id):
        return order
    raise no_such_order(id)


def _state(uow: CheckoutUnitOfWork, order: Order) -> OrderState:
    return _states(uow, [order])[0]


def _states(uow: CheckoutUnitOfWork, orders: Sequence[Order]) -> list[OrderState]:
    refunds = by_order(uow.payment_refunds.of_orders({order.order_id for order in orders}))
    return [OrderState(order, refunds[order.order_id]) for order in orders]


def _progress(payment: Payment, orders: Mapping[str, Order]) -> PaymentProgress:
    if payment.unresolved or (payment.status is PaymentStatus.FAILED and not payment.is_last):
        return PaymentProgress(payment, payment.awaits_buyer or not payment.unresolved)
    # The order shows the outcome too, by the time that the caller asks.
    return PaymentProgress(payment, orders[payment.order_id].status is not OrderStatus.PLACED)


def _as_seen_by(who: Principal, payment: Payment) -> Payment:
    """The buyer's secret is only for one who may take payments."""
    if payment.next_action and not who.may(Permission.RECORD):
        return replace(payment, next_action=replace(payment.next_action, client_secret=""))
    return payment
