"""Money that the buyer's bank takes back. It is booked when it opens, and reversed if it is won."""

from dataclasses import replace

from settlement.application.checkout.orders.catching_up import follow_unwanted, lock_order
from settlement.application.checkout.orders.changes import OrderChanges
from settlement.application.checkout.orders.ports import OrderDependencies, U
from settlement.domain.checkout.buyer_money import chargeback_shares
from settlement.domain.checkout.chargebacks import Chargeback, check_chargeback
from settlement.domain.checkout.events import ChargebackNews
from settlement.domain.checkout.orders import Bearer, Order, Repayment, RepaymentKind, RepaymentStatus
from settlement.domain.checkout.payment_returns import unwanted_payments
from settlement.domain.errors import Conflict
from settlement.domain.events import key_of
from settlement.domain.fields import check_text
from settlement.domain.money import Money

# A chargeback only moves along this list, so reports may come in any order.
_COURSE = [RepaymentStatus.OPEN, RepaymentStatus.LOST, RepaymentStatus.WON]


def open_chargeback(
    uow: U,
    deps: OrderDependencies[U],
    order_id: str,
    chargeback_id: str,
    amount: int,
    actor: str,
    borne_by: Bearer | None = None,
    reason: str = "",
) -> Order:
    """`amount` is what the gateway took."""
    check_text("reason", reason)
    changes, order = lock_order(uow, deps, order_id)
    unwanted = [payment.attempt_id for payment in unwanted_payments(order, changes.payments[order_id])]
    attempt_id = order.payment_attempt_id or (unwanted[0] if len(unwanted) == 1 else None)
    if attempt_id is None:
        raise Conflict(
            "order {order} is {status} and unpaid, so it can have no chargeback",
            code="chargeback_of_unpaid_order",
            order=order_id,
            status=order.status,
        )
    if earlier := order.repayment(RepaymentKind.CHARGEBACK, chargeback_id):
        Chargeback.of(order, earlier).check_repeat(amount, borne_by)
    else:
        order = _open(changes, order, attempt_id, chargeback_id, amount, borne_by, reason)
        details = {
            "chargeback_id": chargeback_id,
            "amount": amount,
            "borne_by": order.repayments[-1].borne_by,
        }
        uow.audit.write(actor, "chargeback.opened", key_of("order", order_id), reason, details)
    changes.save(actor)
    return order


def close_chargeback(
    uow: U,
    deps: OrderDependencies[U],
    order_id: str,
    chargeback_id: str,
    won: bool,
    actor: str,
    reason: str = "",
) -> Order:
    check_text("reason", reason)
    changes, order = lock_order(uow, deps, order_id)
    status = RepaymentStatus.WON if won else RepaymentStatus.LOST
    chargeback = order.existing(RepaymentKind.CHARGEBACK, chargeback_id)
    if Chargeback.of(order, chargeback).changes_to(status):
        order = _advance(changes, order, chargeback_id, status)
        details = {"chargeback_id": chargeback_id}
        uow.audit.write(actor, f"chargeback.{status.lower()}", key_of("order", order_id), reason, details)
    changes.save(actor)
    return order


def follow_dispute(changes: OrderChanges, news: ChargebackNews) -> None:
    order, id = changes.orders[news.order_id], news.chargeback_id
    earlier = order.repayment(RepaymentKind.CHARGEBACK, id)
    if news.currency != order.currency or (earlier and earlier.cash != news.amount):
        reported, ours = Money(news.amount, news.currency), earlier.cash if earlier else order.total
        raise Conflict(
            "chargeback {id} is reported as {reported}, against {ours}",
            code="dispute_differs",
            id=id,
            reported=reported,
            ours=Money(ours, order.currency),
        )
    if earlier is None:
        order = _open(changes, order, news.payment_attempt_id, id, news.amount, None, "")
    _advance(changes, order, id, RepaymentStatus(news.status))


def _open(
    changes: OrderChanges,
    order: Order,
    attempt_id: str,
    id: str,
    cash: int,
    borne_by: Bearer | None,
    reason: str,
) -> Order:
    check_chargeback(id, cash)
    borne_by = borne_by or changes.policy.chargebacks_borne_by
    chargeback = Repayment(
        kind=RepaymentKind.CHARGEBACK,
        id=id,
        attempt_id=attempt_id,
        status=RepaymentStatus.OPEN,
        borne_by=borne_by,
        cash=cash,
        shares=chargeback_shares(order, cash, borne_by) if attempt_id == order.payment_attempt_id else (),
        reason=reason,
        requested_at=changes.now,
        moved_at=changes.now,
    )
    return _put(changes, order, chargeback, "chargeback.opened")


def _advance(changes: OrderChanges, order: Order, id: str, status: RepaymentStatus) -> Order:
    chargeback = order.repayment(RepaymentKind.CHARGEBACK, id)
    if chargeback is None or _COURSE.index(status) <= _COURSE.index(chargeback.status):
        return order
    undone_at = changes.now if status is RepaymentStatus.WON else None
    closed = replace(chargeback, status=status, undone_at=undone_at)
    return _put(changes, order, closed, f"chargeback.{status.lower()}")


def _put(changes: OrderChanges, order: Order, it: Repayment, step: str) -> Order:
    news = ChargebackNews(order.order_id, it.attempt_id, it.id, it.cash, order.currency, it.status)
    changes.tell(step, order, news, it.id)
    follow_unwanted(changes, changes.put_repayment(order, it))
    return changes.orders[order.order_id]
