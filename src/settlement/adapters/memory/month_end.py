from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import islice

from settlement.adapters.memory.database import MemoryStore
from settlement.application.settling.month_end_ports import BookedThrough, Sellers, Volume
from settlement.domain.settling.month_end import EARNING_ORIGINS, LoadedContract, MonthEndFee, SellerMonth
from settlement.domain.settling.sales import SaleKey


class MemoryMonthEnd(MemoryStore):
    """A mark is a number of settlement rows."""

    def in_use(self) -> bool:
        return any(load.contract.terms.by_the_month for load in self.loads())

    def lock(self) -> None:
        """Transactions run one at a time."""

    def loads(self) -> list[LoadedContract]:
        return list(self.tables["month_end"].get("loads", ()))

    def add_loads(self, loads: Sequence[LoadedContract]) -> None:
        self.tx.put("month_end", "loads", (*self.loads(), *loads))

    def booked_through(self) -> BookedThrough:
        reached: BookedThrough = self.tables["month_end"].get("through", BookedThrough())
        return reached

    def set_booked_through(self, reached: BookedThrough) -> None:
        self.tx.put("month_end", "through", reached)

    def note_row(self, key: SaleKey) -> None:
        """The sale has a new settlement row. No sale is amended in memory, so its month stays."""
        if key not in self.tables["sale_months"]:
            self.tx.put("sale_months", key, SellerMonth.of(self.tables["sales"][key], self.clock.day_of))
        self.tx.put("row_months", self.mark(), self.tables["sale_months"][key])

    def mark(self) -> int:
        return len(self.tables["row_months"])

    def changed_since(self, mark: int | None, before: date) -> set[SellerMonth]:
        months = self.tables["row_months"]
        changed = self.tx.added_to("row_months") if mark is None else islice(months.values(), mark, None)
        return {of for of in changed if of.month < before}

    def first_months(self, sellers: Sellers) -> dict[tuple[str, str], date]:
        latest_first = sorted({of for of, _ in self._earning(sellers)}, reverse=True)
        return {(of.seller_id, of.currency): of.month for of in latest_first}

    def volumes(self, month: date, sellers: Sellers) -> dict[SellerMonth, Volume]:
        volumes: dict[SellerMonth, Volume] = {}
        for of, key in self._earning(sellers):
            for row in self.tables["settlements"][key] if of.month == month else ():
                net_sales, terms = volumes.get(of, Volume())
                known = terms if row.terms in terms else [*terms, row.terms]
                volumes[of] = Volume(net_sales + row.split.goods - row.split.seller_discount, known)
        return volumes

    def sales_of(self, month: date, sellers: Collection[str]) -> Iterator[SaleKey]:
        return (key for of, key in self._earning(sellers) if of.month == month)

    def booked(self, month: date, sellers: Sellers) -> list[MonthEndFee]:
        rows = self.tables["month_end_fees"].get(month, ())
        return [row for row in rows if sellers is None or row.of.seller_id in sellers]

    def first_booked(self) -> date | None:
        return min(self.tables["month_end_fees"], default=None)

    def add(self, rows: Sequence[MonthEndFee]) -> None:
        for row in rows:
            self.tx.append("month_end_fees", row.of.month, row)

    def _earning(self, sellers: Sellers) -> Iterator[tuple[SellerMonth, SaleKey]]:
        sales, void = self.tables["sales"], self.tables["void_sales"]
        for key, of in self.tables["sale_months"].items():
            theirs = sellers is None or key.seller_id in sellers
            if theirs and sales[key].origin in EARNING_ORIGINS and key not in void:
                yield of, key
