"""What a shop does with an order. Each call may be repeated, and acts once."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from settlement.application.checkout.orders.catching_up import lock_order, lock_orders
from settlement.application.checkout.orders.changes import OrderChanges
from settlement.application.checkout.orders.ports import OrderDependencies, OrdersUnitOfWork, U
from settlement.application.checkout.orders.transitions import (
    CANCELLATION_REFUND,
    cancel,
    completion_times,
    confirm,
    rescheduled,
    start_refund,
)
from settlement.application.checkout.steps import announce
from settlement.application.checkout.views import Completion, NewOrder
from settlement.application.ids import AdmittedIds, admit_ids, resolve_id
from settlement.domain.checkout.buyer_money import CHARGEBACK_PREFIX
from settlement.domain.checkout.events import ORDER_PLACED, LinesNews, OrderNews
from settlement.domain.checkout.orders import (
    MAX_REPAYMENTS,
    Bearer,
    Order,
    OrderStatus,
    RefundTerms,
    RepaymentKind,
    no_such_line,
)
from settlement.domain.checkout.payments import UNWANTED_PREFIX
from settlement.domain.copying import replace
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.events import Event, key_of, new_event
from settlement.domain.fields import check_id, check_text
from settlement.domain.ids import IdKind, ScopedId, ids_of_line, stored_spelling
from settlement.domain.payouts.sellers import BankAccount

EXPIRY_PUT_OFF = timedelta(minutes=1)
_OWN_REFUND_IDS = (CANCELLATION_REFUND, CHARGEBACK_PREFIX, UNWANTED_PREFIX)


def place_orders(
    uow: U, deps: OrderDependencies[U], asked: Sequence[NewOrder], confirmed_by: str = ""
) -> list[Order | Conflict]:
    """What is sold out is refused in its place, before anything is written. Any other refusal is raised.

    `confirmed_by` is who vouches that ids which only look like known ones are new.
    """
    now = uow.clock.now()
    due_at = now + deps.policy.expire_after
    orders = [
        Order(order_id=a.order_id, currency=a.currency, lines=tuple(a.lines), placed_at=now, due_at=due_at)
        for a in asked
    ]
    for order in orders:
        order.check()
    if sold_out := deps.stock.sold_out(uow, orders):
        ids = {at: resolve_id(uow, IdKind.ORDER, orders[at].order_id) for at in sold_out}
        repeats = uow.orders.read(ids.values())
        sold_out = {at: refusal for at, refusal in sold_out.items() if ids[at] not in repeats}
    others = [order for at, order in enumerate(orders) if at not in sold_out]
    placed = iter(_place(uow, deps, _admitted(uow, others, confirmed_by)) if others else ())
    return [sold_out.get(at) or next(placed) for at in range(len(orders))]


def _place(uow: U, deps: OrderDependencies[U], orders: Sequence[Order]) -> list[Order]:
    first = {order.order_id: order for order in reversed(orders)}
    added = uow.orders.add(list(first.values()))
    stored = first | uow.orders.read(first.keys() - added)
    for order in orders:
        earlier = stored[order.order_id]
        if (earlier.currency, earlier.lines) != (order.currency, order.lines):
            raise Conflict(
                "order {order} is already placed, with other lines or another currency",
                code="order_differs",
                order=order.order_id,
            )
    uow.monitor.absorbed("natural_key", len(orders) - len(added))
    if new := [order for order in reversed(first.values()) if order.order_id in added]:
        sales = deps.sales_in(uow)
        if reported := sales.reported(added):
            raise Conflict(
                "order {order} already has a reported sale or refund: give this one another id",
                code="order_id_reported",
                order=min(reported),
            )
        sales.check_categories(new)
        announce(uow, [_placed(order) for order in new])
        deps.stock.reserve(uow, new)
    return [stored[order.order_id] for order in orders]


def _placed(order: Order) -> Event:
    news = OrderNews(order.order_id, order.total, order.currency)
    return new_event(ORDER_PLACED, order.order_id, key_of(order.order_id), order.placed_at, news)


def _admitted(uow: OrdersUnitOfWork, orders: Sequence[Order], confirmed_by: str) -> Sequence[Order]:
    ids = (
        id for o in orders for line in o.lines for id in ids_of_line(o.order_id, line.seller_id, line.line_id)
    )
    admitted = admit_ids(uow, ids, confirmed_by, confirm_new_ids=bool(confirmed_by))
    if admitted.respelled or admitted.refused:
        return [_respelled(order, admitted) for order in orders]
    return orders


def _respelled(order: Order, admitted: AdmittedIds) -> Order:
    ids = [ids_of_line(order.order_id, line.seller_id, line.line_id) for line in order.lines]
    order_id = admitted.spelling(ScopedId(IdKind.ORDER, order.order_id))
    lines = tuple(
        replace(line, seller_id=admitted.spelling(seller_id), line_id=admitted.spelling(line_id))
        for line, (_, seller_id, line_id) in zip(order.lines, ids, strict=True)
    )
    order = replace(order, order_id=order_id, lines=lines)
    order.check()
    return order


def cancel_order(
    uow: U,
    deps: OrderDependencies[U],
    order_id: str,
    actor: str,
    reason: str = "",
    account: BankAccount | None = None,
) -> Order:
    """Whatever the buyer has paid, or turns out to have paid, is refunded."""
    check_text("reason", reason)
    changes, order = lock_order(uow, deps, order_id)
    if order.status is not OrderStatus.CANCELLED:
        _check_cancellable(order)
        order = cancel(changes, order, reason or Phrase("the shop cancelled it"), account)
        uow.audit.write(actor, "order.cancelled", key_of("order", order_id), reason)
    elif account:
        deps.refunds.give_refund_account(uow, order_id, account, actor, CANCELLATION_REFUND)
    changes.save(actor)
    return order


def _check_cancellable(order: Order) -> None:
    for line in order.lines:
        if line.confirmed or line.delivered_at:
            raise Conflict(
                "line {line} of order {order} is {state}: refund it instead",
                code="line_handed_over",
                line=line.line_id,
                order=order.order_id,
                state=Phrase("completed") if line.confirmed else Phrase("delivered"),
            )


def complete_orders(
    uow: U, deps: OrderDependencies[U], asked: Sequence[Completion], actor: str
) -> list[Order]:
    """A line with an unresolved refund completes as soon as that is resolved."""
    changes, completed = lock_orders(uow, deps, {each.order_id for each in asked}), []
    for order_id, line_ids in asked:
        order = changes.order(order_id)
        completed.append(confirm(changes, order, _paid_lines(order, line_ids, Phrase("completed"))))
    changes.save(actor)
    return completed


def report_delivery(
    uow: U, deps: OrderDependencies[U], order_id: str, actor: str, line_ids: Sequence[str] | None = None
) -> Order:
    """Starts the count to automatic completion, for lines that wait for it. A line's first report stands."""
    changes, order = lock_order(uow, deps, order_id)
    order = _deliver(uow, changes, order, _paid_lines(order, line_ids, Phrase("delivered")), actor)
    changes.save(actor)
    return order


