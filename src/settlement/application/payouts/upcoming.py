"""A seller's reserve, by the day of its release."""

from collections.abc import Iterable, Iterator

from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.application.payouts.views import Owed
from settlement.domain.payouts.outlook import Owing, OwingStage, Prospect


def reserves_of(uow: PayoutsUnitOfWork, seller_id: str, balances: Iterable[Owed]) -> Iterator[Prospect]:
    """What should have been released by now counts as today's: the next draft releases it."""
    upcoming = uow.payout_reports.activity(seller_id, 0).upcoming
    for balance in balances:
        later = {each.day: each.reserve for each in upcoming if each.currency == balance.currency}
        for day, amount in ({uow.clock.today(): balance.reserve - sum(later.values())} | later).items():
            if amount:
                yield Prospect(Owing(seller_id, balance.currency, False, amount, day), OwingStage.RESERVED)
