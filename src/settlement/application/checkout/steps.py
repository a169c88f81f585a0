"""What orders, inventory and payments share: telling of their steps, and going over them nightly."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Protocol, TypeVar

from settlement.application.ports.operations import Days, Finding, NightlyTally
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.transactions import batches, isolating_failures, transact
from settlement.domain.checkout.events import SAGA_EVENTS
from settlement.domain.checkout.orders import Order
from settlement.domain.events import Event


class StepLog(Protocol):
    def add(self, steps: Sequence[Event]) -> None:
        """Store those whose ids are new, in order."""

    def orders_on(self, days: Days) -> Iterator[str]:
        """Stream, once each, the orders that took a step on those days."""


class OrderReader(Protocol):
    def hold(self, order_ids: Collection[str]) -> Sequence[str]:
        """Lock the orders that exist, in id order, and name them."""

    def lock(self, order_ids: Collection[str]) -> dict[str, Order]:
        """Hold them, and then load them."""

    def read(self, order_ids: Collection[str]) -> dict[str, Order]:
        """Load them, at one moment and with no lock."""


class SagaUnitOfWork(UnitOfWork, Protocol):
    @property
    def steps(self) -> StepLog: ...
    @property
    def orders(self) -> OrderReader: ...


U = TypeVar("U", bound=SagaUnitOfWork)
# Mends these orders. Returns the faults, and a count of what was merely still on its way.
Repair = Callable[[U, Sequence[str]], tuple[list[Finding], int]]


def announce(uow: SagaUnitOfWork, steps: Sequence[Event]) -> None:
    """Every step goes on the timeline and the feed, and those that have a topic on the bus too."""
    if steps:
        uow.steps.add(steps)
    if events := [step for step in steps if step.type in SAGA_EVENTS]:
        uow.monitor.absorbed("outbox", len(events) - uow.outbox.add(events))


def check_orders(begin: Callable[[], U], repair: Repair[U], run_id: int, days: Days) -> NightlyTally:
    tallies = [NightlyTally()]

    def mend(uow: U, order_ids: Sequence[str]) -> NightlyTally:
        findings, in_flight = repair(uow, order_ids)
        if findings:
            uow.nightly_runs.note(run_id, findings)
        return NightlyTally(in_flight=in_flight, findings=len(findings))

    def work(order_ids: Sequence[str]) -> None:
        tallies.append(transact(begin, mend, order_ids))

    def give_up(order_id: str, error: Exception) -> None:
        finding = Finding("cannot_repair", order_id, f"order {order_id}", str(error), repaired=False)
        transact(begin, lambda uow: uow.nightly_runs.note(run_id, [finding]))
        tallies.append(NightlyTally(findings=1))

    with begin() as reading:
        for order_ids in batches(reading.steps.orders_on(days)):
            isolating_failures(order_ids, work, give_up)
    return NightlyTally(*map(sum, zip(*tallies, strict=True)))
