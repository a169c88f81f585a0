"""The stores that payments write, and what they ask of orders."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, Protocol, TypeVar

from settlement.application.checkout.steps import SagaUnitOfWork
from settlement.application.ports.gateway import Gateway
from settlement.domain.checkout.payments import GatewayRefund, Operation, Payment


class GatewayOperationStore(Protocol[Operation]):
    def add(self, operations: Sequence[Operation]) -> set[str]:
        """Store those whose keys are new, and return their keys."""

    def read(self, keys: Collection[str]) -> dict[str, Operation]: ...

    def lock(self, keys: Collection[str]) -> dict[str, Operation]:
        """Lock those that exist, in key order."""

    def lock_due(self, gateway: str, recovering: bool, now: datetime, limit: int) -> list[Operation]:
        """Lock those that have been due longest, passing over any that somebody else has locked."""

    def of_orders(self, order_ids: Collection[str]) -> list[Operation]:
        """Each order's in the order requested."""

    def save(self, operations: Sequence[Operation]) -> None: ...


class PaymentStore(GatewayOperationStore[Payment], Protocol):
    def with_references(self, gateway: str, references: Collection[str]) -> list[Payment]: ...


class PaymentsUnitOfWork(SagaUnitOfWork, Protocol):
    @property
    def payments(self) -> PaymentStore: ...
    @property
    def payment_refunds(self) -> GatewayOperationStore[GatewayRefund]: ...


U = TypeVar("U", bound=PaymentsUnitOfWork, contravariant=True)


class OrderUpdater(Protocol[U]):
    def catch_up(self, uow: U, held: Collection[str]) -> None:
        """Bring the orders up to their payments and refunds, at once. The caller holds their locks."""


@dataclass(frozen=True, kw_only=True)
class PaymentPolicy:
    max_attempts: int
    concurrency: int
    lease_seconds: float | None  # by default, a little more than the gateway's longest call
    ask_person_after: timedelta


@dataclass(frozen=True)
class PaymentDependencies(Generic[U]):
    policy: PaymentPolicy
    gateway: Gateway | None
    orders: OrderUpdater[U]
