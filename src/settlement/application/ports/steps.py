"""Each order's history. Unlike the outbox, it is never pruned."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from settlement.application.ports.operations import Days
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.events import Event


class StepLog(Protocol):
    def add(self, steps: Sequence[Event]) -> None:
        """Store those whose ids are new, in order."""

    def orders_on(self, days: Days) -> Iterator[str]:
        """Stream, once each, the orders that took a step on those days."""


class SagaUnitOfWork(UnitOfWork, Protocol):
    @property
    def steps(self) -> StepLog: ...