def _deliver(
    uow: OrdersUnitOfWork, changes: OrderChanges, order: Order, named: set[str], actor: str
) -> Order:
    order_id = order.order_id
    delivered = {
        line.line_id: replace(line, delivered_at=changes.now)
        for line in order.lines
        if line.line_id in named and not line.delivered_at
    }
    if new := tuple(delivered):
        lines = tuple(delivered.get(line.line_id, line) for line in order.lines)
        order = changes.put(rescheduled(changes, replace(order, lines=lines)))
        changes.tell("order.lines.delivered", order, LinesNews(order_id, new), new[0])
        uow.audit.write(actor, "order.delivered", key_of("order", order_id), "", {"line_ids": list(new)})
    return order


def _paid_lines(order: Order, line_ids: Sequence[str] | None, step: str) -> set[str]:
    known = {line.line_id for line in order.lines}
    line_ids = line_ids and [_line_id(order, line_id) for line_id in line_ids]
    for position, line_id in enumerate(line_ids or ()):
        if line_id not in known:
            raise no_such_line(f"line_ids.{position}", order, line_id)
    if order.status in (OrderStatus.PLACED, OrderStatus.CANCELLED):
        raise Conflict(
            "order {order} is {status}, and only a paid order can be {step}",
            code="order_not_paid",
            order=order.order_id,
            status=order.status,
            step=step,
        )
    return known if line_ids is None else set(line_ids)


