"""What a payout that the books have lost would have been for. A debit may show nothing but its amount."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from settlement.domain.money import Money
from settlement.domain.payouts.rules import withheld_from
from settlement.domain.payouts.sellers import Seller
from settlement.domain.reconciliation.transfers import PayeeSign

_DAY = itemgetter(0)


class Unsent(NamedTuple):
    """A sum that is owed to a seller, and has not been sent."""

    seller_id: str
    currency: str
    due_on: date
    happened_on: date
    amount: int
    run_id: str | None  # of the payout that has claimed it


def signs_by_amount(
    unsent: Sequence[Unsent], sellers: Mapping[str, Seller], debits: Iterable[Money]
) -> set[PayeeSign]:
    """Whom each debit would have paid, as one payout or as a whole run."""
    wanted, signs = set(debits), set[PayeeSign]()
    for currency in {debit.currency for debit in wanted}:
        amounts = {debit.amount for debit in wanted if debit.currency == currency}
        for sums in _histories([each for each in unsent if each.currency == currency]):
            owed, run = Counter[str](), Counter[str]()
            for day, of_day in groupby(sorted(sums, key=_DAY), _DAY):
                added = [each for _, each in of_day]
                for each in added:
                    owed[each.seller_id] += each.amount
                for id in {each.seller_id for each in added}:
                    run[id] = _transfer(sellers.get(id), Money(owed[id], currency))
                    if run[id] in amounts:
                        signs.add(PayeeSign(run[id], id, currency, day))
                if (total := run.total()) in amounts:
                    signs.update(PayeeSign(total, id, currency, day) for id in +run)
    return signs


def _histories(unsent: Sequence[Unsent]) -> Iterator[list[tuple[date, Unsent]]]:
    """From which day a draft takes each sum: with the refunds that came later, without them, and as drafted."""
    yield [(each.due_on, each) for each in unsent]
    yield [(max(each.due_on, each.happened_on), each) for each in unsent]
    for run_id in {each.run_id for each in unsent if each.run_id}:
        yield [(each.due_on, each) for each in unsent if each.run_id == run_id]


def _transfer(seller: Seller | None, owed: Money) -> int:
    if not seller or not seller.account or owed.amount <= 0 or seller.is_below_minimum(owed):
        return 0
    return owed.amount - sum(withheld_from(seller, owed.amount))
