"""Keeping a seller, or one of its sales, out of payouts."""

from collections.abc import Collection, Mapping

from settlement.application.ids import resolve_sale_key
from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase
from settlement.domain.fields import check_reason
from settlement.domain.payouts.sellers import Hold, HoldTarget
from settlement.domain.settling.sales import SaleKey

_FOLLOWED = Phrase("the sale was moved to another seller, and the hold with it")


def place_hold(uow: PayoutsUnitOfWork, target: HoldTarget, reason: str, actor: str) -> Hold:
    """It stops whatever is not sent yet. Repeating it changes nothing."""
    check_reason(reason)
    target = _as_stored(uow, target)
    uow.payout_items.lock()
    if earlier := uow.holds.active().get(target):
        if earlier.reason != reason:
            raise Conflict(
                "{target} is on hold already: {reason}", code="on_hold", target=target, reason=earlier.reason
            )
        return earlier
    hold = uow.holds.add(target, reason, actor)
    uow.audit.write(actor, "hold.placed", f"seller/{target.seller_id}", reason, target._asdict())
    return hold


def release_hold(
    uow: PayoutsUnitOfWork, target: HoldTarget, reason: str, actor: str, hold_id: int | None = None
) -> bool:
    """Say whether there was such a hold. With `hold_id`, no other hold is lifted."""
    check_reason(reason)
    target = _as_stored(uow, target)
    uow.payout_items.lock()
    hold = uow.holds.active().get(target)
    if hold is None:
        return False
    if hold_id not in (None, hold.hold_id):
        raise Conflict(
            "that hold is no longer in force, and {actor} has placed another: {reason}",
            code="hold_replaced",
            actor=hold.placed_by,
            reason=hold.reason,
        )
    uow.holds.release(target)
    uow.audit.write(actor, "hold.released", f"seller/{target.seller_id}", reason, target._asdict())
    return True


def _as_stored(uow: PayoutsUnitOfWork, target: HoldTarget) -> HoldTarget:
    """A hold on a mistyped id would stop nothing."""
    key = resolve_sale_key(uow, SaleKey(target.order_id, target.seller_id, target.line_id))
    target = HoldTarget(**key._asdict())
    if target.order_id:
        if not uow.recorded_sales.include(target):
            raise NotFound("there is no sale of {target}", code="held_sale_not_found", target=target)
    elif target.line_id:
        raise Invalid("order_id", "is needed with a line_id")
    elif not uow.sellers.get([target.seller_id]) and not uow.ledger.balances([target.seller_id]):
        raise NotFound("there is no seller {seller}", code="held_seller_not_found", seller=target.seller_id)
    return target


def move_holds(
    uow: PayoutsUnitOfWork, moves: Mapping[SaleKey, SaleKey], standing: Collection[SaleKey], actor: str
) -> None:
    """A hold on a sale follows it to its new seller. A hold on a whole seller stays where it is.

    `standing` are the sales that these orders have after the moves.
    """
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
