"""Taking a sale or a refund out of the books. Whatever it had booked is reversed by a new row."""

from collections.abc import Sequence

from settlement.application.messaging.consumer import Discarding
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.recording import Fact, RefundIndex
from settlement.application.settling.settle import settle
from settlement.domain.errors import Conflict
from settlement.domain.sales import Refund, Sale, SaleKey, differences
from settlement.domain.settlements import Kind


def void_refunds(uow: SettlingUnitOfWork, refunds: Sequence[Refund], actor: str, reason: str) -> None:
    """For recorded refunds that never reached the buyer. Repeating it changes nothing."""
    keys = {refund.key for refund in refunds}
    uow.sales.lock(keys)
    uow.refunds.void(refunds)
    settle(uow, keys, actor, reason)


def void_sale(uow: SettlingUnitOfWork, key: SaleKey, actor: str, reason: str) -> None:
    uow.sales.lock([key])
    uow.sales.void(key)
    settle(uow, [key], actor, reason)


def void_if_recorded(uow: SettlingUnitOfWork, fact: Fact, discarding: Discarding) -> None:
    """A report that contradicts the recorded one is just dropped: the recorded one stands."""
    if isinstance(fact, Refund):
        recorded = RefundIndex(refund for refund, _ in uow.refunds.with_ids_of([fact])).match(fact)
        if recorded is None or differences(recorded, fact):
            return
        fact = recorded
    history = uow.sales.lock([fact.key]).get(fact.key)
    if isinstance(fact, Sale):
        if history is None or history.sale != fact:
            return
        booked = bool(history.rows)
    else:
        booked = history is not None and fact.refund_id in history.references(Kind.REFUND)
    if booked and not discarding.reverse:
        raise Conflict(
            f"the {fact.kind} ({fact.key}) has been settled meanwhile: "
            "retry the letter to clear it, or discard it with `reverse` to undo the settlement"
        )
    if isinstance(fact, Sale):
        void_sale(uow, fact.key, discarding.actor, discarding.reason)
    else:
        void_refunds(uow, [fact], discarding.actor, discarding.reason)
