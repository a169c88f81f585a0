from collections.abc import Callable, Collection, Container, Sequence
from datetime import date

from settlement.adapters.memory.database import MemoryTransaction, Store
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.contracts import EVERY_SELLER, Contract


class MemoryContracts(Store):
    def for_sellers(self, seller_ids: Collection[str]) -> list[Contract]:
        return [c for c in self.all() if c.seller_id == EVERY_SELLER or c.seller_id in seller_ids]

    def all(self) -> list[Contract]:
        return list(self.tables["contracts"].values())

    def lock(self) -> None:
        """Transactions run one at a time."""

    def put(self, contracts: Sequence[Contract]) -> None:
        for contract in contracts:
            self.tx.put("contracts", contract.slot, contract)


class MemoryCalendars:
    def __init__(self, tx: MemoryTransaction, holidays_of: Callable[[str], Container[date]]) -> None:
        self._tx = tx
        self._holidays_of = holidays_of

    def of(self, country: str) -> BusinessCalendar:
        return BusinessCalendar(self._holidays_of(country), self._tx.tables[f"overrides {country}"])

    def override(self, country: str, day: date, is_open: bool) -> None:
        self._tx.put(f"overrides {country}", day, is_open)
