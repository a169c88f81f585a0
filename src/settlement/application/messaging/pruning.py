"""Keeps the outbox and the inbox from growing for ever."""

from datetime import timedelta

from settlement.application.ports.unit_of_work import Begin, UnitOfWork
from settlement.application.transactions import transact

PRUNE_BATCH_SIZE = 20_000


def prune(begin: Begin, retention: timedelta) -> bool:
    """Delete one batch of old rows from each, and say whether more may be left."""

    def work(uow: UnitOfWork) -> bool:
        cutoff = uow.clock.now() - retention
        deleted = uow.outbox.prune(cutoff, PRUNE_BATCH_SIZE), uow.processed.prune(cutoff, PRUNE_BATCH_SIZE)
        return PRUNE_BATCH_SIZE in deleted

    return transact(begin, work)
