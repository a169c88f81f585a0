from dataclasses import replace

from settlement.adapters.memory.database import MemoryStore
from settlement.domain.imports import Import, ImportKind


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
