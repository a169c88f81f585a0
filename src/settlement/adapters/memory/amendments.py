"""Only what recording asks of these stores. Amending and withdrawing need Postgres, so it finds no trace of either."""

from collections.abc import Collection, Mapping, Sequence

from settlement.adapters.memory.database import MemoryStore
from settlement.domain.settling.revisions import ItemKey, Recorded, Revision
from settlement.domain.settling.sales import SaleKey, SaleOrRefund


class NoAmendments(MemoryStore):
    def records_of(self, order_ids: Collection[str]) -> dict[ItemKey, Recorded]:
        """Empty, whatever is recorded: recording looks here only for what was withdrawn."""
        return {}

    def revise(self, revisions: Sequence[Revision], actor: str, reason: str) -> None:
        raise NotImplementedError("sales and refunds are amended on Postgres only")

    def earlier_versions(self, order_ids: Collection[str]) -> set[SaleOrRefund]:
        return set()

    def moves(self, order_ids: Collection[str]) -> dict[SaleKey, str]:
        return {}


class MemoryOrdersFiles(MemoryStore):
    def import_of(self, digest: str) -> int | None:
        return self.tables["orders_files"].get(digest)

    def add(self, import_id: int, digest: str) -> None:
        self.tx.put("orders_files", digest, import_id)

    def note_repeats(self, keys: Collection[ItemKey], import_id: int | None) -> None:
        """Only a withdrawal would ask."""

    def carry(self, moves: Mapping[ItemKey, ItemKey]) -> None:
        """Only a withdrawal would ask."""
