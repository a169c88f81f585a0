"""What settling needs: its stores, file readers, and workers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date, datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, TypeVar

from settlement.application.ports.files import OrderRow, ReadOptions
from settlement.application.ports.operations import Days
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.settling.month_end_ports import MonthEndStore
from settlement.application.settling.revision_ports import AmendmentStore, OrdersFileStore
from settlement.application.settling.views import Advance, RowFilter, SellerTotals, Wait
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.settling.amendments import AmendmentRow
from settlement.domain.settling.contracts import Contract, Terms
from settlement.domain.settling.corrections import ContractCorrection, CorrectionDifference
from settlement.domain.settling.history import RecordedRefund, SaleHistory
from settlement.domain.settling.promotions import Agreement, Occasion, TermsBook
from settlement.domain.settling.sales import Refund, RefundRule, Sale, SaleKey
from settlement.domain.settling.settlements import Settlement
from settlement.domain.settling.split import Split
from settlement.domain.settling.tenders import AnyRefund


class SaleFigures(NamedTuple):
    """Just enough of a sale to recompute it and compare."""

    key: SaleKey
    amount: int
    seller_discount: int
    platform_discount: int
    prepaid: int
    refund_rule: RefundRule | None
    category: str | None
    payment_method: str | None
    refunded: int  # by the recorded refunds that are not void
    # Those, in turn. A store may leave out any that `standing_after` does not need.
    refunds: Sequence[AnyRefund]
    terms: Terms | None  # None if it has no rows
    booked: Split
    # True only if the sale is not void, and its ledger entries add up to its rows.
    ledger_agrees: bool


class SaleStore(Protocol):
    def add_new(self, sales: Sequence[Sale], actor: str, import_id: int | None = None) -> set[SaleKey]:
        """Store those whose keys are new, and return their keys. No key may come twice."""

    def lock(self, keys: Collection[SaleKey]) -> dict[SaleKey, SaleHistory]:
        """Lock the sales that exist, in key order, and then load all about them."""

    def read(self, keys: Collection[SaleKey]) -> dict[SaleKey, SaleHistory]:
        """The same, with no lock."""

    def lines_beside(self, keys: Collection[SaleKey]) -> dict[SaleKey, list[str]]:
        """For each key, up to two line ids that its seller has in its order."""

    def lock_order_ids(self, order_ids: Collection[str]) -> None:
        """Wait for any other transaction that has locked one, and keep them until this one ends.

        The checkout and outside reports both do so before they look for each other's rows.
        """

    def checkout_orders(self, order_ids: Collection[str]) -> set[str]:
        """Those that were placed through our own checkout."""

    def known_orders(self, order_ids: Collection[str]) -> set[str]:
        """Those that have a sale, or a refund that is not void."""

    def void(self, key: SaleKey) -> None: ...

    def figures(self, days: Days | None) -> Iterator[SaleFigures]:
        """Stream each sale that was completed, recorded, refunded or settled on those days, or ever."""


class RefundStore(Protocol):
    def add(self, refunds: Sequence[Refund], actor: str, import_id: int | None = None) -> None:
        """Raises `Unavailable` if another transaction has just stored one of them."""

    def with_ids_of(self, refunds: Collection[Refund]) -> list[RecordedRefund]:
        """The recorded refunds with the same order, seller and refund id, on any line."""

    def without_line(self, keys: Collection[SaleKey]) -> list[Refund]:
        """The refunds of these orders and sellers that name no line and are not void."""

    def on_lines(self, keys: Collection[SaleKey]) -> list[Refund]:
        """The refunds of these lines that are not void, whether or not the sales exist."""

    def put_on_line(self, placed: Sequence[Refund]) -> None:
        """Replace refunds that named no line with these, unless the line has that refund already."""

    def void(self, refunds: Sequence[Refund]) -> None: ...


class SettledGroup(NamedTuple):
    occasion: Occasion
    terms: Terms  # as last corrected
    sales: int


class SettlementStore(Protocol):
    def add(self, rows: Sequence[Settlement]) -> None:
        """The third layer of idempotency: raises if a natural key is taken."""

    def of(self, keys: Collection[SaleKey]) -> list[Settlement]:
        """These sales' rows, each sale's in the order applied."""

    def settled_since(self, agreements: Collection[Agreement]) -> Iterator[SettledGroup]:
        """Settled sales that the contracts' sellers, currencies and dates could reach, or more."""


class ReserveStore(Protocol):
    def hold(self, release_dates: dict[SaleKey, date]) -> None:
        """Note when each reserve is released. One that is noted already keeps its date."""

    def due(self, day: date, limit: int) -> list[SaleKey]: ...

    def mark_released(self, keys: Collection[SaleKey]) -> None: ...


class SuspenseStore(Protocol):
    def replace(self, keys: Collection[SaleKey], waits: Sequence[Wait]) -> None:
        """Make `waits` all that waits under these keys. One that waited before keeps its age."""

    def after(self, key: SaleKey | None, limit: int) -> list[tuple[Wait, datetime]]:
        """A page of what waits, and since when, in key order. It holds `limit` whole keys."""

    def under(self, keys: Collection[SaleKey]) -> list[Wait]: ...


