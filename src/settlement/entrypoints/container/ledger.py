"""The upkeep of the ledger, the outbox and the inbox."""

from datetime import timedelta

from dependency_injector import containers, providers

from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.gauges import shared_gauges
from settlement.adapters.postgres.ledger.invariants import LEDGER_INVARIANTS
from settlement.adapters.postgres.ledger.sealer import seal
from settlement.adapters.postgres.messaging.debezium import debezium_gauges
from settlement.adapters.postgres.totals import add_up_totals, totals_invariants
from settlement.application.messaging.retention import prune
from settlement.application.ports.clock import Clock
from settlement.application.ports.unit_of_work import Begin
from settlement.application.scheduling import Every
from settlement.entrypoints.container.registrations import Registrations


def registrations(
    retention_days: int, debezium: bool, database: Database, begin: Begin, clock: Clock
) -> Registrations:
    return Registrations(
        jobs=[
            Every("sealer", timedelta(seconds=1), lambda: seal(database), clock),
            Every("totals", timedelta(minutes=5), lambda: add_up_totals(database, clock.zone), clock),
            Every("pruner", timedelta(minutes=1), lambda: prune(begin, timedelta(retention_days)), clock),
        ],
        invariants=[*LEDGER_INVARIANTS, *totals_invariants(clock.zone)],
        gauges=[*shared_gauges(database), *debezium_gauges(database, debezium)],
    )


class LedgerContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()

    seal_batches = providers.Callable(seal, core.database)
    registrations = providers.Factory(
        registrations, config.retention_days, config.debezium, core.database, core.begin.provider, core.clock
    )
