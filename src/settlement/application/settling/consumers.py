"""Settling's two consumers: one takes in other teams' events, the other settles."""

from collections.abc import Sequence

from settlement.application.messaging.consumer import Consumer, Discarding
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.recording import record
from settlement.application.settling.settle import CONSUMER, book_pending, lock_sales
from settlement.application.settling.suspense import void_if_recorded
from settlement.domain.events import ORDER_COMPLETED, ORDER_REFUNDED, SETTLEMENT_REQUESTED, Event
from settlement.domain.settling.history import not_among


def record_reported(uow: SettlingUnitOfWork, events: Sequence[Event]) -> None:
    record(uow, [event.data for event in events], "consumer:intake", from_outside=True)


def record_as_new(uow: SettlingUnitOfWork, event: Event, actor: str) -> None:
    record(uow, [event.data], actor, from_outside=True, confirm_new_ids=True)


def settle_requested(uow: SettlingUnitOfWork, events: Sequence[Event]) -> None:
    items = [event.data for event in events]
    keys = [item.key for item in items]
    locked = lock_sales(uow, keys)
    # Recording refuses an event that contradicts the books, and restores one that they have lost.
    strangers = not_among(locked.histories, items)
    if strangers and any(record(uow, strangers, CONSUMER)):
        locked = lock_sales(uow, keys)
    rows, waits = book_pending(uow, locked, CONSUMER)
    uow.monitor.absorbed("natural_key", max(len(items) - len(strangers) - len(rows) - len(waits), 0))


def void_requested(uow: SettlingUnitOfWork, event: Event, discarding: Discarding) -> None:
    void_if_recorded(uow, event.data, discarding)


INTAKE = Consumer("intake", (ORDER_COMPLETED, ORDER_REFUNDED), record_reported, handle_as_new=record_as_new)
SETTLING = Consumer("settling", (SETTLEMENT_REQUESTED,), settle_requested, void_requested, members=2)