class ContractStore(Protocol):
    def for_sellers(self, seller_ids: Collection[str]) -> list[Contract]:
        """Their own and the default ones, which then stay as they are until this transaction ends."""

    def book_for(self, seller_ids: Collection[str], *, hold: bool = True) -> TermsBook:
        """The same with their promotions. Without `hold` it waits for nobody, and they may change."""

    def all(self) -> list[Agreement]: ...

    def lock(self) -> None:
        """Wait for everyone who is settling, and keep them out until this transaction ends."""

    def put(self, agreements: Sequence[Agreement]) -> None: ...


class CalendarStore(Protocol):
    def of(self, country: str) -> BusinessCalendar:
        """Raises `Invalid` for a country that has no calendar."""

    def override(self, country: str, day: date, is_open: bool) -> None: ...


class CorrectionStore(Protocol):
    def next_id(self) -> int: ...

    def put(self, correction: ContractCorrection) -> None:
        """Add it, or store its review and its progress."""

    def read(self, id: int) -> ContractCorrection | None: ...

    def lock(self, id: int) -> ContractCorrection | None: ...

    def page(self, after: int, limit: int | None) -> list[ContractCorrection]: ...

    def unfinished(self) -> list[ContractCorrection]:
        """Those that are proposed or under way."""

    def reach(self, contracts: Sequence[Agreement]) -> Iterator[SaleKey]:
        """Stream the settled sales that the contracts' sellers, currencies and dates could reach, or more."""

    def enqueue(self, correction: ContractCorrection) -> int:
        """List the sales in its reach, and count them."""

    def queued(self, id: int, start: int, limit: int) -> list[SaleKey]: ...

    def drop_queue(self, id: int) -> None: ...

    def add_differences(self, id: int, differences: Iterable[CorrectionDifference], *, booked: bool) -> None:
        """Add to each seller's totals: those that were previewed, or those that are booked."""

    def differences(self, id: int, *, booked: bool) -> list[CorrectionDifference]: ...


class SettlementReports(Protocol):
    def page(self, only: RowFilter, after: tuple[SaleKey, int] | None, limit: int) -> list[Settlement]:
        """Rows by sale and step, after the given ones. The days are settlement dates."""

    def totals(
        self, by: Literal["day", "month"], only: RowFilter, after: tuple[str, str, str] | None
    ) -> Iterator[SellerTotals]:
        """By the business day on which each sale or refund happened."""


class BooksOpening(Protocol):
    def lock(self) -> None: ...

    def opened_on(self) -> date | None:
        """The day from which these books count, if balances were brought in."""


class SettlingUnitOfWork(UnitOfWork, Protocol):
    @property
    def refund_rule(self) -> RefundRule: ...
    @property
    def openings(self) -> BooksOpening: ...
    @property
    def sales(self) -> SaleStore: ...
    @property
    def refunds(self) -> RefundStore: ...
    @property
    def settlements(self) -> SettlementStore: ...
    @property
    def reserves(self) -> ReserveStore: ...
    @property
    def waiting(self) -> SuspenseStore: ...
    @property
    def amendments(self) -> AmendmentStore: ...
    @property
    def orders_files(self) -> OrdersFileStore: ...
    @property
    def contracts(self) -> ContractStore: ...
    @property
    def month_end(self) -> MonthEndStore: ...
    @property
    def calendars(self) -> CalendarStore: ...
    @property
    def corrections(self) -> CorrectionStore: ...
    @property
    def settlement_reports(self) -> SettlementReports: ...


OrdersReader = Callable[[Path, ReadOptions], Iterator[OrderRow]]
AmendmentsReader = Callable[[Path, ReadOptions], Iterator[AmendmentRow]]
# Equal for the same bytes, read with the same options and as paid elsewhere or not.
FileDigest = Callable[[Path, ReadOptions, bool], str]
ContractsReader = Callable[[Path], list[Agreement]]
# One contract or promotion, by its kind, with the keys of a contracts file and by its rules.
TermsReader = Callable[[str, Mapping[str, object]], list[Agreement]]

T = TypeVar("T")
R = TypeVar("R")


class Spool(Protocol):
    """An orders file's rows, checked whole and kept out of memory, to be read any number of times in turn."""

    count: int

    def __iter__(self) -> Iterator[OrderRow]: ...

    def of_kind(self, kind: str) -> Iterator[OrderRow]: ...


Spooler = Callable[[Iterable[OrderRow], Advance], AbstractContextManager[Spool]]


class Workers(Protocol):
    """Threads, a relay and a consumer, which work only while they are called."""

    def map(self, work: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
        """The results in order. A few batches are worked on at once, ahead of the caller."""

    def until(self, done: Callable[[], bool]) -> None: ...

    def drain(self, seconds: float) -> None: ...


BeginSettling = Callable[[], SettlingUnitOfWork]
