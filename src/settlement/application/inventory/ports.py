"""The store that inventory writes."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from settlement.application.ports.steps import SagaUnitOfWork


class Level(NamedTuple):
    sku: str
    on_hand: int = 0  # not yet paid for, reserved units included
    reserved: int = 0
    moves: int = 0

    @property
    def available(self) -> int:
        return self.on_hand - self.reserved


class Movement(NamedTuple):
    source_key: str
    sku: str
    on_hand: int
    reserved: int
    counted: int | None = None


class Hold(StrEnum):
    RESERVED = "reserved"
    COMMITTED = "committed"
    RELEASED = "released"


class Reservation(NamedTuple):
    order_id: str
    quantities: dict[str, int]
    state: Hold


class StockStore(Protocol):
    def list_sku(self, sku: str) -> None:
        """Give the SKU a level of nothing, unless it has one."""

    def lock(self, skus: Collection[str]) -> dict[str, Level]:
        """Lock the levels that exist, in order."""

    def move(self, movements: Sequence[Movement]) -> None:
        """Store the movements and change the levels. Raises if a source key is taken."""

    def counted(self, source_key: str) -> int | None: ...

    def lock_reservations(self, order_ids: Collection[str]) -> list[Reservation]: ...

    def save_reservations(self, reservations: Sequence[Reservation]) -> None: ...


class InventoryUnitOfWork(SagaUnitOfWork, Protocol):
    @property
    def stock(self) -> StockStore: ...
