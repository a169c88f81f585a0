"""Makes one of two lines that only a withdrawn report had kept apart.

Say that it gave a line its own key or time. Another report's line then stood beside that one, where it
would have repeated it. The withdrawal's temporary table `shared` has the lines that the report showed.
"""

from collections.abc import Collection, Iterator
from itertools import groupby

from settlement.adapters.postgres.database import array_of, as_json
from settlement.adapters.postgres.reconciliation.report_twins import (
    COMPLETED,
    GROUP,
    SIGHTING,
    TRAITS,
    PostgresReportTwins,
)
from settlement.adapters.postgres.reconciliation.shared_sql import LINE_KEY
from settlement.adapters.postgres.records import fields_of, record_of
from settlement.application.reconciliation.ports import Absorbed
from settlement.domain.reconciliation.gateway_lines import ShownLine, Sighting, pair_again

_STANDING = "select r.id from gateway_reports r join imports i on i.id = import_id where withdrawn_at is null"
_GROUP = f"account_id, {GROUP}"
# Where one report shows all of a group's lines, they are all different.
_CANDIDATES = f"""
    with lines as (
        select {LINE_KEY} as id, account_id, {TRAITS}, shared.twin_line is not null as changed,
            coalesce(reports, '{{}}') || case when r.id in ({_STANDING}) then array[r.id] end as shown_by
        from gateway_lines l join gateway_reports r on r.id = report_id
            left join shared on (twin_report, twin_line) = (report_id, line)
            left join (
                select twin_report, twin_line, array_agg(report_id) as reports from gateway_sightings
                where report_id <> twin_report group by 1, 2
            ) others on (others.twin_report, others.twin_line) = (report_id, line)
        where account_id in (select account_id from gateway_reports where id = any(%(reports)s::int[]))
    ), sizes as (
        select {_GROUP}, count(*) as lines from lines group by {_GROUP} having bool_or(changed) and count(*) > 1
    ), mixed as (
        select {_GROUP} from (
            select {_GROUP}, lines, count(*) as shown
            from lines join sizes using ({_GROUP}), unnest(shown_by) report group by {_GROUP}, lines, report
        ) reports group by {_GROUP} having bool_and(shown < lines)
    )
    select {_GROUP}, id, {SIGHTING}, changed, shown_by from lines join mixed using ({_GROUP})
    order by {_GROUP}, fee, line, id
"""
_PAIRS = """
    create temp table pairs on commit drop as
    select split_part(gone, '/', 2)::int as report_id, split_part(gone, '/', 3)::int as line,
        split_part(kept, '/', 2)::int as kept_report, split_part(kept, '/', 3)::int as kept_line
    from json_to_recordset(%(pairs)s) p(gone text, kept text)
"""
# What each report said of either line is now said of the one that is kept.
_MOVE_SIGHTINGS = (
    "analyze pairs",
    f"""
    insert into gateway_sightings (report_id, line, twin_report, twin_line, {", ".join(COMPLETED)})
    select report_id, line, report_id, line, {", ".join(COMPLETED)} from gateway_lines l
    where (report_id, line) in (select report_id, line from pairs union select kept_report, kept_line from pairs)
        and report_id in ({_STANDING})
        and not exists (select from gateway_sightings s where (s.report_id, s.line) = (l.report_id, l.line))
    """,
    """
    update gateway_sightings s set twin_report = kept_report, twin_line = kept_line
    from pairs p where (twin_report, twin_line) = (p.report_id, p.line)
    """,
    "insert into rejoined select l.* from gateway_lines l join pairs using (report_id, line)",
)
_TWINS = """
    create temp table twins on commit drop as select p.line, o.ctid as twin
    from pairs p join gateway_lines o on (o.report_id, o.line) = (kept_report, kept_line) where p.report_id = %(id)s
"""
_LOSING = """
    select id, name, account_id from gateway_reports where id in (select report_id from pairs) order by id
"""


class PostgresReportRejoining(PostgresReportTwins):
    def rejoin(self, report_ids: Collection[int]) -> list[Absorbed]:
        """It leaves the lines that it drops in the temporary table `rejoined`."""
        self.tx.execute("create temp table rejoined (like gateway_lines) on commit drop")
        absorbed = []
        while pairs := list(self._pairs(report_ids)):
            self.tx.execute(_PAIRS, pairs=as_json(pairs))
            for sql in _MOVE_SIGHTINGS:
                self.tx.execute(sql)
            for report in self.tx.rows(_LOSING):
                self.tx.execute(_TWINS, id=report.id)
                given = self.rules | {"id": report.id, "account": report.account_id}
                absorbed.append(self._absorb(report.name, given))
            self.tx.execute("drop table pairs")
        return absorbed

    def _pairs(self, report_ids: Collection[int]) -> Iterator[dict[str, str]]:
        group = _GROUP.split(", ")
        columns = [*group, *fields_of(Sighting), "changed", "shown_by"]
        candidates = self.stream(columns, _CANDIDATES, reports=array_of(report_ids))
        for alike, rows in groupby(candidates, lambda row: {name: row[name] for name in group}):
            lines = [ShownLine(record_of(Sighting, r), frozenset(r["shown_by"]), r["changed"]) for r in rows]
            for gone, kept in pair_again(lines, self.clock.start_of(alike["day"])):
                yield {"gone": gone.id, "kept": kept.id}
