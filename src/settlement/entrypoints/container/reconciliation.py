from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from dependency_injector import containers, providers

from settlement.adapters.files.gateway_reports.mapping import read_mapping
from settlement.adapters.files.gateway_reports.reader import read_gateway_report
from settlement.adapters.files.statements import read_statements
from settlement.adapters.files.their_figures import read_their_figures
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.reconciliation.invariants import (
    RECONCILIATION_INVARIANTS,
    reconciliation_gauges,
)
from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork
from settlement.application.payouts.outcomes import lock_payouts, mark_paid, mark_returned
from settlement.application.payouts.recovery import record_lost_payout
from settlement.application.payouts.unmarking import unmark, warnings_for
from settlement.application.ports.files import ReadOptions
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.proposals import Kind
from settlement.application.ports.unit_of_work import Begin
from settlement.application.reconciliation.bank_booking import booking_kinds
from settlement.application.reconciliation.bank_statements import BankPolicy
from settlement.application.reconciliation.gateway import GatewayPolicy
from settlement.application.reconciliation.ports import PayoutBooks, ReconciliationFiles
from settlement.application.reconciliation.reopening import Reopener
from settlement.application.reconciliation.service import ReconciliationService
from settlement.application.reconciliation.undoing_ports import PayoutUnmarking, Withdrawer
from settlement.application.reconciliation.unmatching import Unmatcher
from settlement.application.reconciliation.withdrawing import (
    ReportWithdrawer,
    StatementWithdrawer,
    Withdrawals,
)
from settlement.application.scheduling import Daily, Every
from settlement.application.settling.withdrawing import OrdersWithdrawer
from settlement.domain.access import SCHEDULER
from settlement.domain.errors import Phrase
from settlement.domain.imports import ImportKind
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import Payout
from settlement.domain.payouts.references import payout_id_of
from settlement.domain.reconciliation.bank_text import listed_names
from settlement.domain.reconciliation.gateway_lines import IssuedLines
from settlement.domain.reconciliation.reports import GatewayFees
from settlement.entrypoints.container.registrations import Registrations
from settlement.entrypoints.container.unsent_payouts import DraftedPayouts

PULL_AT = time(5)
RECHECK_EVERY = timedelta(minutes=15)


class PayoutUseCases(PayoutBooks[PostgresUnitOfWork]):
    mark_paid = staticmethod(mark_paid)
    mark_returned = staticmethod(mark_returned)

    def new_reference(self, uow: PostgresUnitOfWork) -> str:
        return payout_id_of(uow.payouts.next_numbers(1)[0])

    def record_lost(
        self,
        uow: PostgresUnitOfWork,
        reference: str,
        seller_id: str | None,
        debit: Money,
        at: datetime,
        actor: str,
        gross: int | None,
    ) -> list[Payout]:
        return record_lost_payout(uow, reference, seller_id, debit.amount, debit.currency, at, actor, gross)

    def gross_of(self, uow: PostgresUnitOfWork, payout_id: str) -> int:
        return uow.payouts.get([payout_id])[payout_id].gross


class UnmarkedPayouts(PayoutUnmarking[PostgresUnitOfWork]):
    unmark = staticmethod(unmark)

    def warnings(self, uow: PostgresUnitOfWork, payout_id: str) -> tuple[Phrase, ...]:
        return warnings_for(uow, lock_payouts(uow, [payout_id])[payout_id])


class FileReaders(ReconciliationFiles):
    statements = staticmethod(read_statements)
    their_figures = staticmethod(read_their_figures)

    def gateway_report(
        self, path: Path, options: ReadOptions, mapping: Path | None, zone_given: bool
    ) -> IssuedLines:
        return read_gateway_report(path, options, read_mapping(mapping) if mapping else None, zone_given)


def kinds_of_change(policy: GatewayPolicy, bank_policy: BankPolicy[Any]) -> list[Kind[Any, Any]]:
    unmatcher = Unmatcher(bank_policy, UnmarkedPayouts())
    withdrawers: dict[ImportKind, Withdrawer[Any]] = {
        ImportKind.GATEWAY_REPORT: ReportWithdrawer(policy, unmatcher),
        ImportKind.BANK_STATEMENT: StatementWithdrawer(unmatcher),
        ImportKind.ORDERS_FILE: OrdersWithdrawer(DraftedPayouts()),
    }
    return [*booking_kinds(bank_policy), Withdrawals(withdrawers).kind(), Reopener(policy, unmatcher).kind()]


def registrations(
    service: ReconciliationService[Any],
    kinds: list[Kind[Any, Any]],
    database: Database,
    begin: Begin,
    alarms: Alarms,
) -> Registrations:
    return Registrations(
        jobs=[
            Daily("gateway-pull", PULL_AT, service.pull_daily, begin, service.clock, alarms),
            Every("discrepancies", RECHECK_EVERY, partial(service.recheck, SCHEDULER), service.clock),
        ],
        invariants=RECONCILIATION_INVARIANTS,
        gauges=reconciliation_gauges(database),
        kinds=kinds,
    )


class ReconciliationContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()
    gateways = providers.DependenciesContainer()

    gateway_fees = providers.Factory(
        GatewayFees.agreed, config.gateway_fee_rates, config.gateway_fee_fixed, config.gateway_fee_vat_rate
    )
    gateway_policy = providers.Factory(GatewayPolicy, config.completion_days, gateway_fees)
    gateway_names = providers.Factory(listed_names, config.gateway_deposit_names)
    bank_policy = providers.Factory(BankPolicy, gateway_names, PayoutUseCases(), core.approval_rule)
    service = providers.Factory(
        ReconciliationService,
        core.begin.provider,
        core.snapshot.provider,
        core.clock,
        gateway_policy,
        bank_policy,
        FileReaders(),
        gateways.gateway_records.provider,
        core.alarms,
    )
    kinds = providers.Factory(kinds_of_change, gateway_policy, bank_policy)
    registrations = providers.Factory(
        registrations, service, kinds, core.database, core.begin.provider, core.alarms
    )
