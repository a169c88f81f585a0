"""Every context's stores, in one transaction in memory."""

from settlement.adapters.memory.adjustments.stores import AdjustmentsStores
from settlement.adapters.memory.payouts.stores import PayoutsStores
from settlement.adapters.memory.saga.stores import SagaStores
from settlement.adapters.memory.settling.stores import SettlingStores


class MemoryUnitOfWork(SettlingStores, SagaStores, PayoutsStores, AdjustmentsStores):
    pass
