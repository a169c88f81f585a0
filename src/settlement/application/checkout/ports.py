"""What the service needs beyond the ports of orders, inventory and payments."""

from collections.abc import Callable, Sequence
from typing import Protocol

from settlement.application.checkout.inventory import InventoryUnitOfWork
from settlement.application.checkout.orders.ports import OrderStore, OrdersUnitOfWork
from settlement.application.checkout.payments.ports import PaymentsUnitOfWork
from settlement.application.checkout.reported_chargebacks import ChargebackUnitOfWork
from settlement.application.checkout.views import (
    ChargebackRow,
    RefundRow,
    SandboxCharge,
    TimelineStep,
    Unresolved,
)
from settlement.domain.checkout.stock import Level

# Takes an order's id and whom to tell of its news, and returns what ends the watch.
WatchOrder = Callable[[str, Callable[[], object]], Callable[[], None]]


class SagaReports(Protocol):
    def timeline(self, order_id: str) -> list[TimelineStep]:
        """The saga's steps, and the settlement rows that followed from them."""

    def unresolved(self, after: tuple[str, str, str] | None, limit: int = ...) -> list[Unresolved]:
        """What needs a person or is slow, in key order."""

    def level(self, sku: str) -> Level | None: ...

    def levels(self, after: str, limit: int = ...) -> list[Level]: ...

    def chargebacks(
        self, after: tuple[str, str], limit: int = ..., order_id: str = ..., status: str = ...
    ) -> list[ChargebackRow]: ...

    def refunds(self, after: Sequence[str], limit: int, order_id: str) -> list[RefundRow]:
        """Of our checkout's orders and of reported sales, in key order."""


class CheckoutUnitOfWork(
    PaymentsUnitOfWork, InventoryUnitOfWork, OrdersUnitOfWork, ChargebackUnitOfWork, Protocol
):
    @property
    def orders(self) -> OrderStore: ...
    @property
    def saga_reports(self) -> SagaReports: ...


class Sandbox(Protocol):
    """The gateway that moves no real money, where a person plays the buyer and the bank."""

    def charges(self) -> Sequence[SandboxCharge]: ...

    def pay_as_buyer(self, attempt_id: str, *, late: bool = False) -> None: ...

    def reverse_deposit(self, attempt_id: str) -> None: ...
