from sqlalchemy import select

from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import imports
from settlement.domain.imports import Import, ImportKind


class PostgresImports(PostgresStore):
    def add(self, kind: ImportKind, file: str, actor: str) -> int:
        row = imports.insert().values(kind=kind, file=file, imported_by=actor, imported_at=self.clock.now())
        return int(self.tx.value(row.returning(imports.c.id)))

    def count(self, id: int, rows: int, added: int) -> None:
        self.tx.execute(imports.update().filter_by(id=id).values(rows=rows, added=added))

    def mark_withdrawn(self, id: int, actor: str) -> None:
        withdrawn = {"withdrawn_by": actor, "withdrawn_at": self.clock.now()}
        self.tx.execute(imports.update().filter_by(id=id).values(withdrawn))

    def get(self, id: int) -> Import | None:
        return self.tx.record(Import, select(imports).filter_by(id=id))

    def page(self, after: int, limit: int, newest_first: bool = False) -> list[Import]:
        id = imports.c.id
        query = select(imports).order_by(id.desc() if newest_first else id).limit(limit)
        if after:
            query = query.where(id < after if newest_first else id > after)
        return self.tx.records(Import, query)
