from datetime import timedelta
from functools import partial

from dependency_injector import providers

from settlement.adapters.files.contracts import read_contracts
from settlement.adapters.files.orders import read_orders
from settlement.adapters.postgres.settling.invariants import SETTLING_INVARIANTS
from settlement.application.ports.clock import Clock
from settlement.application.scheduling import Every
from settlement.application.settling.consumers import INTAKE, SETTLING
from settlement.application.settling.ports import BeginSettling
from settlement.application.settling.reconcile import reconcile_sales
from settlement.application.settling.reserves import release_reserves
from settlement.application.settling.verify import miscalculated_sales
from settlement.application.settling.waiting import retry_waiting
from settlement.application.transactions import transact
from settlement.application.verification import Invariant
from settlement.entrypoints.container.core import Core
from settlement.entrypoints.container.parts import Parts

__all__ = ["Settling", "parts_of_settling", "read_contracts", "read_orders"]


def parts_of_settling(begin: BeginSettling, clock: Clock) -> Parts:
    def release() -> bool:
        return transact(begin, lambda uow: release_reserves(uow, clock.today(), "scheduler"))

    return Parts(
        consumers=[INTAKE, SETTLING],
        jobs=[
            Every("waiting", timedelta(minutes=1), partial(retry_waiting, begin, "scheduler"), clock),
            Every("reserves", timedelta(minutes=1), release, clock),
        ],
        checks=[partial(reconcile_sales, begin)],
        invariants=[
            *SETTLING_INVARIANTS,
            Invariant("Each sale's rows and ledger entries equal what its terms give", miscalculated_sales),
        ],
    )


class Settling(Core):
    settling_parts = providers.Factory(parts_of_settling, Core.begin.provider, Core.clock)
