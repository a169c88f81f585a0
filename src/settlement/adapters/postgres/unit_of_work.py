"""One transaction, and every context's stores in it."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Generic, Self, TypeVar

from settlement import lazy_imports
from settlement.adapters.postgres.database import Database, Transaction
from settlement.adapters.postgres.keyring import Keyring
from settlement.adapters.postgres.store import Batch, PostgresStore
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Monitor
from settlement.domain.events import Event
from settlement.domain.settling.sales import RefundRule

with lazy_imports(__name__):
    from settlement.adapters.postgres.access import (
        PostgresFactors,
        PostgresKeys,
        PostgresKnownBrowsers,
        PostgresPeople,
        PostgresSessions,
        PostgresSignInAttempts,
        PostgresSubmissions,
    )
    from settlement.adapters.postgres.accounting.bank_differences import PostgresBankDifferences
    from settlement.adapters.postgres.accounting.buyer_funds import PostgresAwaitingCharges
    from settlement.adapters.postgres.accounting.cover import PostgresCover
    from settlement.adapters.postgres.accounting.explanations import PostgresExplanations
    from settlement.adapters.postgres.accounting.invoices import PostgresInvoices
    from settlement.adapters.postgres.accounting.overview import PostgresOverview
    from settlement.adapters.postgres.accounting.periods import PostgresPeriods
    from settlement.adapters.postgres.accounting.reports import PostgresBookReports
    from settlement.adapters.postgres.accounting.statements import PostgresStatements
    from settlement.adapters.postgres.adjustments import PostgresAdjustments, PostgresOpenings
    from settlement.adapters.postgres.checkout.orders import PostgresOrders, PostgresSteps, PostgresStock
    from settlement.adapters.postgres.checkout.payments import PostgresPaymentRefunds, PostgresPayments
    from settlement.adapters.postgres.checkout.reports import PostgresSagaReports
    from settlement.adapters.postgres.checkout.sale_chargebacks import PostgresSaleChargebacks
    from settlement.adapters.postgres.feed.events import PostgresEventFeed
    from settlement.adapters.postgres.feed.webhooks import PostgresEndpoints, PostgresWebhookDeliveries
    from settlement.adapters.postgres.held_files import PostgresHeldFiles
    from settlement.adapters.postgres.imports import PostgresImports
    from settlement.adapters.postgres.key_rotation import PostgresEncryption
    from settlement.adapters.postgres.ledger.audit import PostgresAuditLog, PostgresAuditTrail
    from settlement.adapters.postgres.ledger.entries import PostgresLedger
    from settlement.adapters.postgres.ledger.known_ids import PostgresKnownIds
    from settlement.adapters.postgres.ledger.reversals import PostgresReversals
    from settlement.adapters.postgres.messaging.inbox import PostgresDeadLetters, PostgresProcessedEvents
    from settlement.adapters.postgres.messaging.outbox import PostgresOutbox
    from settlement.adapters.postgres.operations.runs import (
        PostgresJobRuns,
        PostgresNightlyRuns,
        PostgresVerifications,
    )
    from settlement.adapters.postgres.payouts.items import PostgresItems
    from settlement.adapters.postgres.payouts.payouts import (
        PostgresPayouts,
        PostgresRuns,
        PostgresTransferQueue,
    )
    from settlement.adapters.postgres.payouts.reports import PostgresPayoutReports
    from settlement.adapters.postgres.payouts.sellers import (
        PostgresHolds,
        PostgresRecordedSales,
        PostgresSellers,
    )
    from settlement.adapters.postgres.proposals import PostgresProposals
    from settlement.adapters.postgres.reconciliation.bank import PostgresBankStatements
    from settlement.adapters.postgres.reconciliation.bank_withdrawals import PostgresBankWithdrawals
    from settlement.adapters.postgres.reconciliation.bookings import PostgresBankBookings
    from settlement.adapters.postgres.reconciliation.discrepancies import PostgresDiscrepancies
    from settlement.adapters.postgres.reconciliation.orders import PostgresOrderComparison
    from settlement.adapters.postgres.reconciliation.report_withdrawals import PostgresReportWithdrawals
    from settlement.adapters.postgres.reconciliation.reports import PostgresGatewayReports
    from settlement.adapters.postgres.reconciliation.shadow import PostgresShadowFigures
    from settlement.adapters.postgres.seller_passes import PostgresSellerPasses
    from settlement.adapters.postgres.settling.amendments import PostgresAmendments, PostgresOrdersFiles
    from settlement.adapters.postgres.settling.contracts import PostgresCalendars, PostgresContracts
    from settlement.adapters.postgres.settling.corrections import PostgresCorrections
    from settlement.adapters.postgres.settling.month_end import PostgresMonthEnd
    from settlement.adapters.postgres.settling.sales import PostgresRefunds, PostgresSales, PostgresSuspense
    from settlement.adapters.postgres.settling.settlements import (
        PostgresReserves,
        PostgresSettlementReports,
        PostgresSettlements,
    )
    from settlement.adapters.postgres.tax_details import PostgresTaxDetails

LOCK_WAIT_MILLISECONDS = 1000

S = TypeVar("S", bound=PostgresStore)


@dataclass(frozen=True)
class StoreDependencies:
    """What the stores need beyond a connection. It outlives transactions."""

    database: Database
    clock: Clock
    monitor: Monitor
    encode: Callable[[Event], bytes]
    holidays_of: Callable[[str], Container[date]]
    keyring: Keyring
    refund_rule: RefundRule = "pro_rata"


class store(Generic[S]):
    """Declares a store as an attribute of the unit of work: `ledger = store(PostgresLedger)`."""

    def __init__(self, kind: type[S]) -> None:
        self._kind = kind

    def __get__(self, uow: "PostgresUnitOfWork", owner: Any = None) -> S:
        return self._kind(uow.tx, uow.clock, uow.batch)


class PostgresUnitOfWork:
    tx: Transaction
    batch: Batch

    processed = store(PostgresProcessedEvents)
    dead_letters = store(PostgresDeadLetters)
    ledger = store(PostgresLedger)
    audit = store(PostgresAuditLog)
    reversals = store(PostgresReversals)
    imports = store(PostgresImports)
    proposals = store(PostgresProposals)
    known_ids = store(PostgresKnownIds)
    job_runs = store(PostgresJobRuns)
    nightly_runs = store(PostgresNightlyRuns)
    verifications = store(PostgresVerifications)
    keys = store(PostgresKeys)
    seller_passes = store(PostgresSellerPasses)

    statements = store(PostgresStatements)
    invoices = store(PostgresInvoices)
    periods = store(PostgresPeriods)
    cover = store(PostgresCover)
    bank_differences = store(PostgresBankDifferences)
    awaiting_charges = store(PostgresAwaitingCharges)
    book_reports = store(PostgresBookReports)

    adjustments = store(PostgresAdjustments)
    openings = store(PostgresOpenings)
    corrections = store(PostgresCorrections)

    people = store(PostgresPeople)
    factors = store(PostgresFactors)
    sessions = store(PostgresSessions)
    known_browsers = store(PostgresKnownBrowsers)
    sign_in_attempts = store(PostgresSignInAttempts)
    submissions = store(PostgresSubmissions)
    held_files = store(PostgresHeldFiles)
    overview = store(PostgresOverview)
    audit_trail = store(PostgresAuditTrail)

    sellers = store(PostgresSellers)
    tax_details = store(PostgresTaxDetails)
    holds = store(PostgresHolds)
    payout_items = store(PostgresItems)
    payout_runs = store(PostgresRuns)
    payouts = store(PostgresPayouts)
    pending_transfers = store(PostgresTransferQueue)
    recorded_sales = store(PostgresRecordedSales)
    payout_reports = store(PostgresPayoutReports)

    discrepancies = store(PostgresDiscrepancies)
    gateway_reports = store(PostgresGatewayReports)
    order_comparison = store(PostgresOrderComparison)
    bank_statements = store(PostgresBankStatements)
    bank_bookings = store(PostgresBankBookings)
    report_withdrawals = store(PostgresReportWithdrawals)
    bank_withdrawals = store(PostgresBankWithdrawals)
    shadow_figures = store(PostgresShadowFigures)

    orders = store(PostgresOrders)
    stock = store(PostgresStock)
    payments = store(PostgresPayments)
    payment_refunds = store(PostgresPaymentRefunds)
    sale_chargebacks = store(PostgresSaleChargebacks)
    steps = store(PostgresSteps)
    saga_reports = store(PostgresSagaReports)

    feed = store(PostgresEventFeed)
    webhook_endpoints = store(PostgresEndpoints)
    webhook_deliveries = store(PostgresWebhookDeliveries)

    sales = store(PostgresSales)
    refunds = store(PostgresRefunds)
    settlements = store(PostgresSettlements)
    reserves = store(PostgresReserves)
    waiting = store(PostgresSuspense)
    amendments = store(PostgresAmendments)
    orders_files = store(PostgresOrdersFiles)
    contracts = store(PostgresContracts)
    month_end = store(PostgresMonthEnd)
    settlement_reports = store(PostgresSettlementReports)

    def __init__(self, dependencies: StoreDependencies, snapshot: bool = False) -> None:
        """With `snapshot`, every statement sees the same moment, and none may write."""
        self.dependencies = dependencies
        self.clock = dependencies.clock
        self.monitor = dependencies.monitor
        self.refund_rule = dependencies.refund_rule
        self._snapshot = snapshot

    @property
    def outbox(self) -> PostgresOutbox:
        return PostgresOutbox(self.tx, self.clock, self.dependencies.encode)

    @property
    def explanations(self) -> PostgresExplanations:
        return PostgresExplanations(self.tx, self.clock, self.batch, self.calendars)

    @property
    def encryption(self) -> PostgresEncryption:
        return PostgresEncryption(self.tx, self.dependencies.keyring)

    @property
    def calendars(self) -> PostgresCalendars:
        return PostgresCalendars(self.tx, self.dependencies.holidays_of)

    def __enter__(self) -> Self:
        self.tx = self.dependencies.database.transaction(self.dependencies.keyring)
        self.batch = Batch(self.tx, self.clock)
        if self._snapshot:
            try:
                self.tx.read_one_moment()
            except BaseException:
                self.tx.close()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self.tx.close()

    def commit(self) -> None:
        self.tx.commit()
        self.batch = Batch(self.tx, self.clock)

    def limit_lock_waits(self) -> None:
        self.tx.execute(f"set local lock_timeout = {LOCK_WAIT_MILLISECONDS}")

    def database_time(self) -> datetime:
        now: datetime = self.tx.value("select clock_timestamp()")
        return now
