from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Generic, TypeVar

from settlement.adapters.memory.database import Store
from settlement.adapters.memory.saga.timers import Timers
from settlement.domain.payments import Errand, GatewayRefund, Payment

E = TypeVar("E", bound=Errand)


class MemoryErrands(Store, Generic[E]):
    table: str

    def add(self, errands: Sequence[E]) -> set[str]:
        new = {errand.key: errand for errand in errands if errand.key not in self.tables[self.table]}
        for key, errand in new.items():
            self.tx.append(f"{self.table}_by_order", errand.order_id, key)
        self.save(list(new.values()))
        return set(new)

    def read(self, keys: Collection[str]) -> dict[str, E]:
        rows = self.tables[self.table]
        return {key: rows[key] for key in sorted(keys) if key in rows}

    def lock(self, keys: Collection[str]) -> dict[str, E]:
        return self.read(keys)

    def lock_due(self, gateway: str, recovering: bool, now: datetime, limit: int) -> list[E]:
        rows: dict[str, E] = self.tables[self.table]

        def due_at(key: str) -> datetime | None:
            errand = rows.get(key)
            ours = errand and errand.recovering == recovering and errand.gateway == gateway
            return errand.due_at if errand and ours else None

        return [rows[key] for key in self._timers(gateway, recovering).due(now, limit, due_at)]

    def of_orders(self, order_ids: Collection[str]) -> list[E]:
        rows, by_order = self.tables[self.table], self.tables[f"{self.table}_by_order"]
        return [rows[key] for id in sorted(order_ids) for key in by_order.get(id, ())]

    def save(self, errands: Sequence[E]) -> None:
        for errand in errands:
            self.tx.put(self.table, errand.key, errand)
            self._timers(errand.gateway, errand.recovering).set(errand.key, errand.due_at)

    def _timers(self, gateway: str, recovering: bool) -> Timers:
        return Timers(self.tx, f"{self.table}/{gateway}/{recovering}")


class MemoryPayments(MemoryErrands[Payment]):
    table = "payments"

    def save(self, errands: Sequence[Payment]) -> None:
        super().save(errands)
        for payment in errands:
            place = payment.gateway, payment.reference
            if payment.reference and payment.key not in self.tables["payment_references"].get(place, ()):
                self.tx.append("payment_references", place, payment.key)

    def with_references(self, gateway: str, references: Collection[str]) -> list[Payment]:
        index = self.tables["payment_references"]
        return list(
            self.read([key for each in references for key in index.get((gateway, each), ())]).values()
        )


class MemoryPaymentRefunds(MemoryErrands[GatewayRefund]):
    table = "payment_refunds"
