"""One transaction, and every context's stores in it."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

from settlement.adapters.postgres.database import Database, Transaction
from settlement.adapters.postgres.key_rotation import PostgresEncryption
from settlement.adapters.postgres.keyring import Keyring
from settlement.adapters.postgres.messaging.outbox import PostgresOutbox
from settlement.adapters.postgres.settling.contracts import PostgresCalendars
from settlement.adapters.postgres.store import Batch
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Monitor
from settlement.domain.events import Event
from settlement.domain.settling.sales import RefundRule

if TYPE_CHECKING:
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
    from settlement.adapters.postgres.ledger.audit import PostgresAuditLog, PostgresAuditTrail
    from settlement.adapters.postgres.ledger.entries import PostgresLedger
    from settlement.adapters.postgres.ledger.known_ids import PostgresKnownIds
    from settlement.adapters.postgres.ledger.reversals import PostgresReversals
    from settlement.adapters.postgres.messaging.inbox import PostgresDeadLetters, PostgresProcessedEvents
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
    from settlement.adapters.postgres.settling.contracts import PostgresContracts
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


@dataclass(frozen=True)
class StoreDependencies:
    """What the stores need beyond a connection. It outlives transactions."""

    database: Database
    clock: Clock
    monitor: Callable[[], Monitor]  # a command that only reads counts nothing, and builds none
    encode: Callable[[Event], bytes]
    holidays_of: Callable[[str], Container[date]]
    keyring: Keyring
    refund_rule: RefundRule = "pro_rata"


def store(path: str) -> Any:
    """Declares one of the unit of work's stores by name, so that a command imports only those that it uses."""
    return property(lambda uow: _store_class(path)(uow.tx, uow.clock, uow.batch))


@cache
def _store_class(path: str) -> Any:
    return resolve_name(f"settlement.adapters.postgres.{path}")


