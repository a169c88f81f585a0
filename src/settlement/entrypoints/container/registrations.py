"""What a context adds to the running service."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork
from settlement.application.messaging.consumer import Consumer
from settlement.application.ports.invariants import Invariant
from settlement.application.ports.monitor import Gauge
from settlement.application.ports.operations import NightlyCheck
from settlement.application.ports.proposals import Kind
from settlement.application.ports.worker import Worker
from settlement.application.scheduling import Job


@dataclass(frozen=True)
class Registrations:
    consumers: Sequence[Consumer[PostgresUnitOfWork]] = ()
    # Each can run as `settlement worker NAME`, and is built only when it does.
    workers: Mapping[str, Callable[[], Worker]] = field(default_factory=dict)
    jobs: Sequence[Job] = ()
    checks: Sequence[NightlyCheck] = ()  # for the daily reconciliation
    invariants: Sequence[Invariant[PostgresUnitOfWork]] = ()  # for `settlement verify`
    gauges: Sequence[Gauge] = ()
    kinds: Sequence[Kind[PostgresUnitOfWork, Any]] = ()  # of change that needs a second person


def joined(*contexts: Registrations) -> Registrations:
    return Registrations(
        [consumer for context in contexts for consumer in context.consumers],
        {name: build for context in contexts for name, build in context.workers.items()},
        [job for context in contexts for job in context.jobs],
        [check for context in contexts for check in context.checks],
        [invariant for context in contexts for invariant in context.invariants],
        [gauge for context in contexts for gauge in context.gauges],
        [kind for context in contexts for kind in context.kinds],
    )
