"""Settling's two consumers: one takes in other teams' events, the other settles."""

from collections.abc import Sequence

from settlement.application.messaging.consumer import Consumer, Discarding
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.recording import record
from settlement.application.settling.settle import catch_up, lock_sales
from settlement.application.settling.voiding import void_if_recorded
from settlement.domain.events import ORDER_COMPLETED, ORDER_REFUNDED, SETTLEMENT_REQUESTED, Event


def record_reported(uow: SettlingUnitOfWork, events: Sequence[Event]) -> None:
    record(uow, [event.data for event in events], "consumer:intake", from_outside=True)


def settle_requested(uow: SettlingUnitOfWork, events: Sequence[Event]) -> None:
    facts = [event.data for event in events]
    keys = [fact.key for fact in facts]
    locked = lock_sales(uow, keys)
    # Recording refuses an event that contradicts the books, and restores one that they have lost.
    strangers = [
        fact
        for fact, key in zip(facts, keys, strict=True)
        if key not in locked.histories or not locked.histories[key].includes(fact)
    ]
    if strangers and any(record(uow, strangers, "consumer:settling")):
        locked = lock_sales(uow, keys)
    rows, waits = catch_up(uow, locked, "consumer:settling")
    uow.monitor.absorbed("natural_key", max(len(facts) - len(strangers) - len(rows) - len(waits), 0))


def void_requested(uow: SettlingUnitOfWork, event: Event, discarding: Discarding) -> None:
    void_if_recorded(uow, event.data, discarding)


INTAKE = Consumer("intake", (ORDER_COMPLETED, ORDER_REFUNDED), record_reported)
SETTLING = Consumer("settling", (SETTLEMENT_REQUESTED,), settle_requested, void_requested, members=2)
