"""Sales and refunds that cannot be settled yet: trying them again, or making them void."""

from collections.abc import Sequence

from settlement.application.ids import resolve_id, resolve_sale_key
from settlement.application.messaging.consumer import Discarding
from settlement.application.settling.ports import BeginSettling, SettlingUnitOfWork
from settlement.application.settling.recording import RefundIndex
from settlement.application.settling.settle import settle
from settlement.application.transactions import BATCH_SIZE, transact
from settlement.domain.errors import Conflict, NotFound, Phrase
from settlement.domain.fields import check_reason
from settlement.domain.ids import IdKind
from settlement.domain.settling.sales import Refund, Sale, SaleKey, SaleOrRefund, changed_fields
from settlement.domain.settling.settlements import SettlementKind


def retry_waiting(begin: BeginSettling, actor: str) -> int:
    """Try everything that waits, and count the rows that it gave."""
    last: SaleKey | None = None
    settled = 0
    while True:
        with begin() as uow:
            keys = [wait.key for wait, _ in uow.waiting.after(last, BATCH_SIZE)]
        if not keys:
            return settled
        settled += len(transact(begin, settle, keys, actor).rows)
        last = keys[-1]


def discard_waiting(uow: SettlingUnitOfWork, key: SaleKey, refund_id: str, actor: str, reason: str) -> None:
    """Make a waiting sale, or with `refund_id` a waiting refund, void."""
    check_reason(reason)
    key = resolve_sale_key(uow, key)
    refund_id = resolve_id(uow, IdKind.REFUND, refund_id, key.order_id, key.seller_id)
    if not any((w.key, w.refund_id) == (key, refund_id) for w in settle(uow, [key], actor).waits):
        what = Phrase("refund {id}", id=refund_id) if refund_id else Phrase("the sale")
        raise NotFound("{what} ({sale}) is not waiting", code="not_waiting", what=what, sale=key)
    if refund_id:
        refunds = [refund for refund in uow.refunds.on_lines([key]) if refund.refund_id == refund_id]
        void_refunds(uow, refunds, actor, reason)
    else:
        void_sale(uow, key, actor, reason)
    details = key._asdict() | {"refund_id": refund_id}
    uow.audit.write(actor, "waiting.discarded", f"order/{key.order_id}", reason, details)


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


def void_if_recorded(uow: SettlingUnitOfWork, item: SaleOrRefund, discarding: Discarding) -> None:
    """A report that contradicts the recorded one is just dropped: the recorded one stands."""
    if isinstance(item, Refund):
        recorded = RefundIndex(refund for refund, _ in uow.refunds.with_ids_of([item])).match(item)
        if recorded is None or changed_fields(recorded, item):
            return
        item = recorded
    history = uow.sales.lock([item.key]).get(item.key)
    if isinstance(item, Sale):
        if history is None or history.sale != item:
            return
        booked = bool(history.current)
    else:
        booked = history is not None and item.refund_id in history.standing_refunds
    if booked and not discarding.reverse:
        raise Conflict(
            "the {kind} ({sale}) has been settled meanwhile",
            code="settled_meanwhile",
            kind=SettlementKind(item.kind),
            sale=item.key,
        )
    if isinstance(item, Sale):
        void_sale(uow, item.key, discarding.actor, discarding.reason)
    else:
        void_refunds(uow, [item], discarding.actor, discarding.reason)
