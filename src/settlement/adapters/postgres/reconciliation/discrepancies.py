from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, islice
from typing import Any

from sqlalchemy import Select, func, make_url, select

from settlement.adapters.postgres.database import Lock, array_of, as_json
from settlement.adapters.postgres.reconciliation.shared_sql import ReconcilingStore
from settlement.adapters.postgres.records import fields_of, record_of, values_of
from settlement.adapters.postgres.tables import discrepancies, disowned_debits
from settlement.application.reconciliation.ports import ReconciliationCheck
from settlement.application.transactions import batches
from settlement.domain.errors import Phrase
from settlement.domain.reconciliation.bank_text import without_account_numbers
from settlement.domain.reconciliation.discrepancies import (
    MAX_EVIDENCE,
    Discrepancy,
    DiscrepancyChanges,
    DiscrepancySource,
    DiscrepancyStatus,
    Disowned,
    Evidence,
    Mismatch,
    Selection,
    Undoing,
)

_DIALECT = make_url("postgresql+psycopg://").get_dialect()()
_SEEN = fields_of(Mismatch)
_COLUMNS = ", ".join(_SEEN)
_LEFT_OVER = Phrase(
    "Both sides agree now, so the correcting entry of discrepancy {id} is left over.", id="{id}"
)

# What a person has said of each key: the mismatch last resolved, and what entries have taken up.
_RESOLVED = """
    select distinct on (key) *, coalesce(sum(difference) filter (where corrected) over (partition by key), 0) as booked
    from discrepancies where raised_by = %(check)s and status = 'resolved' order by key, id desc
"""
_ADD_LAPSED_CORRECTIONS = f"""
    insert into seen (key, kind, subject, currency, ours, theirs, occurred_on, detail, order_id, seller_ids, our_evidence, their_evidence)
    select key, 'amount_differs', subject, currency, 0, 0, occurred_on,
        replace(%(left_over)s, '{{id}}', id::text), order_id, seller_ids, our_evidence, their_evidence
    from ({_RESOLVED}) r where booked <> 0 and not exists (select from seen where key = r.key)
"""
_KEEP_STANDING = f"""
    create temp table standing on commit drop as
    select distinct on (key) s.*, s.theirs - s.ours - coalesce(booked, 0) as difference
    from seen s left join ({_RESOLVED}) r using (key)
    where s.theirs - s.ours <> coalesce(booked, 0) and s.theirs - s.ours is distinct from r.theirs - r.ours
"""
_NOTE_FINDINGS = """
    insert into import_findings (import_id, raised_by, key, agreed)
    select distinct %(import_id)s, %(check)s, key, ours = theirs from seen s
    where ours <> theirs or exists (select from discrepancies where raised_by = %(check)s and status = 'open' and key = s.key)
"""
# Those of a key that come after the last resolution which is still about what is seen.
_LAPSED = """
    with decided as (
        select d.id, key, d.theirs - d.ours = coalesce(s.theirs - s.ours, 0) as stands
        from discrepancies d left join seen s using (key) where raised_by = %(check)s and status = 'resolved'
    )
    select id from (select id, bool_or(stands) over (partition by key order by id desc) as covered from decided) d
    where not covered and id = any(%(doubted)s::bigint[])
"""
_CLEAR = """
    update discrepancies d set status = %(closes_as)s, closed_at = %(now)s
    where raised_by = %(check)s and status = 'open' and not exists (select from standing where key = d.key)
        and (%(complete)s or key in (select key from seen))
"""
_REFRESH = f"""
    update discrepancies d set ({_COLUMNS}, difference) = ({", ".join(f"s.{c}" for c in _SEEN)}, s.difference)
    from standing s where raised_by = %(check)s and status = 'open' and d.key = s.key
        and (d.kind, d.ours, d.theirs, d.difference, d.detail, d.our_evidence::text, d.their_evidence::text)
            <> (s.kind, s.ours, s.theirs, s.difference, s.detail, s.our_evidence::text, s.their_evidence::text)
"""
_OPEN = f"""
    insert into discrepancies ({_COLUMNS}, difference, source, raised_by, opened_at)
    select {_COLUMNS}, difference, %(source)s, %(check)s, %(now)s from standing s
    where not exists (select from discrepancies where raised_by = %(check)s and status = 'open' and key = s.key)
    order by occurred_on, key
"""
# Most checks see nothing and have nothing to clear, and can then do without the temporary tables.
_ANY_TO_REVISE = """
    select exists (select from discrepancies where raised_by = %(check)s and status = 'open') or exists (
        select from discrepancies
        where raised_by = %(check)s and status = 'resolved' and (corrected or id = any(%(doubted)s::bigint[]))
    )
"""
_OF_ITS_KEY = "(raised_by, key) = (select raised_by, key from discrepancies where id = %(id)s)"


