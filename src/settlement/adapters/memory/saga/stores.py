from settlement.adapters.memory.saga.orders import MemoryOrders, MemorySteps
from settlement.adapters.memory.saga.payments import MemoryPaymentRefunds, MemoryPayments
from settlement.adapters.memory.saga.stock import MemoryStock
from settlement.adapters.memory.shared_stores import SharedStores, store


class SagaStores(SharedStores):
    orders = store(MemoryOrders)
    stock = store(MemoryStock)
    payments = store(MemoryPayments)
    payment_refunds = store(MemoryPaymentRefunds)
    steps = store(MemorySteps)
