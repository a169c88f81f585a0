from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime

from settlement.adapters.memory.database import Store
from settlement.application.settling.ports import SettledGroup, Wait
from settlement.domain.contracts import Contract
from settlement.domain.sales import SaleKey
from settlement.domain.settlements import Settlement


class MemorySettlements(Store):
    def add(self, rows: Sequence[Settlement]) -> None:
        for row in rows:
            if any((row.kind, row.reference) == (r.kind, r.reference) for r in self.of([row.key])):
                raise KeyError(f"{row.key} has that row already")
            self.tx.append("settlements", row.key, row)
            self.tx.append("recorded_at", row.key, self.clock.now())

    def of(self, keys: Collection[SaleKey]) -> list[Settlement]:
        return [row for key in sorted(set(keys)) for row in self.tables["settlements"].get(key, ())]

    def settled_since(self, contracts: Collection[Contract]) -> Iterator[SettledGroup]:
        for key, rows in self.tables["settlements"].items():
            if key not in self.tables["void_sales"]:
                day = self.clock.day_of(rows[0].occurred_at)
                yield SettledGroup(key.seller_id, rows[0].currency, day, rows[-1].terms, 1)


class MemoryReserves(Store):
    def hold(self, release_dates: dict[SaleKey, date]) -> None:
        for key, day in release_dates.items():
            if key not in self.tables["held"] and key not in self.tables["released"]:
                self.tx.put("held", key, day)

    def due(self, day: date, limit: int) -> list[SaleKey]:
        return sorted(key for key, release_on in self.tables["held"].items() if release_on <= day)[:limit]

    def mark_released(self, keys: Collection[SaleKey]) -> None:
        for key in keys:
            self.tx.delete("held", key)
            self.tx.put("released", key, True)


class MemoryWaitingRoom(Store):
    def replace(self, keys: Collection[SaleKey], waits: Sequence[Wait]) -> None:
        waiting = self.tables["waiting"]
        since = {wait[:2]: at for key in keys for wait, at in waiting.get(key, ())}
        for key in keys:
            self.tx.delete("waiting", key)
        for wait in sorted(waits):
            self.tx.append("waiting", wait.key, (wait, since.get(wait[:2], self.clock.now())))

    def after(self, key: SaleKey | None, limit: int) -> list[tuple[Wait, datetime]]:
        waiting = self.tables["waiting"]
        keys = sorted(later for later in waiting if key is None or later > key)[:limit]
        return [item for later in keys for item in waiting[later]]

    def under(self, keys: Collection[SaleKey]) -> list[Wait]:
        return [wait for key in sorted(set(keys)) for wait, _ in self.tables["waiting"].get(key, ())]