class PostgresUnitOfWork:
    tx: Transaction
    batch: Batch

    processed: PostgresProcessedEvents = store("messaging.inbox:PostgresProcessedEvents")
    dead_letters: PostgresDeadLetters = store("messaging.inbox:PostgresDeadLetters")
    ledger: PostgresLedger = store("ledger.entries:PostgresLedger")
    audit: PostgresAuditLog = store("ledger.audit:PostgresAuditLog")
    reversals: PostgresReversals = store("ledger.reversals:PostgresReversals")
    imports: PostgresImports = store("imports:PostgresImports")
    proposals: PostgresProposals = store("proposals:PostgresProposals")
    known_ids: PostgresKnownIds = store("ledger.known_ids:PostgresKnownIds")
    job_runs: PostgresJobRuns = store("operations.runs:PostgresJobRuns")
    nightly_runs: PostgresNightlyRuns = store("operations.runs:PostgresNightlyRuns")
    verifications: PostgresVerifications = store("operations.runs:PostgresVerifications")
    keys: PostgresKeys = store("access:PostgresKeys")
    seller_passes: PostgresSellerPasses = store("seller_passes:PostgresSellerPasses")

    statements: PostgresStatements = store("accounting.statements:PostgresStatements")
    invoices: PostgresInvoices = store("accounting.invoices:PostgresInvoices")
    periods: PostgresPeriods = store("accounting.periods:PostgresPeriods")
    cover: PostgresCover = store("accounting.cover:PostgresCover")
    bank_differences: PostgresBankDifferences = store("accounting.bank_differences:PostgresBankDifferences")
    awaiting_charges: PostgresAwaitingCharges = store("accounting.buyer_funds:PostgresAwaitingCharges")
    book_reports: PostgresBookReports = store("accounting.reports:PostgresBookReports")

    adjustments: PostgresAdjustments = store("adjustments:PostgresAdjustments")
    openings: PostgresOpenings = store("adjustments:PostgresOpenings")
    corrections: PostgresCorrections = store("settling.corrections:PostgresCorrections")

    people: PostgresPeople = store("access:PostgresPeople")
    factors: PostgresFactors = store("access:PostgresFactors")
    sessions: PostgresSessions = store("access:PostgresSessions")
    known_browsers: PostgresKnownBrowsers = store("access:PostgresKnownBrowsers")
    sign_in_attempts: PostgresSignInAttempts = store("access:PostgresSignInAttempts")
    submissions: PostgresSubmissions = store("access:PostgresSubmissions")
    held_files: PostgresHeldFiles = store("held_files:PostgresHeldFiles")
    overview: PostgresOverview = store("accounting.overview:PostgresOverview")
    audit_trail: PostgresAuditTrail = store("ledger.audit:PostgresAuditTrail")

    sellers: PostgresSellers = store("payouts.sellers:PostgresSellers")
    tax_details: PostgresTaxDetails = store("tax_details:PostgresTaxDetails")
    holds: PostgresHolds = store("payouts.sellers:PostgresHolds")
    payout_items: PostgresItems = store("payouts.items:PostgresItems")
    payout_runs: PostgresRuns = store("payouts.payouts:PostgresRuns")
    payouts: PostgresPayouts = store("payouts.payouts:PostgresPayouts")
    pending_transfers: PostgresTransferQueue = store("payouts.payouts:PostgresTransferQueue")
    recorded_sales: PostgresRecordedSales = store("payouts.sellers:PostgresRecordedSales")
    payout_reports: PostgresPayoutReports = store("payouts.reports:PostgresPayoutReports")

    discrepancies: PostgresDiscrepancies = store("reconciliation.discrepancies:PostgresDiscrepancies")
    gateway_reports: PostgresGatewayReports = store("reconciliation.reports:PostgresGatewayReports")
    order_comparison: PostgresOrderComparison = store("reconciliation.orders:PostgresOrderComparison")
    bank_statements: PostgresBankStatements = store("reconciliation.bank:PostgresBankStatements")
    bank_bookings: PostgresBankBookings = store("reconciliation.bookings:PostgresBankBookings")
    report_withdrawals: PostgresReportWithdrawals = store(
        "reconciliation.report_withdrawals:PostgresReportWithdrawals"
    )
    bank_withdrawals: PostgresBankWithdrawals = store(
        "reconciliation.bank_withdrawals:PostgresBankWithdrawals"
    )
    shadow_figures: PostgresShadowFigures = store("reconciliation.shadow:PostgresShadowFigures")

    orders: PostgresOrders = store("checkout.orders:PostgresOrders")
    stock: PostgresStock = store("checkout.orders:PostgresStock")
    payments: PostgresPayments = store("checkout.payments:PostgresPayments")
    payment_refunds: PostgresPaymentRefunds = store("checkout.payments:PostgresPaymentRefunds")
    sale_chargebacks: PostgresSaleChargebacks = store("checkout.sale_chargebacks:PostgresSaleChargebacks")
    steps: PostgresSteps = store("checkout.orders:PostgresSteps")
    saga_reports: PostgresSagaReports = store("checkout.reports:PostgresSagaReports")

    feed: PostgresEventFeed = store("feed.events:PostgresEventFeed")
    webhook_endpoints: PostgresEndpoints = store("feed.webhooks:PostgresEndpoints")
    webhook_deliveries: PostgresWebhookDeliveries = store("feed.webhooks:PostgresWebhookDeliveries")

    sales: PostgresSales = store("settling.sales:PostgresSales")
    refunds: PostgresRefunds = store("settling.sales:PostgresRefunds")
    settlements: PostgresSettlements = store("settling.settlements:PostgresSettlements")
    reserves: PostgresReserves = store("settling.settlements:PostgresReserves")
    waiting: PostgresSuspense = store("settling.sales:PostgresSuspense")
    amendments: PostgresAmendments = store("settling.amendments:PostgresAmendments")
    orders_files: PostgresOrdersFiles = store("settling.amendments:PostgresOrdersFiles")
    contracts: PostgresContracts = store("settling.contracts:PostgresContracts")
    month_end: PostgresMonthEnd = store("settling.month_end:PostgresMonthEnd")
    settlement_reports: PostgresSettlementReports = store("settling.settlements:PostgresSettlementReports")

    def __init__(self, dependencies: StoreDependencies, snapshot: bool = False) -> None:
        """With `snapshot`, every statement sees the same moment, and none may write."""
        self.dependencies = dependencies
        self.clock = dependencies.clock
        self.refund_rule = dependencies.refund_rule
        self._snapshot = snapshot

    @property
    def monitor(self) -> Monitor:
        return self.dependencies.monitor()

    @property
    def outbox(self) -> PostgresOutbox:
        return PostgresOutbox(self.tx, self.clock, self.dependencies.encode)

    @property
    def explanations(self) -> PostgresExplanations:
        from settlement.adapters.postgres.accounting.explanations import PostgresExplanations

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
