from collections.abc import Callable
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cache

from dependency_injector import providers
from pydantic import Field

from settlement.adapters.files.sellers import read_sellers
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.payouts.checks import PAYOUT_INVARIANTS, payout_gauges
from settlement.adapters.postgres.payouts.sandbox_rail import SandboxRail
from settlement.application.adjustments.opening import release_opening_reserves
from settlement.application.payouts.desk import PayoutDesk
from settlement.application.payouts.policy import LEASE, PayoutPolicy
from settlement.application.payouts.ports import BeginPayouts, Neighbours
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.rail import Rail
from settlement.application.scheduling import Daily, Every, Job
from settlement.application.settling.reserves import release_reserves
from settlement.application.settling.settle import settle
from settlement.domain.approval import ApprovalRule
from settlement.entrypoints.container.approvals import approval_rule
from settlement.entrypoints.container.core import Core
from settlement.entrypoints.container.parts import Parts
from settlement.entrypoints.container.rails import RAIL_NAMES, rail_named
from settlement.entrypoints.settings import FromEnvironment, Settings, read_settings

__all__ = ["ALL_RAIL_NAMES", "Payouts", "parts_of_payouts", "payout_desk", "read_sellers"]

ALL_RAIL_NAMES = (*RAIL_NAMES, SandboxRail.name)
DRAFT_AT = time(6)  # after the night's reconciliation

# Discrepancies and the results of `verify` are kept in Postgres only.
NEIGHBOURS = Neighbours(
    release_reserves=[release_reserves, release_opening_reserves],
    settle=settle,
    open_discrepancies=lambda uow: {},
    failed_invariants=lambda uow: (),
)
POSTGRES_NEIGHBOURS = replace(
    NEIGHBOURS,
    open_discrepancies=lambda uow: uow.discrepancies.open_by_seller(),
    failed_invariants=lambda uow: uow.verifications.latest_failures(),
)


class PayoutSettings(FromEnvironment):
    payout_rail: str | None = None
    payout_draft_daily: bool = True
    payout_lease_seconds: float = Field(LEASE.total_seconds(), ge=1, le=86_400)
    payout_discrepancy_threshold: Decimal = Field(Decimal(0), ge=0)


def payout_desk(
    begin: BeginPayouts,
    clock: Clock,
    alarms: Alarms,
    rail_named: Callable[[str], Rail],
    policy: PayoutPolicy | None = None,
    neighbours: Neighbours = NEIGHBOURS,
) -> PayoutDesk:
    return PayoutDesk(begin, clock, alarms, neighbours, policy or PayoutPolicy(), rail_named)


def parts_of_payouts(desk: PayoutDesk, *, draft_daily: bool = True) -> Parts:
    def draft(_: date | None, day: date) -> None:
        desk.draft(day, "scheduler")

    jobs: list[Job] = [Every("payout transfers", timedelta(seconds=30), desk.follow_transfers, desk.clock)]
    if draft_daily:
        jobs.append(Daily("payout draft", DRAFT_AT, draft, desk.begin, desk.clock, desk.alarms))
    return Parts(jobs=jobs, invariants=PAYOUT_INVARIANTS)


def _desk(
    begin: BeginPayouts,
    clock: Clock,
    alarms: Alarms,
    database: Database,
    settings: Settings,
    rule: ApprovalRule,
) -> PayoutDesk:
    @cache
    def find_rail(name: str) -> Rail:
        return SandboxRail(database) if name == SandboxRail.name else rail_named(name)

    own = read_settings(PayoutSettings)
    policy = PayoutPolicy(
        approval=rule,
        discrepancy_threshold=own.payout_discrepancy_threshold,
        rehearsal=settings.embedded or own.payout_rail == SandboxRail.name,
        lease=timedelta(seconds=own.payout_lease_seconds),
    )
    return PayoutDesk(begin, clock, alarms, POSTGRES_NEIGHBOURS, policy, find_rail, own.payout_rail)


def _parts(desk: PayoutDesk, database: Database) -> Parts:
    parts = parts_of_payouts(desk, draft_daily=read_settings(PayoutSettings).payout_draft_daily)
    return replace(parts, gauges=payout_gauges(database))


class Payouts(Core):
    payout_desk = providers.ThreadSafeSingleton(
        _desk, Core.begin.provider, Core.clock, Core.alarms, Core.database, Core.settings, approval_rule
    )
    payouts_parts = providers.Factory(_parts, payout_desk, Core.database)
