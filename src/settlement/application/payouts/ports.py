"""The stores that payouts write, and what they ask of other contexts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple, Protocol

from settlement.application.ports.rail import BankFile
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.payout_rules import Payee, Portion
from settlement.domain.payouts import LeftOut, Payout, Run
from settlement.domain.sales import SaleKey
from settlement.domain.sellers import Hold, HoldTarget, Seller


class SellerStore(Protocol):
    def get(self, seller_ids: Collection[str]) -> dict[str, Seller]: ...

    def lock(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        """Take these sellers' locks in order, and then read them. Lock sellers before their payouts."""

    def put(self, sellers: Sequence[Seller]) -> None: ...


class HoldStore(Protocol):
    def active(self) -> dict[HoldTarget, Hold]: ...

    def add(self, hold: Hold) -> None: ...

    def release(self, target: HoldTarget) -> None: ...


class ItemStore(Protocol):
    """The postings on sellers' payables, each claimed by at most one payout that stands."""

    def lock(self) -> None:
        """Wait to be the only one who claims, frees or holds items. It comes before any other lock."""

    def due(self, day: date, held_orders: Collection[HoldTarget]) -> dict[Payee, list[Portion]]:
        """Sum up every committed item that is due by `day`, and is not in a payout that was sent."""

    def claim(self, payouts: Mapping[Payee, str], day: date, but: Collection[SaleKey]) -> None:
        """Give each payout the unclaimed items that `due` has just counted, except these sales'."""

    def free(self, payout_ids: Collection[str]) -> None:
        """Let a later payout claim these payouts' items."""


class RunStore(Protocol):
    def next_number(self) -> int: ...

    def put(self, run: Run) -> None: ...

    def get(self, run_id: str) -> Run | None: ...

    def keep_file(self, run_id: str, file: BankFile) -> None: ...

    def file_of(self, run_id: str) -> BankFile | None: ...

    def note_left_out(self, left_out: Sequence[LeftOut]) -> None:
        """Replace what the draft before this one noted."""


class PayoutStore(Protocol):
    def next_numbers(self, count: int) -> Sequence[int]: ...

    def add(self, payouts: Sequence[Payout]) -> None: ...

    def update(self, payouts: Sequence[Payout]) -> None:
        """The caller holds their sellers' locks."""

    def get(self, payout_ids: Collection[str]) -> dict[str, Payout]: ...

    def of_run(self, run_id: str) -> list[Payout]: ...

    def unsent_to(self, seller_ids: Collection[str]) -> list[Payout]: ...


class Pending(NamedTuple):
    payout_id: str
    tried: bool  # it was claimed before, so the rail may have it
    accepted: bool  # the rail has said that it has it


class TransferQueue(Protocol):
    """Payouts on API rails that the rail has not finished."""

    def add(self, rail: str, payout_ids: Sequence[str]) -> None: ...

    def rails(self) -> list[str]: ...

    def claim(self, rail: str, due_by: datetime, until: datetime, limit: int) -> list[Pending]:
        """Take some whose turn has come. Nobody gets them again before `until`."""

    def mark_accepted(self, payout_ids: Collection[str]) -> None: ...

    def remove(self, payout_ids: Collection[str]) -> None: ...


class RecordedSales(Protocol):
    def include(self, target: HoldTarget) -> bool:
        """Whether the seller has a sale in the target's order, and on its line if it names one."""

    def with_unsettled_refunds(self) -> list[SaleKey]:
        """Where a refund is recorded against a settled sale, and is neither settled nor void."""


class PayoutsUnitOfWork(UnitOfWork, Protocol):
    @property
    def sellers(self) -> SellerStore: ...
    @property
    def holds(self) -> HoldStore: ...
    @property
    def payout_items(self) -> ItemStore: ...
    @property
    def payout_runs(self) -> RunStore: ...
    @property
    def payouts(self) -> PayoutStore: ...
    @property
    def pending_transfers(self) -> TransferQueue: ...
    @property
    def recorded_sales(self) -> RecordedSales: ...


BeginPayouts = Callable[[], PayoutsUnitOfWork]


@dataclass(frozen=True)
class Neighbours:
    """Other contexts' work and answers. Each runs in the unit of work that it is given."""

    # Each releases a batch of the reserves due by a day, as an actor, and says whether more are left.
    release_reserves: Sequence[Callable[[Any, date, str], bool]]
    settle: Callable[[Any, Collection[SaleKey], str], object]
    open_discrepancies: Callable[[Any], Mapping[tuple[str, str], int]]  # sums by seller and currency
    failed_invariants: Callable[[Any], Sequence[str]]  # of the latest `verify`
