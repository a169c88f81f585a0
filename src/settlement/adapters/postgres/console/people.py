from typing import Any

from settlement.adapters.postgres.store import Store
from settlement.application.console.ports import Person
from settlement.domain.access import Role

_COLUMNS = ", ".join(Person._fields)


class PostgresPeople(Store):
    def add(self, person: Person, password_hash: str) -> Person | None:
        row = self.tx.row(
            f"""
            insert into people (folded, name, role, password_hash, created_at)
            values (%(folded)s, %(name)s, %(role)s, %(hash)s, %(created_at)s)
            on conflict (folded) do update set role = %(role)s, password_hash = %(hash)s, disabled_at = null
                where people.disabled_at is not null
            returning {_COLUMNS}
            """,
            **person._asdict(),
            folded=person.name.casefold(),
            hash=password_hash,
        )
        return _person(row) if row else None

    def lock(self, name: str) -> Person | None:
        sql = f"select {_COLUMNS} from people where folded = %(folded)s for update"
        row = self.tx.row(sql, folded=name.casefold())
        return _person(row) if row else None

    def update(self, person: Person, password_hash: str | None = None) -> None:
        self.tx.execute(
            """
            update people set role = %(role)s, disabled_at = %(disabled_at)s,
                password_hash = coalesce(%(hash)s, password_hash)
            where folded = %(folded)s
            """,
            **person._asdict(),
            folded=person.name.casefold(),
            hash=password_hash,
        )

    def password_hash(self, name: str) -> str | None:
        sql = "select password_hash from people where folded = %(folded)s and disabled_at is null"
        hash: str | None = self.tx.value(sql, folded=name.casefold())
        return hash

    def all(self) -> list[Person]:
        return [_person(row) for row in self.tx.rows(f"select {_COLUMNS} from people order by folded")]


def _person(row: Any) -> Person:
    return Person(row.name, Role(row.role), row.created_at, row.disabled_at)
