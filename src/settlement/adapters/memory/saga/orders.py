from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime

from settlement.adapters.memory.database import Store
from settlement.adapters.memory.saga.timers import Timers
from settlement.application.ports.operations import Days
from settlement.domain.events import Event
from settlement.domain.orders import Order


class MemoryOrders(Store):
    def add(self, order: Order) -> bool:
        if order.order_id in self.tables["orders"]:
            return False
        self.save([order])
        return True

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


class MemorySteps(Store):
    def add(self, steps: Sequence[Event]) -> None:
        stored = self.tables["saga_steps"]
        for step in steps:
            if step.id not in stored:
                self.tx.put("saga_steps", step.id, step)
                self.tx.put(f"stepped_on/{self.clock.day_of(step.occurred_at)}", step.aggregate_id, True)

    def orders_on(self, days: Days) -> Iterator[str]:
        first, last = f"stepped_on/{days.first or date.min}", f"stepped_on/{days.last}"
        return iter(sorted({id for name, ids in self.tables.items() if first <= name <= last for id in ids}))
