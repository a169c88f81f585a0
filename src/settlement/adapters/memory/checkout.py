"""Orders, their steps, payments and stock, in memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date, datetime
from heapq import heappop, heappush
from typing import Generic

from settlement.adapters.memory.database import MemoryStore, MemoryTransaction
from settlement.application.ports.operations import Days
from settlement.domain.checkout.orders import Order
from settlement.domain.checkout.payments import GatewayRefund, Operation, Payment
from settlement.domain.checkout.stock import Level, Reservation, StockMovement
from settlement.domain.events import Event


class Timers:
    """A heap of what is due. Its stale entries are dropped only once no rollback can revive them."""

    def __init__(self, tx: MemoryTransaction, name: str) -> None:
        self._heap: list[tuple[datetime, str]] = tx.tables["timers"].setdefault(name, [])

    def set(self, key: str, due_at: datetime | None) -> None:
        if due_at is not None:
            heappush(self._heap, (due_at, key))

    def due(self, now: datetime, limit: int, due_at: Callable[[str], datetime | None]) -> list[str]:
        """Call it before the transaction changes any timer."""
        found: dict[str, datetime] = {}
        while self._heap and self._heap[0][0] <= now and len(found) < limit:
            at, key = heappop(self._heap)
            if due_at(key) == at:
                found[key] = at
        for key, at in found.items():
            self.set(key, at)
        return list(found)


class MemoryOrders(MemoryStore):
    def add(self, orders: Sequence[Order]) -> set[str]:
        new = [order for order in orders if order.order_id not in self.tables["orders"]]
        self.save(new)
        return {order.order_id for order in new}

    def hold(self, order_ids: Collection[str]) -> Sequence[str]:
        return list(self.read(order_ids))

    def lock(self, order_ids: Collection[str]) -> dict[str, Order]:
        return self.read(order_ids)

    def read(self, order_ids: Collection[str]) -> dict[str, Order]:
        orders = self.tables["orders"]
        return {id: orders[id] for id in sorted(order_ids) if id in orders}

    def save(self, orders: Sequence[Order]) -> None:
        timers = Timers(self.tx, "orders")
        for order in orders:
            self.tx.put("orders", order.order_id, order)
            timers.set(order.order_id, order.due_at)

    def due(self, now: datetime, limit: int) -> list[str]:
        orders = self.tables["orders"]
        return Timers(self.tx, "orders").due(
            now, limit, lambda id: orders[id].due_at if id in orders else None
        )


class MemorySteps(MemoryStore):
    def add(self, steps: Sequence[Event]) -> None:
        stored = self.tables["saga_steps"]
        for step in steps:
            if step.id not in stored:
                self.tx.put("saga_steps", step.id, step)
                self.tx.put(f"stepped_on/{self.clock.day_of(step.occurred_at)}", step.aggregate_id, True)

    def orders_on(self, days: Days) -> Iterator[str]:
        first, last = f"stepped_on/{days.first or date.min}", f"stepped_on/{days.last}"
        return iter(sorted({id for name, ids in self.tables.items() if first <= name <= last for id in ids}))


class MemoryGatewayOperations(MemoryStore, Generic[Operation]):
    table: str

    def add(self, operations: Sequence[Operation]) -> set[str]:
        new = {
            operation.key: operation
            for operation in operations
            if operation.key not in self.tables[self.table]
        }
        for key, operation in new.items():
            self.tx.append(f"{self.table}_by_order", operation.order_id, key)
        self.save(list(new.values()))
        return set(new)

    def read(self, keys: Collection[str]) -> dict[str, Operation]:
        rows = self.tables[self.table]
        return {key: rows[key] for key in sorted(keys) if key in rows}

    def lock(self, keys: Collection[str]) -> dict[str, Operation]:
        return self.read(keys)

    def lock_due(self, gateway: str, recovering: bool, now: datetime, limit: int) -> list[Operation]:
        rows: dict[str, Operation] = self.tables[self.table]

        def due_at(key: str) -> datetime | None:
            operation = rows.get(key)
            ours = operation and operation.recovering == recovering and operation.gateway == gateway
            return operation.due_at if operation and ours else None

        return [rows[key] for key in self._timers(gateway, recovering).due(now, limit, due_at)]

    def of_orders(self, order_ids: Collection[str]) -> list[Operation]:
        rows, by_order = self.tables[self.table], self.tables[f"{self.table}_by_order"]
        return [rows[key] for id in sorted(order_ids) for key in by_order.get(id, ())]

    def save(self, operations: Sequence[Operation]) -> None:
        for operation in operations:
            self.tx.put(self.table, operation.key, operation)
            self._timers(operation.gateway, operation.recovering).set(operation.key, operation.due_at)

    def _timers(self, gateway: str, recovering: bool) -> Timers:
        return Timers(self.tx, f"{self.table}/{gateway}/{recovering}")


class MemoryPayments(MemoryGatewayOperations[Payment]):
    table = "payments"

    def save(self, operations: Sequence[Payment]) -> None:
        super().save(operations)
        for payment in operations:
            place = payment.gateway, payment.reference
            if payment.reference and payment.key not in self.tables["payment_references"].get(place, ()):
                self.tx.append("payment_references", place, payment.key)

    def with_references(self, gateway: str, references: Collection[str]) -> list[Payment]:
        index = self.tables["payment_references"]
        return list(
            self.read([key for each in references for key in index.get((gateway, each), ())]).values()
        )


class MemoryPaymentRefunds(MemoryGatewayOperations[GatewayRefund]):
    table = "payment_refunds"


class MemoryStock(MemoryStore):
    def list_sku(self, sku: str) -> None:
        if sku not in self.tables["stock"]:
            self.tx.put("stock", sku, Level(sku))

    def lock(self, skus: Collection[str]) -> dict[str, Level]:
        return self.read(skus)

    def read(self, skus: Collection[str]) -> dict[str, Level]:
        return {sku: level for sku in sorted(skus) if (level := self.tables["stock"].get(sku))}

    def move(self, movements: Sequence[StockMovement]) -> None:
        for movement in movements:
            if movement.source_key in self.tables["stock_movements"]:
                raise KeyError(f"{movement.source_key} is taken")
            self.tx.put("stock_movements", movement.source_key, movement)
            if movement.counted is not None:
                counts = self.when_counted(movement.sku) | {movement.counted: self.clock.now()}
                self.tx.put("stock_counts", movement.sku, counts)
            was = self.tables["stock"][movement.sku]
            on_hand, reserved = was.on_hand + movement.on_hand, was.reserved + movement.reserved
            self.tx.put(
                "stock", was.sku, was._replace(on_hand=on_hand, reserved=reserved, moves=was.moves + 1)
            )

    def counted(self, source_key: str) -> int | None:
        movement: StockMovement | None = self.tables["stock_movements"].get(source_key)
        return movement.counted if movement else None

    def when_counted(self, sku: str) -> dict[int, datetime]:
        return dict(self.tables["stock_counts"].get(sku, {}))

    def lock_reservations(self, order_ids: Collection[str]) -> list[Reservation]:
        return [held for id in sorted(order_ids) if (held := self.tables["reservations"].get(id))]

    def save_reservations(self, reservations: Sequence[Reservation]) -> None:
        for held in reservations:
            self.tx.put("reservations", held.order_id, held)
