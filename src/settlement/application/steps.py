"""What the saga's contexts have in common: telling of their steps, and going over them nightly."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from settlement.application.ports.operations import Days, Finding, Tally
from settlement.application.ports.steps import SagaUnitOfWork
from settlement.application.transactions import batches, isolating_failures, transact
from settlement.domain.events import Event
from settlement.domain.saga_events import SAGA_EVENTS

U = TypeVar("U", bound=SagaUnitOfWork)
# Mends these orders. Returns the faults, and a count of what was merely still on its way.
Repair = Callable[[U, Sequence[str]], tuple[list[Finding], int]]


def announce(uow: SagaUnitOfWork, steps: Sequence[Event]) -> None:
    """Every step goes on the timeline and the feed, and those that have a topic on the bus too."""
    if steps:
        uow.steps.add(steps)
    if events := [step for step in steps if step.type in SAGA_EVENTS]:
        uow.monitor.absorbed("outbox", len(events) - uow.outbox.add(events))


def check_orders(begin: Callable[[], U], repair: Repair[U], run_id: int, days: Days) -> Tally:
    tallies = [Tally()]

    def mend(uow: U, order_ids: Sequence[str]) -> Tally:
        findings, in_flight = repair(uow, order_ids)
        if findings:
            uow.reconciliations.note(run_id, findings)
        return Tally(in_flight=in_flight, findings=len(findings))

    def work(order_ids: Sequence[str]) -> None:
        tallies.append(transact(begin, lambda uow: mend(uow, order_ids)))

    def give_up(order_id: str, error: Exception) -> None:
        finding = Finding("cannot_repair", order_id, f"order {order_id}", str(error), repaired=False)
        transact(begin, lambda uow: uow.reconciliations.note(run_id, [finding]))
        tallies.append(Tally(findings=1))

    with begin() as reading:
        for order_ids in batches(reading.steps.orders_on(days)):
            isolating_failures(order_ids, work, give_up)
    return Tally(*map(sum, zip(*tallies, strict=True)))
