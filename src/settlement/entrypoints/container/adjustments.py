from datetime import timedelta
from functools import partial

from dependency_injector import containers, providers

from settlement.adapters.files.adjustments import read_adjustments, read_opening_balances
from settlement.adapters.postgres.adjustments import ADJUSTMENT_INVARIANTS
from settlement.application.adjustments.booking import LOAD_KINDS
from settlement.application.adjustments.service import AdjustmentService
from settlement.application.ports.clock import Clock
from settlement.application.scheduling import Every
from settlement.domain.access import SCHEDULER
from settlement.entrypoints.container.registrations import Registrations


def adjustment_registrations(service: AdjustmentService, clock: Clock) -> Registrations:
    release = Every(
        "opening_reserves", timedelta(minutes=1), partial(service.release_reserves, SCHEDULER), clock
    )
    return Registrations(jobs=[release], invariants=ADJUSTMENT_INVARIANTS, kinds=list(LOAD_KINDS.values()))


class AdjustmentsContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()

    service = providers.ThreadSafeSingleton(
        AdjustmentService,
        core.begin.provider,
        core.snapshot.provider,
        read_adjustments,
        read_opening_balances,
        core.approval_rule,
    )
    registrations = providers.Factory(adjustment_registrations, service, core.clock)