class PostgresDiscrepancies(ReconcilingStore):
    def lock(self) -> None:
        self.wait_for_turn("discrepancies")

    def try_lock(self) -> bool:
        return self.tx.try_lock(Lock.JOB, "discrepancies")

    def update(
        self,
        check: ReconciliationCheck,
        seen: Iterable[Mismatch],
        *,
        complete: bool,
        import_id: int | None = None,
        undoing: Undoing | None = None,
    ) -> DiscrepancyChanges:
        run, rest = self.tx.execute, batches(seen)
        first = list(islice(rest, 1))
        doubted = array_of(undoing.doubted if undoing else ())
        if not first and not self.tx.value(_ANY_TO_REVISE, check=check, doubted=doubted):
            return DiscrepancyChanges()
        run(f"create temp table seen on commit drop as select {_COLUMNS} from discrepancies limit 0")
        for batch in chain(first, rest):
            rows = as_json([_stored(mismatch) for mismatch in batch])
            run("insert into seen select * from json_populate_recordset(null::seen, %(rows)s)", rows=rows)
        run("analyze seen (key)")
        given = {"check": check, "source": check.source, "now": self.clock.now(), "complete": complete}
        given["closes_as"] = undoing.closes_as if undoing else DiscrepancyStatus.CLEARED
        if import_id:
            run(_NOTE_FINDINGS, import_id=import_id, **given)
        if undoing and undoing.doubted:
            self.withdraw(self.tx.column(_LAPSED, doubted=doubted, **given), undoing)
        if complete:
            run(_ADD_LAPSED_CORRECTIONS, left_over=_LEFT_OVER, **given)
        run(_KEEP_STANDING, **given)
        run("analyze standing (key)")
        cleared = run(_CLEAR, **given)
        run(_REFRESH, **given)
        opened = run(_OPEN, **given)
        run("drop table seen, standing")
        return DiscrepancyChanges(opened, cleared)

    def get(self, id: int) -> Discrepancy | None:
        row = self.tx.row(select(discrepancies).filter_by(id=id))
        return _loaded(row._mapping) if row else None

    def page(self, selection: Selection, after: int, limit: int) -> list[Discrepancy]:
        query = _selected(selection).where(discrepancies.c.id > after).limit(limit)
        return [_loaded(row._mapping) for row in self.tx.rows(query)]

    def each(self, selection: Selection) -> Iterator[Discrepancy]:
        query = _selected(selection).compile(dialect=_DIALECT)
        return map(_loaded, self.stream(fields_of(Discrepancy), str(query), **query.params))

    def count(self, selection: Selection) -> int:
        query = _selected(selection).with_only_columns(func.count(discrepancies.c.id))
        return int(self.tx.value(query.order_by(None)))

    def close(
        self, id: int, status: DiscrepancyStatus, actor: str, reason: str, corrected: bool = False
    ) -> None:
        closed = {"status": status, "closed_at": self.clock.now(), "closed_by": actor, "reason": reason}
        self.tx.execute(discrepancies.update().filter_by(id=id).values(**closed, corrected=corrected))

    def allow_undoing(self) -> None:
        self.lock()
        self.allow_changing_evidence()

    def withdraw(self, ids: Collection[int], undoing: Undoing) -> None:
        sql = """
            update discrepancies set status = 'withdrawn', closed_at = %(now)s, closed_by = %(actor)s, reason = %(reason)s
            where id = any(%(ids)s::bigint[])
        """
        self.tx.execute(
            sql, ids=array_of(ids), now=self.clock.now(), actor=undoing.actor, reason=undoing.reason
        )

    def drop_corrections(self) -> Sequence[int]:
        dropped = discrepancies.update().filter_by(status=DiscrepancyStatus.WITHDRAWN, corrected=True)
        return self.tx.column(dropped.values(corrected=False).returning(discrepancies.c.id))

    def resolved_about(
        self, line_ids: Collection[int] = (), order_ids: Collection[str] = ()
    ) -> Sequence[int]:
        sql = """
            select id from discrepancies where status = 'resolved' and (
                order_id = any(%(orders)s::text[])
                or starts_with(key, 'bank_line/') and split_part(key, '/', 2) = any(%(lines)s::text[])
            )
        """
        return self.tx.column(sql, lines=array_of(line_ids), orders=list(order_ids))

    def decided_after(self, id: int) -> int | None:
        sql = f"select max(id) from discrepancies where {_OF_ITS_KEY} and id > %(id)s and status in ('resolved', 'matched')"
        later: int | None = self.tx.value(sql, id=id)
        return later

    def reopen(self, id: int) -> None:
        sql = f"update discrepancies set status = 'cleared', closed_at = %(now)s where {_OF_ITS_KEY} and status = 'open'"
        self.tx.execute(sql, id=id, now=self.clock.now())
        undecided = {"closed_at": None, "closed_by": None, "reason": None, "corrected": False}
        self.tx.execute(
            discrepancies.update().filter_by(id=id).values(status=DiscrepancyStatus.OPEN, **undecided)
        )
        self.tx.execute(disowned_debits.delete().filter_by(discrepancy_id=id))

    def suggestions(self) -> list[Discrepancy]:
        return [found for found in self.each(Selection(source=DiscrepancySource.BANK)) if found.suggested]

    def disown(self, id: int, actor: str, reason: str) -> None:
        said = values_of(Disowned(actor, self.clock.now()))
        self.tx.execute(disowned_debits.insert().values(discrepancy_id=id, reason=reason, **said))

    def disowned(self, id: int) -> Disowned | None:
        return self.tx.record(Disowned, select(disowned_debits).filter_by(discrepancy_id=id))

    def open_by_seller(self, seller_ids: Collection[str] | None = None) -> dict[tuple[str, str], int]:
        sql = """
            select seller_id, currency, sum(abs(difference)) as amount
            from discrepancies, jsonb_array_elements_text(seller_ids) seller_id where status = 'open' group by 1, 2
        """
        wanted = None if seller_ids is None else set(seller_ids)
        rows = (row for row in self.tx.rows(sql) if wanted is None or row.seller_id in wanted)
        return {(row.seller_id, row.currency): int(row.amount) for row in rows}

    def open_through(self, day: date) -> int:
        through = select(func.count()).where(discrepancies.c.occurred_on <= day)
        return int(self.tx.value(through.where(discrepancies.c.status == DiscrepancyStatus.OPEN)))


