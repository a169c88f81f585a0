from collections.abc import Collection, Sequence

from settlement.adapters.memory.database import Store
from settlement.application.inventory.ports import Level, Movement, Reservation


class MemoryStock(Store):
    def list_sku(self, sku: str) -> None:
        if sku not in self.tables["stock"]:
            self.tx.put("stock", sku, Level(sku))

    def lock(self, skus: Collection[str]) -> dict[str, Level]:
        return {sku: level for sku in sorted(skus) if (level := self.tables["stock"].get(sku))}

    def move(self, movements: Sequence[Movement]) -> None:
        for movement in movements:
            if movement.source_key in self.tables["stock_movements"]:
                raise KeyError(f"{movement.source_key} is taken")
            self.tx.put("stock_movements", movement.source_key, movement)
            sku, on_hand, reserved, moves = self.tables["stock"][movement.sku]
            level = Level(sku, on_hand + movement.on_hand, reserved + movement.reserved, moves + 1)
            self.tx.put("stock", sku, level)

    def counted(self, source_key: str) -> int | None:
        movement: Movement | None = self.tables["stock_movements"].get(source_key)
        return movement.counted if movement else None

    def lock_reservations(self, order_ids: Collection[str]) -> list[Reservation]:
        return [held for id in sorted(order_ids) if (held := self.tables["reservations"].get(id))]

    def save_reservations(self, reservations: Sequence[Reservation]) -> None:
        for held in reservations:
            self.tx.put("reservations", held.order_id, held)
