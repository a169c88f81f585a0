from settlement.adapters.memory.settling.contracts import MemoryCalendars, MemoryContracts
from settlement.adapters.memory.settling.sales import MemoryRefunds, MemorySales
from settlement.adapters.memory.settling.settlements import (
    MemoryReserves,
    MemorySettlements,
    MemoryWaitingRoom,
)
from settlement.adapters.memory.shared_stores import SharedStores, store


class SettlingStores(SharedStores):
    sales = store(MemorySales)
    refunds = store(MemoryRefunds)
    settlements = store(MemorySettlements)
    reserves = store(MemoryReserves)
    waiting = store(MemoryWaitingRoom)
    contracts = store(MemoryContracts)

    @property
    def calendars(self) -> MemoryCalendars:
        return MemoryCalendars(self.tx, self.surroundings.holidays_of)
