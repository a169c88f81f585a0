from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pkgutil import resolve_name
from typing import Any

from dependency_injector import containers, providers

from settlement.application.ports.clock import Clock
from settlement.application.ports.invariants import Invariant
from settlement.application.scheduling import Every
from settlement.application.settling.amending import Amending
from settlement.application.settling.consumers import INTAKE, SETTLING
from settlement.application.settling.correcting import CORRECTION
from settlement.application.settling.month_end import miscalculated_months
from settlement.application.settling.nightly import miscalculated_sales
from settlement.application.settling.service import SettlingService
from settlement.domain.access import SCHEDULER
from settlement.domain.errors import Phrase
from settlement.entrypoints.container.registrations import Registrations


def _reader(path: str) -> Callable[..., Any]:
    """It is imported when it is called, so that `settlement balance` loads no reader of files."""
    return lambda *args, **kwargs: resolve_name(f"settlement.adapters.files.{path}")(*args, **kwargs)


def settling_registrations(service: SettlingService, clock: Clock) -> Registrations:
    from settlement.adapters.postgres.settling import amendments, checks, month_end
    from settlement.entrypoints.container.unsent_payouts import DraftedPayouts

    return Registrations(
        consumers=[INTAKE, SETTLING],
        jobs=[
            Every("waiting", timedelta(minutes=1), partial(service.retry_waiting, SCHEDULER), clock),
            Every("reserves", timedelta(minutes=1), partial(service.release_reserves, SCHEDULER), clock),
            Every(
                "corrections", timedelta(seconds=10), partial(service.carry_on_correcting, SCHEDULER), clock
            ),
            Every("month-end-fees", timedelta(minutes=15), partial(service.book_month_end, SCHEDULER), clock),
        ],
        kinds=[CORRECTION, Amending(DraftedPayouts()).kind()],
        checks=[partial(service.reconcile, SCHEDULER), partial(service.reconcile_month_end, SCHEDULER)],
        invariants=[
            *checks.SETTLING_INVARIANTS,
            *amendments.AMENDMENT_INVARIANTS,
            Invariant(
                Phrase("Each sale's rows and ledger entries equal what its terms give"), miscalculated_sales
            ),
            *month_end.MONTH_END_INVARIANTS,
            Invariant(
                Phrase("Each month's rebates and monthly fees equal what its terms give"),
                miscalculated_months,
            ),
        ],
    )


class SettlingContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()

    service = providers.ThreadSafeSingleton(
        SettlingService,
        core.begin.provider,
        core.snapshot.provider,
        _reader("orders:read_orders"),
        _reader("orders:read_amendments"),
        _reader("orders:digest_of"),
        _reader("orders:SpooledRows"),
        _reader("contracts:read_contracts"),
        core.approval_rule,
        _reader("contracts:read_table"),
        providers.Callable(bool, config.kafka_bootstrap_servers),
    )
    registrations = providers.Factory(settling_registrations, service, core.clock)
