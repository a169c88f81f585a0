from settlement.adapters.memory.adjustments.adjustments import MemoryAdjustments
from settlement.adapters.memory.adjustments.corrections import MemoryCorrections
from settlement.adapters.memory.adjustments.openings import MemoryOpenings
from settlement.adapters.memory.shared_stores import SharedStores, store


class AdjustmentsStores(SharedStores):
    adjustments = store(MemoryAdjustments)
    openings = store(MemoryOpenings)
    corrections = store(MemoryCorrections)
