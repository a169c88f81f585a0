"""Imported files. Amending and withdrawing need Postgres, so recording finds no trace of either here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from settlement.adapters.memory.database import MemoryStore
from settlement.domain.imports import Import, ImportKind
from settlement.domain.settling.revisions import ItemKey, Recorded, Revision
from settlement.domain.settling.sales import SaleKey, SaleOrRefund


class MemoryImports(MemoryStore):
    def add(self, kind: ImportKind, file: str, actor: str) -> int:
        id = self.tx.database.next_id("imports")
        self.tx.put("imports", id, Import(id, kind, file, actor, self.clock.now()))
        return id

    def count(self, id: int, rows: int, added: int) -> None:
        self.tx.put("imports", id, replace(self.tables["imports"][id], rows=rows, added=added))

    def mark_withdrawn(self, id: int, actor: str) -> None:
        withdrawn = replace(self.tables["imports"][id], withdrawn_by=actor, withdrawn_at=self.clock.now())
        self.tx.put("imports", id, withdrawn)

    def get(self, id: int) -> Import | None:
        return self.tables["imports"].get(id)

    def page(self, after: int, limit: int, newest_first: bool = False) -> list[Import]:
        ids = sorted(self.tables["imports"], reverse=newest_first)
        wanted = [id for id in ids if not after or (id < after if newest_first else id > after)]
        return [self.tables["imports"][id] for id in wanted[:limit]]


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
