"""A hold on a sale follows it to its new seller. A hold on a whole seller stays where it is."""

from collections.abc import Collection, Mapping

from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.application.payouts.sellers import place_hold, release_hold
from settlement.domain.errors import Phrase
from settlement.domain.payouts.sellers import HoldTarget
from settlement.domain.settling.sales import SaleKey

_FOLLOWED = Phrase("the sale was moved to another seller, and the hold with it")


def move_holds(
    uow: PayoutsUnitOfWork, moves: Mapping[SaleKey, SaleKey], standing: Collection[SaleKey], actor: str
) -> None:
    """`standing` are the sales that these orders have after the moves."""
    holds = uow.holds.active()
    following = {
        (target, new): holds[target].reason
        for old, new in sorted(moves.items())
        for target in _covering(old)
        if target in holds
    }
    needed = {target for sale in standing for target in _covering(sale)}
    for target in sorted({target for target, _ in following} - needed):
        release_hold(uow, target, _FOLLOWED, actor)
    held = set(holds)
    for (_, new), reason in following.items():
        if (target := HoldTarget(**new._asdict())) not in held:
            held.add(place_hold(uow, target, reason, actor).target)


def _covering(sale: SaleKey) -> tuple[HoldTarget, HoldTarget]:
    return HoldTarget(**sale._asdict()), HoldTarget(sale.seller_id, sale.order_id)