def _selected(selection: Selection) -> Select[Any]:
    wanted = {name: value for name, value in values_of(selection).items() if value is not None}
    query = select(discrepancies).order_by(discrepancies.c.id)
    if "seller_id" in wanted:
        query = query.where(discrepancies.c.seller_ids.has_key(wanted.pop("seller_id")))
    return query.filter_by(**wanted)


def evidence_from(rows: Iterable[Sequence[Any]]) -> list[Evidence]:
    return [Evidence(what, amount, date.fromisoformat(day), place) for what, amount, day, place in rows]


def _stored(mismatch: Mismatch) -> dict[str, Any]:
    row = {name: getattr(mismatch, name) for name in _SEEN}
    for side in ("our_evidence", "their_evidence"):
        row[side] = [tuple(record) for record in row[side][:MAX_EVIDENCE]]
    return row | {"ours": str(mismatch.ours), "theirs": str(mismatch.theirs)}  # a sum may pass 64 bits


def _loaded(row: Mapping[str, Any]) -> Discrepancy:
    ours, theirs = evidence_from(row["our_evidence"]), evidence_from(row["their_evidence"])
    # A closed row never changes, and may hold a line's whole text.
    if row["source"] == DiscrepancySource.BANK:
        theirs = [record._replace(what=without_account_numbers(record.what)) for record in theirs]
    return record_of(Discrepancy, row, our_evidence=ours, their_evidence=theirs)
