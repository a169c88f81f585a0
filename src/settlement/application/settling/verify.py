"""The reconciliation's comparison, over all time, changing nothing."""

from collections.abc import Iterator

from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.reconcile import describe_postings, describe_split, looks_right
from settlement.application.transactions import batches
from settlement.domain.split import NOTHING


def miscalculated_sales(uow: SettlingUnitOfWork) -> Iterator[str]:
    """`uow` must read one snapshot. A sale that is not settled yet is no fault here."""
    suspects = (sale.key for sale in uow.sales.figures(None) if sale.terms and not looks_right(sale))
    for keys in batches(suspects):
        posted = uow.ledger.posted_under([key.ledger_prefix for key in keys])
        for key, history in uow.sales.read(keys).items():
            if (short := history.expected(history.terms).less(history.booked)) != NOTHING:
                yield f"{key}: its rows lack {describe_split(short)}"
            if postings := history.ledger_shortfall(posted.get(key.ledger_prefix, {})):
                yield f"{key}: the ledger lacks {describe_postings(postings)}"
