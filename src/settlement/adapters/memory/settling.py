from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from datetime import date, datetime

from settlement.adapters.memory.database import MemoryStore, MemoryTransaction
from settlement.adapters.memory.ledger import MemoryLedger
from settlement.adapters.memory.month_end import MemoryMonthEnd
from settlement.application.errors import Unavailable
from settlement.application.ports.operations import Days
from settlement.application.settling.ports import SaleFigures, SettledGroup
from settlement.application.settling.views import Wait
from settlement.domain.approval import ApprovalStatus
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.settling.contracts import EVERY_SELLER, Contract
from settlement.domain.settling.corrections import SUMMED, ContractCorrection, CorrectionDifference
from settlement.domain.settling.history import RecordedRefund, SaleHistory
from settlement.domain.settling.promotions import Agreement, Occasion, TermsBook
from settlement.domain.settling.sales import UNNAMED_LINE, Refund, Sale, SaleKey
from settlement.domain.settling.settlements import Settlement
from settlement.domain.settling.tenders import in_turn


class MemoryContracts(MemoryStore):
    def for_sellers(self, seller_ids: Collection[str]) -> list[Contract]:
        return [
            c for c in self.all() if isinstance(c, Contract) and c.seller_id in (EVERY_SELLER, *seller_ids)
        ]

    def book_for(self, seller_ids: Collection[str], *, hold: bool = True) -> TermsBook:
        return TermsBook(self.all())

    def all(self) -> list[Agreement]:
        return list(self.tables["contracts"].values())

    def lock(self) -> None:
        """Transactions run one at a time."""

    def put(self, agreements: Sequence[Agreement]) -> None:
        for each in agreements:
            self.tx.put("contracts", each.slot, each)


class MemoryCalendars:
    def __init__(self, tx: MemoryTransaction, holidays_of: Callable[[str], Container[date]]) -> None:
        self._tx = tx
        self._holidays_of = holidays_of

    def of(self, country: str) -> BusinessCalendar:
        return BusinessCalendar(self._holidays_of(country), self._tx.tables[f"overrides {country}"])

    def override(self, country: str, day: date, is_open: bool) -> None:
        self._tx.put(f"overrides {country}", day, is_open)


class MemorySettlements(MemoryStore):
    def add(self, rows: Sequence[Settlement]) -> None:
        for row in rows:
            if any(
                (row.kind, row.reference, row.turn) == (r.kind, r.reference, r.turn)
                for r in self.of([row.key])
            ):
                raise KeyError(f"{row.key} has that row already")
            self.tx.append("settlements", row.key, row)
            self.tx.append("recorded_at", row.key, self.clock.now())
            MemoryMonthEnd(self.tx, self.clock).note_row(row.key)

    def of(self, keys: Collection[SaleKey]) -> list[Settlement]:
        return [row for key in sorted(set(keys)) for row in self.tables["settlements"].get(key, ())]

    def settled_since(self, agreements: Collection[Agreement]) -> Iterator[SettledGroup]:
        for key, rows in self.tables["settlements"].items():
            if key not in self.tables["void_sales"]:
                yield SettledGroup(
                    Occasion.of(self.tables["sales"][key], self.clock.day_of), rows[-1].terms, 1
                )


class MemoryReserves(MemoryStore):
    def hold(self, release_dates: dict[SaleKey, date]) -> None:
        for key, day in release_dates.items():
            if key not in self.tables["held"] and key not in self.tables["released"]:
                self.tx.put("held", key, day)

    def due(self, day: date, limit: int) -> list[SaleKey]:
        return sorted(key for key, release_on in self.tables["held"].items() if release_on <= day)[:limit]

    def mark_released(self, keys: Collection[SaleKey]) -> None:
        for key in keys:
            self.tx.delete("held", key)
            self.tx.put("released", key, True)


