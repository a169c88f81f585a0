"""What amending and withdrawing need: their stores, and payouts that may hold an old figure."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Protocol

from settlement.domain.settling.revisions import ItemKey, Recorded, Revision
from settlement.domain.settling.sales import SaleKey, SaleOrRefund


class AmendmentStore(Protocol):
    def records_of(self, order_ids: Collection[str]) -> dict[ItemKey, Recorded]:
        """Every sale and refund of these orders, void ones too."""

    def revise(self, revisions: Sequence[Revision], actor: str, reason: str) -> None:
        """Keep what each said, and store what it says now. A sale that has `steps` loses its reserve's date.

        Raises `Unavailable` if another transaction has just recorded one that was not there.
        """

    def earlier_versions(self, order_ids: Collection[str]) -> set[SaleOrRefund]:
        """All that these orders' sales and refunds said before they were revised."""

    def moves(self, order_ids: Collection[str]) -> dict[SaleKey, str]:
        """The sales of these orders that have left a seller, and the seller who has each now."""


class OrdersFileStore(Protocol):
    def import_of(self, digest: str) -> int | None:
        """The answer holds until this transaction ends."""

    def add(self, import_id: int, digest: str) -> None: ...

    def knows(self, import_id: int) -> bool: ...

    def note_repeats(self, keys: Collection[ItemKey], import_id: int | None) -> None:
        """That this import, or with None the API or the bus, has brought these recorded rows too."""

    def lock_repeats(self) -> None:
        """Wait for whoever is noting repeats, and keep them out until this transaction ends."""

    def carry(self, moves: Mapping[ItemKey, ItemKey]) -> None:
        """Whoever brought the first of each pair counts as having brought the second."""

    def rows_of(self, import_id: int) -> Iterator[tuple[ItemKey, bool]]:
        """Stream those that are not void, by order, and whether each also rests on a source that stands."""


class UnsentPayouts(Protocol):
    """Each works in the caller's unit of work."""

    def lock(self, uow: Any) -> None:
        """Keep runs from being drafted or sent. Take it before any sale's lock, as a draft does."""

    def holding(self, uow: Any, keys: Collection[SaleKey]) -> list[str]:
        """The ids of the drafted and approved payouts that hold anything of these sales."""

    def void(self, uow: Any, payout_ids: Collection[str], actor: str, reason: str) -> None: ...

    def move_holds(
        self, uow: Any, moves: Mapping[SaleKey, SaleKey], standing: Collection[SaleKey], actor: str, /
    ) -> None:
        """Keep held sales held at their new sellers. `standing` are all that their orders have now."""
