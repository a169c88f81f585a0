from collections.abc import Collection, Mapping, Sequence

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.store import PostgresStore

# A subquery for each row of `wanted`, so that no plan scans the table instead.
_STORED = "array(select spelling from known_ids where likeness = wanted.likeness order by turn)"
# Nearly every order is new, so it is stored without a look. Nearly every seller is known, so it is looked up first.
_CLAIM = f"""
    with exclusive as (
        select key collate "C" as likeness, value as spelling from json_each_text(%(exclusive)s)
    ), added as (
        insert into known_ids (likeness, spelling, turn)
        select likeness, spelling, 0 from exclusive order by likeness on conflict do nothing returning likeness
    ), shared as (
        select *, {_STORED} as stored from json_each_text(%(shared)s) wanted (likeness, spelling)
    ), added_shared as (
        insert into known_ids (likeness, spelling, turn)
        select likeness, spelling, nextval('known_id_turns') from shared where stored = '{{}}'
    )
    select json_object_agg(likeness, stored) from (
        select likeness, stored from shared where stored <> '{{}}'
        union all
        select likeness, {_STORED} from (select likeness from exclusive except select likeness from added) wanted
        where (select count(*) from added) < %(count)s::int
    ) taken
"""


class PostgresKnownIds(PostgresStore):
    def spellings(self, likenesses: Collection[str]) -> dict[str, list[str]]:
        sql = f"""
            select json_object_agg(likeness, {_STORED}) from json_array_elements_text(%(likenesses)s) wanted (likeness)
        """
        return _each_once(self.tx.value(sql, likenesses=as_json(list(likenesses))))

    def claim(self, exclusive: Mapping[str, str], shared: Mapping[str, str]) -> dict[str, list[str]]:
        found = self.tx.value(
            _CLAIM, exclusive=as_json(exclusive), shared=as_json(shared), count=len(exclusive)
        )
        taken = _each_once(found)
        # What a rival committed while that statement waited shows only in the next one.
        if found and len(taken) < len(found):
            taken |= self.spellings(found.keys() - taken.keys())
        return taken

    def add_look_alikes(self, spellings: Mapping[str, Sequence[str]]) -> None:
        self.tx.execute(
            """
            insert into known_ids (likeness, spelling, turn)
            select key, spelling, nextval('known_id_turns')
            from json_each(%(spellings)s), json_array_elements_text(value) spelling
            """,
            spellings=as_json(spellings),
        )

    def look_alikes(self, after: str, limit: int) -> dict[str, list[str]]:
        found = self.tx.value(
            f"""
            select json_object_agg(likeness, {_STORED} order by likeness) from (
                select distinct likeness from known_ids later where turn > 0 and likeness > %(after)s and exists (
                    select from known_ids where likeness = later.likeness and spelling <> later.spelling offset 0
                )
                order by likeness limit %(limit)s
            ) wanted
            """,
            after=after,
            limit=limit,
        )
        return _each_once(found)


def _each_once(found: dict[str, list[str]] | None) -> dict[str, list[str]]:
    """Two who bring a seller at the same moment both store it."""
    return {
        likeness: ids if len(ids) == 1 else list(dict.fromkeys(ids))
        for likeness, ids in (found or {}).items()
        if ids
    }
