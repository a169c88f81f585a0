"""Stock levels, and what orders reserve of them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from settlement.application.checkout.steps import SagaUnitOfWork, announce
from settlement.application.messaging.consumer import Consumer
from settlement.application.ports.operations import GRACE, Finding
from settlement.domain.checkout.events import ORDER_CANCELLED, ORDER_PAID, StockNews
from settlement.domain.checkout.orders import Order, OrderStatus
from settlement.domain.checkout.stock import MAX_ON_HAND, Level, Reservation, StockHold, StockMovement
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.events import Event, key_of, new_event
from settlement.domain.fields import check_id, check_text


class StockStore(Protocol):
    def list_sku(self, sku: str) -> None:
        """Give the SKU a level of nothing, unless it has one."""

    def read(self, skus: Collection[str]) -> dict[str, Level]: ...

    def lock(self, skus: Collection[str]) -> dict[str, Level]:
        """Lock the levels that exist, in order."""

    def move(self, movements: Sequence[StockMovement]) -> None:
        """Store the movements and change the levels. Raises if a source key is taken."""

    def counted(self, source_key: str) -> int | None: ...

    def when_counted(self, sku: str) -> dict[int, datetime]:
        """Each figure that the SKU was ever counted at, and the latest time."""

    def lock_reservations(self, order_ids: Collection[str]) -> list[Reservation]: ...

    def save_reservations(self, reservations: Sequence[Reservation]) -> None: ...


class InventoryUnitOfWork(SagaUnitOfWork, Protocol):
    @property
    def stock(self) -> StockStore: ...


# What one unit does to the units on hand and reserved. Nothing follows a release.
_MOVES = {
    (StockHold.RESERVED, StockHold.COMMITTED): (-1, -1),
    (StockHold.RESERVED, StockHold.RELEASED): (0, -1),
    (StockHold.COMMITTED, StockHold.RELEASED): (1, 0),
}


def set_stock(
    uow: InventoryUnitOfWork,
    sku: str,
    on_hand: int,
    actor: str,
    reason: str = "",
    count_id: str | None = None,
) -> Level:
    """A repeat never puts back what has been sold since. Without a `count_id`, it is known by its figure."""
    check_id("sku", sku)
    check_text("reason", reason)
    if not 0 <= on_hand <= MAX_ON_HAND:
        raise Invalid("on_hand", "must be between 0 and {limit:,}", limit=MAX_ON_HAND)
    uow.stock.list_sku(sku)
    level = uow.stock.lock([sku])[sku]
    source = key_of("stock", sku, "count", count_id) if count_id else key_of("stock", sku, str(level.moves))
    if (earlier := uow.stock.counted(source)) is not None:
        if earlier != on_hand:
            raise Conflict(
                "count {count} of {sku} is already recorded as {earlier:,}",
                code="stock_count_differs",
                count=count_id,
                sku=sku,
                earlier=earlier,
            )
        return level
    if not count_id and on_hand > level.on_hand and _repeats_last_count(uow, sku, on_hand):
        return level
    if on_hand < level.reserved:
        raise Conflict(
            "{reserved:,} of {sku} are reserved for orders, which is more than {on_hand:,}",
            code="stock_below_reserved",
            reserved=level.reserved,
            sku=sku,
            on_hand=on_hand,
        )
    uow.stock.move([StockMovement(source, sku, on_hand - level.on_hand, 0, on_hand)])
    uow.audit.write(actor, "stock.set", key_of("stock", sku), reason, {"was": level.on_hand, "now": on_hand})
    return level._replace(on_hand=on_hand, moves=level.moves + 1)


def _repeats_last_count(uow: InventoryUnitOfWork, sku: str, on_hand: int) -> bool:
    counts = uow.stock.when_counted(sku)
    if on_hand in counts and counts[on_hand] < max(counts.values()):
        raise Conflict(
            "{sku} was counted as {on_hand:,} before its latest count, so this may be a late repeat",
            code="stock_count_may_repeat",
            sku=sku,
            on_hand=on_hand,
        )
    return on_hand in counts


def sold_out(uow: InventoryUnitOfWork, orders: Sequence[Order]) -> dict[int, Conflict]:
    """By position, those that the stock cannot serve as it stands. It locks nothing, so a rush need not queue."""
    skus = {sku for order in orders for sku in order.quantities}
    available = {sku: level.available for sku, level in uow.stock.read(skus).items()} if skus else {}
    return {at: short for at, order in enumerate(orders) if (short := _shortage(order, available))}


def reserve(uow: InventoryUnitOfWork, orders: Sequence[Order]) -> None:
    """For all of them, or it raises."""
    if not (orders := [order for order in orders if order.quantities]):
        return
    levels = uow.stock.lock({sku for order in orders for sku in order.quantities})
    available = Counter({sku: level.available for sku, level in levels.items()})
    for order in orders:
        if unknown := [sku for sku in order.quantities if sku not in levels]:
            raise Conflict(
                "SKU {sku} has no stock level: set one, or leave `sku` out of the line",
                code="sku_not_stocked",
                sku=unknown[0],
            )
        if short := _shortage(order, available):
            raise short
        available.subtract(order.quantities)
    _save(uow, [(Reservation(o.order_id, o.quantities, StockHold.RESERVED), (0, 1)) for o in orders])


def _shortage(order: Order, available: Mapping[str, int]) -> Conflict | None:
    for sku, wanted in order.quantities.items():
        if wanted > available.get(sku, wanted):
            return Conflict(
                "SKU {sku} is out of stock: {wanted:,} wanted, {available:,} available",
                code="out_of_stock",
                sku=sku,
                wanted=wanted,
                available=available[sku],
            )
    return None


def _follow_orders(uow: InventoryUnitOfWork, events: Sequence[Event]) -> None:
    wanted = {event.aggregate_id: StockHold.COMMITTED for event in events if event.type == ORDER_PAID}
    if cancelled := {event.aggregate_id for event in events if event.type == ORDER_CANCELLED}:
        wanted |= {id: _hold_for(order) for id, order in uow.orders.read(cancelled).items()}
    _advance(uow, wanted)


INVENTORY = Consumer("inventory", (ORDER_PAID, ORDER_CANCELLED), _follow_orders)


def repair_stock(uow: InventoryUnitOfWork, order_ids: Sequence[str]) -> tuple[list[Finding], int]:
    orders = uow.orders.read(order_ids)
    wanted = {
        id: _hold_for(order)
        for id, order in orders.items()
        if order.status is not OrderStatus.PLACED and order.quantities
    }
    moved, long_ago = _advance(uow, wanted), uow.clock.now() - GRACE
    findings = [
        Finding(
            "stock_behind", id, f"order {id}", Phrase("its stock was not {state}", state=state), repaired=True
        )
        for id, _, state in moved
        if _last_turn(orders[id]) < long_ago
    ]
    return findings, len(moved) - len(findings)


def _hold_for(order: Order) -> StockHold:
    """A reversed deposit can cancel an order whose goods have left."""
    released = order.status is OrderStatus.CANCELLED and not order.handed_over
    return StockHold.RELEASED if released else StockHold.COMMITTED


def _last_turn(order: Order) -> datetime:
    return order.cancelled_at or order.paid_at or order.placed_at


def _advance(uow: InventoryUnitOfWork, wanted: Mapping[str, StockHold]) -> list[Reservation]:
    changes = [
        (held._replace(state=wanted[held.order_id]), move)
        for held in uow.stock.lock_reservations(wanted)
        if (move := _MOVES.get((held.state, wanted[held.order_id])))
    ]
    if changes:
        uow.stock.lock({sku for held, _ in changes for sku in held.quantities})
        _save(uow, changes)
    return [held for held, _ in changes]


def _save(uow: InventoryUnitOfWork, changes: Sequence[tuple[Reservation, tuple[int, int]]]) -> None:
    now = uow.clock.now()
    movements, steps = [], []
    for (order_id, quantities, state), (on_hand, reserved) in changes:
        for sku, units in quantities.items():
            source = key_of("order", order_id, state, sku)
            movements.append(StockMovement(source, sku, on_hand * units, reserved * units))
        steps.append(new_event(f"stock.{state}", order_id, order_id, now, StockNews(order_id, quantities)))
    uow.stock.save_reservations([held for held, _ in changes])
    uow.stock.move(movements)
    announce(uow, steps)
