"""Takes a report's lines out again. One that another report also showed stays, as the others showed it.

A line that stays keeps its place, so its entry, its match and what people decided about it stay too.
"""

from collections.abc import Sequence

from settlement.adapters.postgres.database import array_of
from settlement.adapters.postgres.reconciliation.report_rejoining import PostgresReportRejoining
from settlement.adapters.postgres.reconciliation.report_twins import COMPLETED, NAMES
from settlement.adapters.postgres.reconciliation.reports import PostgresGatewayReports
from settlement.adapters.postgres.reconciliation.shared_sql import (
    COST,
    FEE_KEY,
    LINE_KEY,
    WITHDRAWN_REPORTS,
    ReconcilingStore,
    deposit_prefix,
)
from settlement.application.reconciliation.ports import Absorbed
from settlement.application.reconciliation.undoing_ports import RemovedReport, StoredReport
from settlement.domain.reconciliation.coverage import QUIET, REACH
from settlement.domain.reconciliation.reports import DayCost

_REPORTS = """
    select r.id, import_id, account_id, presumed, i.imported_at, withdrawn_at,
        batch_id is not null and i.added < rows as untraced, least(s.first, m.first) as first, greatest(s.last, m.last) as last
    from gateway_reports r join imports i on i.id = import_id,
        lateral (select min(first_day) as first, max(last_day) as last from gateway_spans where report_id = r.id) s,
        lateral (select min(day) as first, max(day) as last from gateway_sums where report_id = r.id) m
"""
# Another report that this one may have repeated, or been repeated by, when repeats were not yet kept.
_ENTANGLED = f"""
    select o.import_id from ({_REPORTS}) r, ({_REPORTS}) o
    where r.id = %(id)s and o.withdrawn_at is null and (o.id > r.id and o.untraced or o.id < r.id and r.untraced)
        and (o.account_id = r.account_id or (o.presumed or r.presumed) and %(sandbox_account)s not in (o.account_id, r.account_id))
        and (o.first <= r.last + %(quiet)s::int and r.first <= o.last + %(quiet)s::int) is not false
    order by 1 limit 1
"""
# A line that it repeated is lost too, if that line's own report is withdrawn and no third one shows it.
_COUNTS = """
    with shown as (
        select twin_report, bool_or(report_id <> %(id)s) as by_another from gateway_sightings
        where twin_report in (select twin_report from gateway_sightings where report_id = %(id)s union select %(id)s)
        group by twin_report, twin_line having twin_report = %(id)s or bool_or(report_id = %(id)s)
    )
    select (select coalesce(sum(lines), 0) from gateway_sums where report_id = %(id)s)
            + count(*) filter (where twin_report <> %(id)s) as lines,
        count(*) filter (where by_another or twin_report <> %(id)s and withdrawn_at is null) as kept
    from shown join gateway_reports r on r.id = twin_report join imports i on i.id = import_id
"""
_SHARED = """
    create temp table shared on commit drop as
    select distinct twin_report, twin_line from gateway_sightings where report_id = %(id)s or twin_report = %(id)s
"""
_SUMS = """
    select account_id, currency, day, kind, payout_on, amount, fee, fee_vat
    from gateway_sums join gateway_reports r on r.id = report_id
"""
_OF_THE_REPORTS = "report_id = any(%(reports)s::int[])"
_CHANGES = f"""
    create temp table changes on commit drop as select -1 as sign, * from ({_SUMS} where {_OF_THE_REPORTS}) s
"""
_TOUCHED = f"""
    order_id, payment_reference, kind,
    case when kind in ('payout', 'adjustment') or order_id = '' or stated_order_id = '' then {LINE_KEY} end as key
"""
_LOSE = f"""
    create temp table touched on commit drop as with lost as (
        delete from gateway_lines l
        where report_id = any(%(withdrawn)s::int[])
            and not exists (select from gateway_sightings where (twin_report, twin_line) = (l.report_id, l.line))
        returning {_TOUCHED}
    ) select * from lost
"""


def _first(column: str, stated: str, order: str = "") -> str:
    return f"(array_agg({column} order by {order} report_id, line) filter (where {stated}))[1] as {column}"


