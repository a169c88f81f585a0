"""Every context's stores, in one transaction in memory."""

from settlement.adapters.memory.settling.stores import SettlingStores


class MemoryUnitOfWork(SettlingStores):
    pass
