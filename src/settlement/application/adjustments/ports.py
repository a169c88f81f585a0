"""What adjustments and opening balances need: their stores and file readers."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Protocol, TypeVar

from settlement.application.adjustments.views import Opened, Proposed
from settlement.application.ports.files import ReadOptions
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.adjustments.opening import OpeningBalance
from settlement.domain.approval import ApprovalStatus, Review
from settlement.domain.settling.sales import SaleKey

Row = TypeVar("Row", covariant=True)


class RowsReader(Protocol[Row]):
    def __call__(self, path: Path, options: ReadOptions) -> Mapping[int, Row]:
        """By line. Raises `BadFile`."""


class AdjustmentStore(Protocol):
    """Whoever adds or decides holds the proposals' lock."""

    def first_open_day(self) -> date:
        """The day after the last closed month. No month is closed until this transaction ends."""

    def next_load(self) -> int: ...

    def add(self, adjustments: Sequence[Adjustment], load: int, review: Review) -> None: ...

    def of(self, ids: Collection[str]) -> dict[str, Proposed]: ...

    def page(
        self,
        after: str,
        limit: int,
        *,
        status: ApprovalStatus | None = None,
        seller_id: str | None = None,
        load: int | None = None,
    ) -> list[Proposed]:
        """In the order of their ids."""

    def decide(self, ids: Collection[str], decision: ApprovalStatus, actor: str) -> None: ...

    def known_sellers(self, seller_ids: Collection[str]) -> set[str]:
        """Those of them that these books have heard of."""


class OpeningStore(Protocol):
    def lock(self) -> None:
        """Keep everyone else from loading or releasing until this transaction ends."""

    def add(self, balances: Sequence[OpeningBalance], as_of: date) -> None: ...

    def of_sellers(self, seller_ids: Collection[str]) -> list[Opened]:
        """`NO_SELLER` stands for the marketplace's own."""

    def page(self, after: str, limit: int) -> list[Opened]:
        """In the order of their source keys."""

    def opened_on(self) -> date | None:
        """The day from which these books count, if balances were brought in."""

    def keep_day(self, as_of: date) -> None:
        """Count this day for `opened_on`, although no balance is booked with it."""

    def refunds_taken_before(self, instant: datetime) -> list[tuple[SaleKey, str]]:
        """The sale and id of each refund that stands booked on a sale that was paid elsewhere, in order."""

    def reserves_due(self, day: date, limit: int) -> list[Opened]:
        """Those that are not released yet."""

    def mark_released(self, source_keys: Collection[str]) -> None: ...


class AdjustmentsUnitOfWork(UnitOfWork, Protocol):
    @property
    def adjustments(self) -> AdjustmentStore: ...
    @property
    def openings(self) -> OpeningStore: ...