_COARSE = "(occurred_at at time zone %(zone)s)::time = '00:00', extract(second from occurred_at) = 0,"
# Each figure is what the earliest of the other reports stated. An order that we found for the line stays.
_RESTORE = f"""
    with others as (
        select twin_report, twin_line, {_first("fee", "fee <> 0")}, {_first("fee_vat", "fee <> 0")},
            {", ".join(_first(name, f"{name} <> ''") for name in NAMES)},
            {_first("payout_on", "payout_on is not null")}, array_agg(occurred_at order by {_COARSE} report_id) as times
        from gateway_sightings join shared using (twin_report, twin_line) group by 1, 2
    ), restored as (
        select l.ctid as place, l.order_id as old_order_id, l.payment_reference as old_payment,
            case when kind = 'fee' or l.fee = 0 then l.fee else coalesce(o.fee, 0) end as fee,
            case when kind = 'fee' or l.fee = 0 then l.fee_vat else coalesce(o.fee_vat, 0) end as fee_vat,
            case when stated_order_id is null then coalesce(o.order_id, '') else l.order_id end as order_id,
            {", ".join(f"coalesce(o.{name}, '') as {name}" for name in NAMES if name != "order_id")},
            case when l.payout_on is not null then o.payout_on end as payout_on,
            case when l.occurred_at = any(times) then l.occurred_at else times[1] end as occurred_at
        from others o join gateway_lines l on (l.report_id, l.line) = (twin_report, twin_line)
        where l.{_OF_THE_REPORTS}
    ), changed as (
        update gateway_lines l set ({", ".join(COMPLETED)}) = ({", ".join(f"r.{c}" for c in COMPLETED)})
        from restored r where l.ctid = place
            and ({", ".join(f"l.{c}" for c in COMPLETED)}) is distinct from ({", ".join(f"r.{c}" for c in COMPLETED)})
        returning old_order_id, old_payment, l.order_id, kind
    )
    insert into touched select old_order_id, old_payment, kind from changed where old_order_id <> order_id
"""
_UNNAME = """
    update gateway_lines l set order_id = '', stated_order_id = null
    from (select distinct order_id, payment_reference from touched where payment_reference <> '') t
    where l.stated_order_id = '' and l.payment_reference <> ''
        and (l.payment_reference, l.order_id) = (t.payment_reference, t.order_id)
        and not exists (select from payments where reference = l.payment_reference and reference <> '')
"""
_COSTS = (
    f"select day, currency, sum(sign * {COST}) as cost, sum(sign * fee_vat) as vat from changes group by 1, 2"
)


def _nets(sums: str, sign: str) -> str:
    prefix = deposit_prefix("account_id", "currency", "payout_on", "day")
    return f"""
        select {prefix} as prefix, sum({sign} * (amount - fee)) as net from {sums}
        where kind not in ('payout', 'adjustment') group by 1
    """


# Bank lines that were taken for a payout that is gone, or for the net of a day that is another now.
_DEPOSIT_LINES = f"""
    select line_id from bank_matches join touched on transfer = key
    union
    select unnest(line_ids) from ({_nets("changes", "sign")}) changed
        left join ({_nets(f"({_SUMS}) s", "1")}) remaining using (prefix),
        lateral (
            select array_agg(line_id) as line_ids, sum(amount) as covered, max(matched_at) as latest
            from bank_matches where transfer > prefix and transfer < prefix || '~'
        ) matches
    where changed.net <> 0 and (
        covered > coalesce(remaining.net, 0) or covered < coalesce(remaining.net, 0) and latest >= %(imported_at)s
    )
"""

# Mismatches that only this report showed; a fee that is now the booked one; a conflict with a line that is gone.
_UNFOUNDED = f"""
    select id from discrepancies d where status in ('open', 'resolved') and (
        (raised_by, key) in (
            select raised_by, key from import_findings where import_id = %(import_id)s and not agreed
            except select raised_by, key from import_findings where import_id <> %(import_id)s and not agreed
        )
        or raised_by = %(restated_check)s and key in (
            select {FEE_KEY} from gateway_lines join shared on (report_id, line) = (twin_report, twin_line)
            where {_OF_THE_REPORTS}
        )
        or starts_with(key, 'conflict/') and not exists (
            select from gateway_lines where reference = d.our_evidence -> 0 ->> 0 and reference <> ''
        )
    )
    union select id from discrepancies join touched using (key) where status = 'resolved'
"""
_OPEN_AGAIN = """
    insert into discrepancies ({0}, opened_at)
    select distinct on (raised_by, key) {0}, %(now)s from discrepancies d
    where status = 'cleared' and (raised_by, key) in (
        select raised_by, key from import_findings where import_id = %(import_id)s and agreed
        intersect select raised_by, key from import_findings where import_id <> %(import_id)s and not agreed
        except select raised_by, key from import_findings where import_id > %(import_id)s and agreed
        except select raised_by, key from discrepancies where status = 'open'
    )
    order by raised_by, key, id desc
""".format(
    "source, raised_by, key, kind, subject, currency, ours, theirs, difference, occurred_on, detail, order_id,"
    " seller_ids, our_evidence, their_evidence"
)
_DOUBTED = """
    select id from discrepancies where status = 'resolved' and raised_by = %(orders_check)s
        and order_id in (select order_id from touched)
    union
    select id from discrepancies where status = 'resolved'
        and occurred_on between %(first)s::date - %(reach)s::int and %(last)s::date + %(quiet)s::int and (
            raised_by = %(orders_check)s and kind = 'missing_there'
            or subject = 'deposit' and json_array_length(our_evidence) > 0
        )
"""