class MemorySuspense(MemoryStore):
    def replace(self, keys: Collection[SaleKey], waits: Sequence[Wait]) -> None:
        waiting = self.tables["waiting"]
        since = {wait[:2]: at for key in keys for wait, at in waiting.get(key, ())}
        for key in keys:
            self.tx.delete("waiting", key)
        for wait in sorted(waits):
            self.tx.append("waiting", wait.key, (wait, since.get(wait[:2], self.clock.now())))

    def after(self, key: SaleKey | None, limit: int) -> list[tuple[Wait, datetime]]:
        waiting = self.tables["waiting"]
        keys = sorted(later for later in waiting if key is None or later > key)[:limit]
        return [item for later in keys for item in waiting[later]]

    def under(self, keys: Collection[SaleKey]) -> list[Wait]:
        return [wait for key in sorted(set(keys)) for wait, _ in self.tables["waiting"].get(key, ())]


class MemorySales(MemoryStore):
    def add_new(self, sales: Sequence[Sale], actor: str, import_id: int | None = None) -> set[SaleKey]:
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

    def known_orders(self, order_ids: Collection[str]) -> set[str]:
        return set(filter(self._knows_order, order_ids))

    def _knows_order(self, order_id: str) -> bool:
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
                refunds = in_turn(refund for refund, voided_at in history.refunds if not voided_at)
                yield SaleFigures(
                    key,
                    sale.amount,
                    sale.seller_discount,
                    sale.platform_discount,
                    sale.prepaid,
                    sale.refund_rule,
                    sale.category,
                    sale.payment_method,
                    sum(refund.amount for refund in refunds),
                    refunds,
                    history.terms if history.rows else None,
                    history.booked,
                    bool(history.rows) and not history.voided_at and not history.ledger_shortfall(posted),
                )

    def _touched_on(self, history: SaleHistory, days: Days) -> bool:
        times = [history.sale.completed_at, *self.tables["recorded_at"][history.sale.key]]
        times += [refund.completed_at for refund, _ in history.refunds]
        return any((days.first or date.min) <= self.clock.day_of(time) <= days.last for time in times)


class MemoryRefunds(MemoryStore):
    """Kept by order and seller."""

    def add(self, refunds: Sequence[Refund], actor: str, import_id: int | None = None) -> None:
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


class MemoryCorrections(MemoryStore):
    def next_id(self) -> int:
        return len(self.tables["corrections"]) + 1

    def put(self, correction: ContractCorrection) -> None:
        self.tx.put("corrections", correction.id, correction)

    def read(self, id: int) -> ContractCorrection | None:
        return self.tables["corrections"].get(id)

    lock = read

    def page(self, after: int, limit: int | None) -> list[ContractCorrection]:
        return [found for id, found in sorted(self.tables["corrections"].items()) if id > after][:limit]

    def unfinished(self) -> list[ContractCorrection]:
        return [c for c in self.page(0, None) if c.under_way or c.review.status is ApprovalStatus.PROPOSED]

    def reach(self, contracts: Sequence[Agreement]) -> Iterator[SaleKey]:
        return iter(sorted(self.tables["settlements"]))

    def enqueue(self, correction: ContractCorrection) -> int:
        keys = tuple(self.reach(correction.contracts))
        self.tx.put("correction_queues", correction.id, keys)
        return len(keys)

    def queued(self, id: int, start: int, limit: int) -> list[SaleKey]:
        return list(self.tables["correction_queues"][id][start : start + limit])

    def drop_queue(self, id: int) -> None:
        self.tx.delete("correction_queues", id)

    def add_differences(self, id: int, differences: Iterable[CorrectionDifference], *, booked: bool) -> None:
        table = f"differences {id} {booked}"
        for new in differences:
            if earlier := self.tables[table].get(seller := (new.seller_id, new.currency)):
                new = new._replace(**{name: getattr(new, name) + getattr(earlier, name) for name in SUMMED})
            self.tx.put(table, seller, new)

    def differences(self, id: int, *, booked: bool) -> list[CorrectionDifference]:
        return sorted(self.tables[f"differences {id} {booked}"].values())
