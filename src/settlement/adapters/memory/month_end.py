from collections.abc import Collection, Iterator, Sequence
from datetime import date

from settlement.adapters.memory.database import MemoryStore
from settlement.application.settling.month_end_ports import BookedThrough, Sellers, Volume
from settlement.domain.settling.month_end import EARNING_ORIGINS, LoadedContract, MonthEndFee, SellerMonth
from settlement.domain.settling.sales import Sale, SaleKey


class MemoryMonthEnd(MemoryStore):
    """A mark is a number of settlement rows, so any new row counts as a change to every month."""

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

    def mark(self) -> int:
        return sum(map(len, self.tables["settlements"].values()))

    def changed_since(self, mark: int | None, before: date) -> set[SellerMonth]:
        keys = self.tables["settlements"] if mark != self.mark() else ()
        return {of for key in keys if (of := self._month_of(self.tables["sales"][key])).month < before}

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

    def _month_of(self, sale: Sale) -> SellerMonth:
        return SellerMonth.of(sale, self.clock.day_of)

    def _earning(self, sellers: Sellers) -> Iterator[tuple[SellerMonth, SaleKey]]:
        for key in self.tables["settlements"]:
            sale = self.tables["sales"][key]
            theirs = sellers is None or key.seller_id in sellers
            if theirs and sale.origin in EARNING_ORIGINS and key not in self.tables["void_sales"]:
                yield self._month_of(sale), key