# What a report taught its account goes with it, and so does an account that has nothing else.
_FORGET = (
    "delete from import_findings where import_id = %(import_id)s",
    """
    update gateway_reports r set gateway = null, merchants = '{}',
        account_id = case when exists (select from gateway_sums where report_id = r.id) then account_id end
    where id = any(%(withdrawn)s::int[])
    """,
    "delete from gateway_accounts a where not exists (select from gateway_reports where account_id = a.id)",
    """
    update gateway_accounts a set
        gateway = (select max(gateway) from gateway_reports where account_id = a.id),
        merchants = array(select distinct unnest(merchants) from gateway_reports where account_id = a.id order by 1)
    where id = %(account_id)s
    """,
)


class PostgresReportWithdrawals(ReconcilingStore):
    def report_of(self, import_id: int) -> StoredReport | None:
        return self.tx.record(StoredReport, f"{_REPORTS} where import_id = %(id)s", id=import_id)

    def entangled_with(self, report: StoredReport) -> int | None:
        other: int | None = self.tx.value(_ENTANGLED, id=report.id, quiet=QUIET.days, **self.rules)
        return other

    def count_lines(self, report: StoredReport) -> tuple[int, int]:
        counts = self.tx.row(_COUNTS, id=report.id)
        return int(counts.lines) - counts.kept, counts.kept

    def remove(self, report: StoredReport) -> RemovedReport:
        run, reports = self.tx.execute, PostgresGatewayReports(self.tx, self.clock, self.batch)
        run("set local work_mem = '128MB'")
        run("analyze gateway_sightings (report_id, twin_report, twin_line)")
        shared = run(_SHARED, id=report.id)
        run("delete from gateway_sightings where report_id = %(id)s", id=report.id)
        run("delete from gateway_spans where report_id = %(id)s", id=report.id)
        affected = {report.id, *self.tx.column("select distinct twin_report from shared")}
        given = report._asdict() | self.rules
        given |= {
            "reports": array_of(affected),
            "withdrawn": array_of(affected & set(self.tx.column(WITHDRAWN_REPORTS))),
        }
        given |= {"quiet": QUIET.days, "reach": REACH.days, "now": self.clock.now()}
        run(_LOSE, **given)
        absorbed: Sequence[Absorbed] = ()
        if shared:
            run("analyze shared")
            run(_RESTORE, **given)
            absorbed = PostgresReportRejoining(self.tx, self.clock, self.batch).rejoin(affected)
            run(f"insert into touched select {_TOUCHED} from rejoined l")
            run("drop table rejoined")
            affected.update(*(each.report_ids for each in absorbed))
            given["reports"] = array_of(affected)
        run("analyze touched")
        if run(_UNNAME):
            reports.name_orders_by_other_lines(report.id, report.account_id)
        run(_CHANGES, **given)
        reports.add_up(affected)
        run(f"insert into changes select 1, * from ({_SUMS} where {_OF_THE_REPORTS}) s", **given)
        removed = RemovedReport(
            costs=self.tx.records(DayCost, _COSTS),
            payout_keys=self.tx.column("select key from touched where kind = 'payout' and key is not null"),
            deposit_lines=self.tx.column(_DEPOSIT_LINES, **given),
            unfounded=self.tx.column(_UNFOUNDED, **given),
            doubted=self.tx.column(_DOUBTED, **given),
            restated_fees=[fee for each in absorbed for fee in each.restated_fees],
        )
        run(_OPEN_AGAIN, **given)
        for sql in _FORGET:
            run(sql, **given)
        run("drop table shared, changes, touched")
        return removed
