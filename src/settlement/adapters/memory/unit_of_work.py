"""One transaction, and every context's stores in it."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Generic, Self, TypeVar

from settlement.adapters.memory.adjustments import MemoryAdjustments, MemoryOpenings
from settlement.adapters.memory.checkout import (
    MemoryOrders,
    MemoryPaymentRefunds,
    MemoryPayments,
    MemorySteps,
    MemoryStock,
)
from settlement.adapters.memory.database import MemoryDatabase, MemoryStore, MemoryTransaction
from settlement.adapters.memory.imports import MemoryImports, MemoryOrdersFiles, NoAmendments
from settlement.adapters.memory.ledger import MemoryAuditLog, MemoryKnownIds, MemoryLedger
from settlement.adapters.memory.messaging import MemoryDeadLetters, MemoryOutbox, MemoryProcessedEvents
from settlement.adapters.memory.month_end import MemoryMonthEnd
from settlement.adapters.memory.operations import MemoryJobRuns, MemoryNightlyRuns
from settlement.adapters.memory.payouts import (
    MemoryHolds,
    MemoryItems,
    MemoryPayouts,
    MemoryRecordedSales,
    MemoryRuns,
    MemorySellers,
    MemoryTaxDetails,
    MemoryTransferQueue,
    NoBankStatements,
)
from settlement.adapters.memory.proposals import MemoryProposals
from settlement.adapters.memory.settling import (
    MemoryCalendars,
    MemoryContracts,
    MemoryCorrections,
    MemoryRefunds,
    MemoryReserves,
    MemorySales,
    MemorySettlements,
    MemorySuspense,
)
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Monitor
from settlement.domain.events import Event
from settlement.domain.settling.sales import RefundRule

S = TypeVar("S", bound=MemoryStore)


@dataclass(frozen=True)
class MemoryDependencies:
    database: MemoryDatabase
    clock: Clock
    monitor: Monitor
    encode: Callable[[Event], bytes]
    holidays_of: Callable[[str], Container[date]]
    refund_rule: RefundRule = "pro_rata"


class memory_store(Generic[S]):
    """Declares a store as an attribute of the unit of work: `ledger = memory_store(MemoryLedger)`."""

    def __init__(self, kind: type[S]) -> None:
        self._kind = kind

    def __get__(self, uow: "MemoryUnitOfWork", owner: Any = None) -> S:
        return self._kind(uow.tx, uow.clock)


class MemoryUnitOfWork:
    tx: MemoryTransaction

    processed = memory_store(MemoryProcessedEvents)
    dead_letters = memory_store(MemoryDeadLetters)
    ledger = memory_store(MemoryLedger)
    audit = memory_store(MemoryAuditLog)
    imports = memory_store(MemoryImports)
    proposals = memory_store(MemoryProposals)
    known_ids = memory_store(MemoryKnownIds)
    job_runs = memory_store(MemoryJobRuns)
    nightly_runs = memory_store(MemoryNightlyRuns)

    adjustments = memory_store(MemoryAdjustments)
    openings = memory_store(MemoryOpenings)
    corrections = memory_store(MemoryCorrections)

    sellers = memory_store(MemorySellers)
    tax_details = memory_store(MemoryTaxDetails)
    holds = memory_store(MemoryHolds)
    payout_items = memory_store(MemoryItems)
    payout_runs = memory_store(MemoryRuns)
    payouts = memory_store(MemoryPayouts)
    pending_transfers = memory_store(MemoryTransferQueue)
    recorded_sales = memory_store(MemoryRecordedSales)
    bank_statements = memory_store(NoBankStatements)

    orders = memory_store(MemoryOrders)
    stock = memory_store(MemoryStock)
    payments = memory_store(MemoryPayments)
    payment_refunds = memory_store(MemoryPaymentRefunds)
    steps = memory_store(MemorySteps)

    sales = memory_store(MemorySales)
    refunds = memory_store(MemoryRefunds)
    settlements = memory_store(MemorySettlements)
    reserves = memory_store(MemoryReserves)
    waiting = memory_store(MemorySuspense)
    amendments = memory_store(NoAmendments)
    orders_files = memory_store(MemoryOrdersFiles)
    contracts = memory_store(MemoryContracts)
    month_end = memory_store(MemoryMonthEnd)

    def __init__(self, dependencies: MemoryDependencies) -> None:
        self.dependencies = dependencies
        self.clock = dependencies.clock
        self.monitor = dependencies.monitor
        self.refund_rule = dependencies.refund_rule

    @property
    def outbox(self) -> MemoryOutbox:
        return MemoryOutbox(self.tx, self.clock, self.dependencies.encode)

    @property
    def calendars(self) -> MemoryCalendars:
        return MemoryCalendars(self.tx, self.dependencies.holidays_of)

    def __enter__(self) -> Self:
        self.tx = MemoryTransaction(self.dependencies.database)
        return self

    def __exit__(self, *_: object) -> None:
        self.tx.close()

    def commit(self) -> None:
        self.tx.commit()

    def limit_lock_waits(self) -> None:
        """Nothing waits in memory."""

    def database_time(self) -> datetime:
        return self.clock.now()
