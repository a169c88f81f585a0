from collections.abc import Collection, Iterator, Sequence
from datetime import date

from settlement.adapters.memory.books import MemoryLedger
from settlement.adapters.memory.database import Store
from settlement.application.errors import Unavailable
from settlement.application.ports.operations import Days
from settlement.application.settling.ports import SaleFigures
from settlement.domain.history import RecordedRefund, SaleHistory
from settlement.domain.sales import UNNAMED_LINE, Refund, Sale, SaleKey


class MemorySales(Store):
    def add_new(self, sales: Sequence[Sale], actor: str) -> set[SaleKey]:
        new = {sale.key: sale for sale in sales if sale.key not in self.tables["sales"]}
        for key, sale in new.items():
            self.tx.put("sales", key, sale)
            self.tx.append("lines", key[:2], key.line_id)
            self.tx.append("sellers_in_order", key.order_id, key.seller_id)
            self.tx.append("recorded_at", key, self.clock.now())
        return set(new)

    def lock(self, keys: Collection[SaleKey]) -> dict[SaleKey, SaleHistory]:
        return self.read(keys)

    def read(self, keys: Collection[SaleKey]) -> dict[SaleKey, SaleHistory]:
        tables = self.tables
        return {
            key: SaleHistory(
                sale,
                tables["void_sales"].get(key),
                [r for r in tables["refunds"].get(key[:2], ()) if r.refund.line_id == key.line_id],
                list(tables["settlements"].get(key, ())),
                key in tables["released"],
            )
            for key in sorted(keys)
            if (sale := tables["sales"].get(key))
        }

    def lines_beside(self, keys: Collection[SaleKey]) -> dict[SaleKey, list[str]]:
        return {key: list(lines[:2]) for key in keys if (lines := self.tables["lines"].get(key[:2]))}

    def lock_order_ids(self, order_ids: Collection[str]) -> None:
        """Transactions in memory never overlap."""

    def checkout_orders(self, order_ids: Collection[str]) -> set[str]:
        return {order_id for order_id in order_ids if order_id in self.tables["orders"]}

    def knows_order(self, order_id: str) -> bool:
        tables = self.tables
        return any(
            tables["lines"].get((order_id, seller_id))
            or any(not voided_at for _, voided_at in tables["refunds"][order_id, seller_id])
            for seller_id in tables["sellers_in_order"].get(order_id, ())
        )

    def void(self, key: SaleKey) -> None:
        if key not in self.tables["void_sales"]:
            self.tx.put("void_sales", key, self.clock.now())

    def figures(self, days: Days | None) -> Iterator[SaleFigures]:
        posted_under = MemoryLedger(self.tx, self.clock).posted_under
        for key, history in self.read(self.tables["sales"]).items():
            if days is None or self._touched_on(history, days):
                sale, prefix = history.sale, key.ledger_prefix
                posted = posted_under([prefix]).get(prefix, {})
                yield SaleFigures(
                    key,
                    sale.amount,
                    sale.seller_discount,
                    sale.platform_discount,
                    sale.category,
                    sum(refund.amount for refund, voided_at in history.refunds if not voided_at),
                    history.terms if history.rows else None,
                    history.booked,
                    bool(history.rows) and not history.voided_at and not history.ledger_shortfall(posted),
                )

    def _touched_on(self, history: SaleHistory, days: Days) -> bool:
        times = [history.sale.completed_at, *self.tables["recorded_at"][history.sale.key]]
        times += [refund.completed_at for refund, _ in history.refunds]
        return any((days.first or date.min) <= self.clock.day_of(time) <= days.last for time in times)


class MemoryRefunds(Store):
    """Kept by order and seller."""

    def add(self, refunds: Sequence[Refund], actor: str) -> None:
        for refund in refunds:
            if self._is_recorded(refund):
                raise Unavailable("the same refund was being recorded at the same moment")
            self.tx.append("refunds", refund.key[:2], RecordedRefund(refund))
            self.tx.append("sellers_in_order", refund.order_id, refund.seller_id)
            self.tx.append("recorded_at", refund.key, self.clock.now())

    def with_ids_of(self, refunds: Collection[Refund]) -> list[RecordedRefund]:
        ids = dict.fromkeys(
            (refund.key._replace(line_id=UNNAMED_LINE), refund.refund_id) for refund in refunds
        )
        return [r for key, id in ids for r in self._beside(key) if r.refund.refund_id == id]

    def without_line(self, keys: Collection[SaleKey]) -> list[Refund]:
        return self.on_lines({SaleKey(order_id, seller_id, UNNAMED_LINE) for order_id, seller_id, _ in keys})

    def on_lines(self, keys: Collection[SaleKey]) -> list[Refund]:
        return [
            refund
            for key in sorted(keys)
            for refund, voided_at in self._beside(key)
            if refund.line_id == key.line_id and not voided_at
        ]

    def put_on_line(self, placed: Sequence[Refund]) -> None:
        for refund in placed:
            unnamed = UNNAMED_LINE, refund.refund_id
            others = tuple(r for r in self._beside(refund.key) if r.voided_at or _place(r.refund) != unnamed)
            self.tx.put("refunds", refund.key[:2], others)
            if not self._is_recorded(refund):
                self.add([refund], "")

    def void(self, refunds: Sequence[Refund]) -> None:
        for refund in refunds:
            voided = tuple(
                r._replace(voided_at=r.voided_at or self.clock.now())
                if _place(r.refund) == _place(refund)
                else r
                for r in self._beside(refund.key)
            )
            self.tx.put("refunds", refund.key[:2], voided)

    def _beside(self, key: SaleKey) -> Sequence[RecordedRefund]:
        recorded: Sequence[RecordedRefund] = self.tables["refunds"].get(key[:2], ())
        return recorded

    def _is_recorded(self, refund: Refund) -> bool:
        return any(_place(other) == _place(refund) for other, _ in self._beside(refund.key))


def _place(refund: Refund) -> tuple[str, str]:
    return refund.line_id, refund.refund_id
