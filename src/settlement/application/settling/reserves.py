"""Releasing what is left of each reserve, once, on its date."""

from datetime import date

from settlement.application.settling.booking import Booking
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.transactions import BATCH_SIZE


def release_reserves(uow: SettlingUnitOfWork, day: date, actor: str) -> bool:
    """Release one batch of those due by `day`, and say whether more may be left."""
    keys = uow.reserves.due(min(day, uow.clock.today()), BATCH_SIZE)
    if not keys:
        return False
    booking = Booking(uow)
    for history in uow.sales.lock(keys).values():
        if release_on := history.release_on:
            # Dated before a row that added to it, a late release would show a negative reserve.
            added = (row.occurred_at for row in history.rows if row.split.reserve > 0)
            if entry := history.release_reserve(max([uow.clock.start_of(release_on), *added])):
                booking.entries.append(entry)
    uow.reserves.mark_released(keys)
    booking.save(actor, "reserves.released")
    return len(keys) == BATCH_SIZE