def _line_id(order: Order, sent: str) -> str:
    return sent if sent.isascii() else stored_spelling(sent, [line.line_id for line in order.lines]) or sent


def refund_order(
    uow: U,
    deps: OrderDependencies[U],
    order_id: str,
    refund_id: str,
    amounts: Mapping[str, int],
    actor: str,
    borne_by: Bearer = Bearer.SELLER,
    reason: str = "",
    account: BankAccount | None = None,
    *,
    terms: Mapping[str, RefundTerms] | None = None,
    confirm_new_ids: bool = False,
) -> Order:
    """`amounts` and `terms` are by line. `account` is the buyer's, and kept only to return a deposit."""
    check_id("refund_id", refund_id)
    check_text("reason", reason)
    if refund_id.startswith(_OWN_REFUND_IDS):
        raise Invalid("refund_id", "must not start with {prefixes}", prefixes=", ".join(_OWN_REFUND_IDS))
    if not amounts:
        raise Invalid("lines", "must not be empty")
    changes, order = lock_order(uow, deps, order_id)
    sent = ScopedId(IdKind.REFUND, refund_id, (order_id,))
    refund_id = admit_ids(uow, [sent], actor, confirm_new_ids=confirm_new_ids).spelling(sent)
    amounts = {_line_id(order, line_id): amount for line_id, amount in amounts.items()}
    terms = {_line_id(order, line_id): each for line_id, each in (terms or {}).items()}
    if earlier := order.repayment(RepaymentKind.REFUND, refund_id):
        same_terms = all(terms.get(s.line_id, RefundTerms()).fit(s) for s in earlier.shares)
        if not same_terms or ({s.line_id: s.amount for s in earlier.shares}, earlier.borne_by) != (
            amounts,
            borne_by,
        ):
            raise Conflict(
                "refund {refund} of order {order} is already recorded with other figures",
                code="order_refund_differs",
                refund=refund_id,
                order=order_id,
            )
        uow.monitor.absorbed("natural_key", 1)
        if account:
            deps.refunds.give_refund_account(uow, order_id, account, actor, refund_id)
    elif order.paid_at is None:
        raise Conflict(
            "order {order} is {status} and unpaid, so there is nothing to refund",
            code="refund_of_unpaid_order",
            order=order_id,
            status=order.status,
        )
    elif len(order.repayments) >= MAX_REPAYMENTS:
        raise Conflict(
            "order {order} has reached the limit of {limit:,} refunds",
            code="too_many_order_refunds",
            order=order_id,
            limit=MAX_REPAYMENTS,
        )
    else:
        order = start_refund(changes, order, refund_id, amounts, borne_by, reason, account, terms)
        # Goods that come back were delivered. So the line will complete, and its seller get the shipping.
        open_lines = {line.line_id for line in order.lines if not line.confirmed}
        shipped = {line_id for line_id, each in terms.items() if each.return_shipping} & open_lines
        order = _deliver(uow, changes, order, shipped, actor)
        details = {"refund_id": refund_id, "lines": dict(amounts), "borne_by": borne_by}
        uow.audit.write(actor, "refund.requested", key_of("order", order_id), reason, details)
    changes.save(actor)
    return order


def act_on_due(uow: U, deps: OrderDependencies[U], order_ids: Sequence[str]) -> None:
    """Expire the unpaid orders whose time is up, and complete the paid ones."""
    changes = lock_orders(uow, deps, order_ids)
    for order in list(changes.orders.values()):
        if order.due_at is None or order.due_at > changes.now:
            continue
        if order.status is OrderStatus.PAID:
            times = completion_times(changes, order)
            confirm(changes, order, {line_id for line_id, due in times.items() if due <= changes.now})
        elif unresolved := [payment for payment in changes.payments[order.order_id] if payment.unresolved]:
            # The buyer may well have paid in time, or have an account that is open for longer.
            deadlines = [payment.expected_by for payment in unresolved if payment.expected_by]
            changes.put(replace(order, due_at=max([changes.now + EXPIRY_PUT_OFF, *deadlines])))
        else:
            cancel(changes, order, Phrase("it expired unpaid"))
    changes.save("scheduler")
