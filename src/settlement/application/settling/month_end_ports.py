"""What rebates and monthly fees are worked out from, and where they are kept."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import NamedTuple, Protocol

from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.month_end import LoadedContract, MonthEndFee, SellerMonth
from settlement.domain.settling.sales import SaleKey

Sellers = Collection[str] | None  # None stands for all


class Volume(NamedTuple):
    net_sales: int = 0
    terms: Sequence[Terms] = ()  # all that its sales have stood on


class BookedThrough(NamedTuple):
    month: date | None = None
    mark: int = 0  # of the last change to sales that is taken in


class MonthEndStore(Protocol):
    """Only settled sales count here, and none that is void, the sandbox's or paid elsewhere."""

    def in_use(self) -> bool:
        """Whether any contract has ever had tiers or monthly fees."""

    def lock(self) -> None:
        """Become the only one who books these, until the transaction ends."""

    def loads(self) -> list[LoadedContract]:
        """Every contract as it was loaded or corrected, replaced ones too, in that order."""

    def add_loads(self, loads: Sequence[LoadedContract]) -> None: ...

    def booked_through(self) -> BookedThrough: ...

    def set_booked_through(self, reached: BookedThrough) -> None: ...

    def mark(self) -> int:
        """Any change to sales that is not committed yet will come after this."""

    def changed_since(self, mark: int | None, before: date) -> set[SellerMonth]:
        """Those before that day whose sales have new rows, or more. With no mark, by this transaction alone."""

    def first_months(self, sellers: Sellers) -> dict[tuple[str, str], date]:
        """Of each seller's sales, in each currency."""

    def volumes(self, month: date, sellers: Sellers) -> dict[SellerMonth, Volume]: ...

    def sales_of(self, month: date, sellers: Collection[str]) -> Iterator[SaleKey]:
        """Streamed."""

    def booked(self, month: date, sellers: Sellers) -> list[MonthEndFee]: ...

    def first_booked(self) -> date | None: ...

    def add(self, rows: Sequence[MonthEndFee]) -> None: ...
