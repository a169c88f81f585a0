from datetime import date, time, timedelta

from dependency_injector import containers, providers

from settlement.adapters.postgres.accounting.buyer_funds import BUYER_FUNDS_INVARIANTS
from settlement.adapters.postgres.accounting.invariants import ACCOUNTING_INVARIANTS
from settlement.application.accounting.cover import CoverReader
from settlement.application.accounting.service import AccountingService
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Alarms, Gauge
from settlement.application.ports.unit_of_work import Begin
from settlement.application.scheduling import Daily, Every
from settlement.application.settling.month_end import book_month_end
from settlement.domain.access import SCHEDULER
from settlement.domain.accounting.health import cover_check
from settlement.domain.checks import Verdict
from settlement.entrypoints.container.registrations import Registrations

COVER_AT = time(6)  # after the night's reconciliations
BUYER_FUNDS_EVERY = timedelta(minutes=15)


def accounting_registrations(
    service: AccountingService, begin: Begin, clock: Clock, alarms: Alarms
) -> Registrations:
    def report_cover(_: date | None, __: date) -> None:
        for cover in service.keep_cover_report(SCHEDULER):
            if cover.verdict is Verdict.FAILS:
                alarms.sound("cover_short", f"Cover fails: {cover.detail}. See `settlement cover`.")

    def verdicts() -> dict[str, float]:
        return {check.name: check.verdict.severity for check in service.health(SCHEDULER).checks}

    return Registrations(
        jobs=[
            Daily("cover", COVER_AT, report_cover, begin, clock, alarms),
            Every("buyer-funds", BUYER_FUNDS_EVERY, lambda: service.book_buyer_funds(SCHEDULER), clock),
        ],
        invariants=[*ACCOUNTING_INVARIANTS, *BUYER_FUNDS_INVARIANTS],
        gauges=[
            Gauge("settlement_check_verdict", "0 holds, 1 is not proved, 2 fails.", verdicts, "check"),
            Gauge(
                "settlement_cover_short",
                "1 while cover fails in any currency. 0 does not say that it holds.",
                lambda: float(cover_check(service.cover_report(SCHEDULER)).verdict is Verdict.FAILS),
            ),
        ],
    )


class AccountingContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()
    rails = providers.DependenciesContainer()
    reconciliation = providers.DependenciesContainer()

    cover_reader = providers.Factory(
        CoverReader,
        core.begin.provider,
        core.snapshot.provider,
        rails.registry.provided.named,
        config.payout_rail,
    )
    service = providers.ThreadSafeSingleton(
        AccountingService,
        core.begin.provider,
        core.snapshot.provider,
        cover_reader,
        reconciliation.service,
        config.account_codes,
        config.company_name,
        book_month_end,
    )
    registrations = providers.Factory(
        accounting_registrations, service, core.begin.provider, core.clock, core.alarms
    )
