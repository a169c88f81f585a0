from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from operator import eq
from typing import Any

from dependency_injector import containers, providers

from settlement.adapters.files.sellers import read_sellers
from settlement.adapters.files.transfer_results import read_results
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.payouts.invariants import PAYOUT_INVARIANTS, payout_gauges
from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork
from settlement.application.adjustments.opening import release_opening_reserves
from settlement.application.payouts.policy import PayoutPolicy
from settlement.application.payouts.service import PayoutService
from settlement.application.payouts.unmarking import Unmarker
from settlement.application.ports.monitor import Gauge
from settlement.application.ports.rail import SANDBOX_RAIL
from settlement.application.reconciliation.bank_statements import BankPolicy, match_transfers
from settlement.application.reconciliation.gateway import GatewayPolicy, recheck_orders
from settlement.application.settling.settle import release_reserves, settle
from settlement.application.settling.views import SellerBalance, seller_balances
from settlement.domain.access import SCHEDULER
from settlement.domain.payouts.deadline import Deadline
from settlement.domain.payouts.sellers import HoldTarget
from settlement.domain.reconciliation.transfers import OpenLine
from settlement.domain.settling.sales import SaleKey
from settlement.entrypoints.container.registrations import Registrations

OVERDUE_KEPT_SECONDS = 900  # the report is too slow for each scrape


class PayoutFileReaders:
    sellers = staticmethod(read_sellers)
    results = staticmethod(read_results)


class BookedEarnings:
    def release_reserves(self, uow: PostgresUnitOfWork, day: date, actor: str) -> bool:
        return release_reserves(uow, day, actor) or release_opening_reserves(uow, day, actor)

    def settle(self, uow: PostgresUnitOfWork, keys: Collection[SaleKey], actor: str) -> None:
        settle(uow, keys, actor)

    def balances(self, uow: PostgresUnitOfWork, seller_id: str) -> list[SellerBalance]:
        return seller_balances(uow.ledger, seller_id)


@dataclass(frozen=True)
class StoredEvidence:
    gateway_policy: GatewayPolicy
    bank_policy: BankPolicy[Any]

    def failed_invariants(self, uow: PostgresUnitOfWork) -> Sequence[str]:
        return uow.verifications.latest_failures()

    def unexplained_debits(self, uow: PostgresUnitOfWork) -> Sequence[str]:
        return [debit.reference for debit in uow.bank_statements.unexplained_debits()]

    def recheck_orders(self, uow: PostgresUnitOfWork, day: date) -> None:
        if uow.gateway_reports.any_imported():
            uow.discrepancies.lock()  # before the items' lock, as an import takes them
            uow.payout_items.lock()
            recheck_orders(uow, uow.payout_items.orders_due(day), self.gateway_policy)

    def open_discrepancies(self, uow: PostgresUnitOfWork) -> Mapping[tuple[str, str], int]:
        return uow.discrepancies.open_by_seller()

    def disputed_orders(self, uow: PostgresUnitOfWork) -> Collection[HoldTarget]:
        return uow.recorded_sales.disputed()

    def held_by_bank(self, uow: PostgresUnitOfWork) -> Mapping[str, str]:
        return uow.bank_statements.held_sellers()

    def list_bank_holds(self, uow: PostgresUnitOfWork, actor: str) -> None:
        if self.held_by_bank(uow):
            match_transfers(uow, self.bank_policy, actor)


@dataclass(frozen=True)
class MatchedLines:
    bank_policy: BankPolicy[Any]  # mypy would check the bound before it knows the stores

    def lock(self, uow: PostgresUnitOfWork) -> None:
        uow.discrepancies.lock()

    def matched_with(self, uow: PostgresUnitOfWork, transfer_key: str) -> OpenLine | None:
        return uow.bank_statements.line_matched_with(transfer_key)

    def free(self, uow: PostgresUnitOfWork, line: OpenLine) -> None:
        uow.bank_statements.free_line(line.id)

    def recheck(self, uow: PostgresUnitOfWork, actor: str) -> None:
        match_transfers(uow, self.bank_policy, actor)


def gauges_of(service: PayoutService[Any], database: Database) -> list[Gauge]:
    @lru_cache(maxsize=1)
    def sellers_overdue(_: float) -> int:
        return len({each.seller_id for each in service.overdue(SCHEDULER).overdue})

    overdue = Gauge(
        "payouts_overdue_sellers_count",
        "Sellers with money that is past the deadline and still unpaid.",
        lambda: sellers_overdue(service.clock.now().timestamp() // OVERDUE_KEPT_SECONDS),
    )
    return [*payout_gauges(database), overdue]


class PayoutsContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()
    rails = providers.DependenciesContainer()
    reconciliation = providers.DependenciesContainer()

    policy = providers.Factory(
        PayoutPolicy,
        approval=core.approval_rule,
        discrepancy_threshold=config.payout_discrepancy_threshold,
        rehearsal=providers.Callable(eq, config.payout_rail, SANDBOX_RAIL),
        lease=providers.Factory(timedelta, seconds=config.payout_lease_seconds),
        deadline=providers.Factory(Deadline, config.payout_deadline_days, config.payout_deadline_from),
    )
    service = providers.ThreadSafeSingleton(
        PayoutService[PostgresUnitOfWork],
        core.begin.provider,
        core.snapshot.provider,
        clock=core.clock,
        alarms=core.alarms,
        earnings=providers.Factory(BookedEarnings),
        evidence=providers.Factory(StoredEvidence, reconciliation.gateway_policy, reconciliation.bank_policy),
        files=providers.Factory(PayoutFileReaders),
        policy=policy,
        rails=rails.registry,
        usual_rail=config.payout_rail,
    )
    unmarker = providers.Factory(Unmarker, providers.Factory(MatchedLines, reconciliation.bank_policy))
    registrations = providers.Factory(
        Registrations,
        jobs=service.provided.jobs.call(draft_daily=config.payout_draft_daily),
        kinds=providers.List(unmarker.provided.kind.call()),
        invariants=PAYOUT_INVARIANTS,
        gauges=providers.Factory(gauges_of, service, core.database),
    )
