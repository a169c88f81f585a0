"""The store that orders write, and what they ask of stock, payments and settling."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, Protocol, TypeVar

from settlement.application.checkout.steps import OrderReader, SagaUnitOfWork
from settlement.domain.checkout.orders import Bearer, Order
from settlement.domain.checkout.payments import GatewayOperation, GatewayRefund, Payment, RefundRequest
from settlement.domain.errors import Conflict
from settlement.domain.payouts.sellers import BankAccount
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.sales import Refund, RefundRule, Sale, SaleKey

Read = TypeVar("Read", bound=GatewayOperation, covariant=True)


class OrderStore(OrderReader, Protocol):
    def add(self, orders: Sequence[Order]) -> set[str]:
        """Store those whose ids are free, and name them. No id comes twice. A rival that has not committed yet is waited for."""

    def save(self, orders: Sequence[Order]) -> None: ...

    def due(self, now: datetime, limit: int) -> list[str]:
        """The orders that have been due longest."""


class OperationReader(Protocol[Read]):
    def of_orders(self, order_ids: Collection[str]) -> Sequence[Read]: ...


class OrdersUnitOfWork(SagaUnitOfWork, Protocol):
    @property
    def orders(self) -> OrderStore: ...
    @property
    def payments(self) -> OperationReader[Payment]: ...
    @property
    def payment_refunds(self) -> OperationReader[GatewayRefund]: ...


U = TypeVar("U", bound=OrdersUnitOfWork, contravariant=True)


class StockReserver(Protocol[U]):
    def sold_out(self, uow: U, orders: Sequence[Order]) -> dict[int, Conflict]: ...

    def reserve(self, uow: U, orders: Sequence[Order]) -> None: ...


class RefundSender(Protocol[U]):
    def send_refunds(self, uow: U, requests: Sequence[RefundRequest]) -> None: ...

    def return_payments(self, uow: U, unwanted: Sequence[tuple[Order, Payment]]) -> None: ...

    def give_refund_account(
        self, uow: U, order_id: str, account: BankAccount, actor: str, refund_id: str
    ) -> None: ...


class SalesBook(Protocol):
    """Settling's sales and refunds, within one unit of work."""

    def record(self, records: Sequence[Sale | Refund], actor: str) -> None: ...

    def unrecorded(self, records: Sequence[Sale | Refund]) -> list[Sale | Refund]: ...

    def reported(self, order_ids: Collection[str]) -> set[str]: ...

    def check_categories(self, orders: Sequence[Order]) -> None:
        """Raises `Invalid` for a line whose category its seller's contract does not allow."""

    def settled(self, keys: Collection[SaleKey], actor: str) -> list[SaleHistory]:
        """Lock these sales, and book whatever of them can be. In key order."""

    def void_refunds(self, refunds: Sequence[Refund], actor: str, reason: str) -> None: ...

    def void_sale(self, key: SaleKey, actor: str, reason: str) -> None: ...


@dataclass(frozen=True, kw_only=True)
class OrderPolicy:
    expire_after: timedelta
    complete_after: timedelta
    chargebacks_borne_by: Bearer
    refund_rule: RefundRule = "pro_rata"


@dataclass(frozen=True)
class OrderDependencies(Generic[U]):
    policy: OrderPolicy
    stock: StockReserver[U]
    refunds: RefundSender[U]
    sales_in: Callable[[U], SalesBook]
