"""Finds the lines of a new report that we have already, takes what they add, and drops them.

The temporary table `twins` pairs a new line's number with the place of the stored line that it repeats.
"""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import Any

from settlement.adapters.postgres.database import array_of, as_json
from settlement.adapters.postgres.reconciliation.shared_sql import (
    FEE_KEY,
    KEPT_FEE,
    NAMED_ORDER,
    WITHDRAWN_REPORTS,
    ReconcilingStore,
    day_of,
    deposit_matched,
)
from settlement.adapters.postgres.records import fields_of, record_of
from settlement.application.reconciliation.ports import Absorbed
from settlement.application.transactions import batches
from settlement.domain.reconciliation.gateway_accounts import Issuer, Overlap, Placement
from settlement.domain.reconciliation.gateway_lines import Sighting, pair_twins
from settlement.domain.reconciliation.reports import FEE_RESTATED, DayCost, KeptFee, KeyConflict

_EARLIER_REPORTS = """
    select id from gateway_reports where account_id = %(account)s or presumed and account_id = any(%(kin)s::int[])
"""
_COSTS = "('fee', 'adjustment')"


def _size(line: str) -> str:
    """One format writes a fee of no charge as an amount, and another as a fee."""
    return f"case when {line}.kind = 'fee' then {line}.amount - {line}.fee else {line}.amount end"


# The new line is `n`, and the other `o`.
_SAME_KEY = f"""
    n.report_id = %(id)s and n.reference <> '' and o.reference <> '' and (o.reference, o.kind) = (n.reference, n.kind)
    and not (%(keys_repeat)s and n.kind in {_COSTS})
    and not (
        o.payout_id not in ('', n.payout_id) and n.payout_id <> ''
        and (%(keys_repeat)s or n.kind in {_COSTS} and o.occurred_at <> n.occurred_at)
    )
"""
# A charge's time differs by source, up to the last day of a settlement period.
_SAME_FIGURES = f"""
    ({_size("o")}, o.currency) = ({_size("n")}, n.currency)
    and (n.kind not in {_COSTS} or o.occurred_at - n.occurred_at between -%(same_cost_within)s::interval and %(same_cost_within)s)
"""
_IN_THIS_REPORT = "o.report_id = %(id)s and o.line < n.line"
_IN_EARLIER_REPORTS = f"o.report_id in ({_EARLIER_REPORTS})"
_BY_KEY = f"""
    create temp table twins on commit drop as
    select distinct on (n.line) n.line, o.ctid as twin from gateway_lines n, gateway_lines o
    where {_SAME_KEY} and {_SAME_FIGURES} and {{where}} order by n.line, o.report_id, o.line
"""
TRAITS = f"""
    currency, kind, {_size("l")} as size, {day_of("occurred_at")} as day, order_id, {NAMED_ORDER} as stated_order_id,
    occurred_at, reference, payout_id, fee, line
"""
# Two lines that both have keys are paired by them, or not at all. The sums spare new days a look at the lines.
_UNPAIRED_STORED = f"""
    create temp table unpaired on commit drop as
    select ctid as place, {TRAITS} from gateway_lines l
    where exists (select from gateway_sums where day = any(%(days)s::date[]) and report_id in ({_EARLIER_REPORTS}))
        and report_id in ({_EARLIER_REPORTS}) and occurred_at >= %(start)s and occurred_at < %(end)s
        and {day_of("occurred_at")} = any(%(days)s::date[]) and not exists (select from twins where twin = l.ctid)
        and (
            reference = '' or %(keys_repeat)s and kind in {_COSTS}
            or exists (select from gateway_lines where report_id = %(id)s and reference = '')
        )
"""
_UNPAIRED_NEW = f"""
    select {TRAITS} from gateway_lines l
    where report_id = %(id)s and not exists (select from twins where line = l.line)
"""
# A shortcut for a file that comes again as it was. `pair_twins` would find the same pairs.
_LIKENESS = "currency, kind, size, stated_order_id, occurred_at, reference, payout_id"
_NUMBERED = f"select *, row_number() over (partition by {_LIKENESS} order by fee, line) as nth"
_IDENTICAL = f"""
    with paired as (
        insert into twins (line, twin) select n.line, o.place
        from ({_NUMBERED} from ({_UNPAIRED_NEW}) l) n join ({_NUMBERED} from unpaired) o using ({_LIKENESS}, nth)
        returning twin
    )
    delete from unpaired using paired where place = twin
"""
GROUP = "currency, kind, size, day"
SIGHTING = ", ".join(name for name in fields_of(Sighting) if name != "id")
_CANDIDATES = f"""
    with n as (select * from ({_UNPAIRED_NEW}) l where ({GROUP}) in (select {GROUP} from unpaired))
    select {GROUP}, is_new, id, {SIGHTING} from (
        select true as is_new, line::text as id, {GROUP}, {SIGHTING}, fee, line from n
        union all
        select false, place::text, {GROUP}, {SIGHTING}, fee, line from unpaired
        where ({GROUP}) in (select {GROUP} from n)
    ) sides order by {GROUP}, fee, line
"""

_OLD_DAY, _NEW_DAY = day_of("o.occurred_at"), day_of("n.occurred_at")
_AT_MIDNIGHT = "({0}.occurred_at at time zone %(zone)s)::time = '00:00'"
NAMES = ["order_id", "reference", "payment_reference", "payout_id"]
COMPLETED = ["fee", "fee_vat", *NAMES, "payout_on", "occurred_at"]
_PAIRS = "twins t join gateway_lines n on (n.report_id, n.line) = (%(id)s, t.line) join gateway_lines o on o.ctid = twin"
_OLD, _NEW = (", ".join(f"{line}.{column}" for column in COMPLETED) for line in "on")
# What each report said of a line, so that either can be withdrawn.
_KEEP_SIGHTINGS = f"""
    insert into gateway_sightings (report_id, line, twin_report, twin_line, {", ".join(COMPLETED)})
    select n.report_id, n.line, o.report_id, o.line, {_NEW} from {_PAIRS}
    union all
    select distinct o.report_id, o.line, o.report_id, o.line, {_OLD} from {_PAIRS}
    where ({_OLD}) is distinct from ({_NEW})
        and o.report_id not in ({WITHDRAWN_REPORTS})
        and not exists (select from gateway_sightings s where (s.report_id, s.line) = (o.report_id, o.line))
"""
_FEE_DISPUTES = f"""
    select from discrepancies where raised_by = %(restated_check)s and key = (select {FEE_KEY} from (select n.*) l)
"""
# A fee that a correcting entry has booked is not booked again.
# A line stays with the day whose deposit the bank has shown, or that deposit would be expected again.
_COMPLETE = f"""
    with fuller as (
        select distinct on (twin) twin, o.fee as old_fee, o.order_id as old_order_id,
            case when takes_fee then n.fee else o.fee end as fee,
            case when takes_fee then n.fee_vat else o.fee_vat end as fee_vat, o.fee_vat as old_vat,
            {", ".join(f"coalesce(nullif(o.{c}, ''), n.{c}) as {c}" for c in NAMES)},
            case when o.payout_on is null and n.payout_on is not null and not {{deposited}}
                then n.payout_on else o.payout_on end as payout_on,
            case when o.occurred_at = n.occurred_at or {_AT_MIDNIGHT.format("n")} then o.occurred_at
                when o.occurred_at = date_trunc('minute', n.occurred_at) then n.occurred_at
                when {_AT_MIDNIGHT.format("o")} and ({_OLD_DAY} = {_NEW_DAY} or not {{deposited}}) then n.occurred_at
                else o.occurred_at end as occurred_at
        from {_PAIRS}, lateral (
            select o.fee = 0 and o.kind <> 'fee' and not exists ({_FEE_DISPUTES} and status = 'resolved' and corrected)
        ) fees (takes_fee)
        where ({_OLD}) is distinct from ({_NEW})
        order by twin, n.fee = 0, n.payout_on is null, n.line
    ), completed as (
        update gateway_lines o set ({", ".join(COMPLETED)}) = ({", ".join(f"f.{c}" for c in COMPLETED)})
        from fuller f where o.ctid = twin
            and ({_OLD}) is distinct from ({", ".join(f"f.{c}" for c in COMPLETED)})
        returning o.report_id, o.currency, {_OLD_DAY} as day, o.fee - old_fee as fee, o.fee_vat - old_vat as vat,
            nullif(o.order_id, old_order_id) as order_id
    )
    select report_id, currency, day, sum(fee) as cost, sum(vat) as vat, array_remove(array_agg(order_id), null) as order_ids
    from completed group by 1, 2, 3
""".format(
    deposited=deposit_matched(
        "coalesce((select account_id from gateway_reports where id = o.report_id), %(account)s)",
        "o.currency",
        "null::date",
        _OLD_DAY,
    )
)
_RESTATED = f"""
    select {KEPT_FEE}, booked from (
        select n.*, coalesce(nullif(o.fee, 0), n.fee) as booked
        from {_PAIRS}
        where n.kind <> 'fee' and n.fee not in (0, o.fee) and (o.fee <> 0 or exists ({_FEE_DISPUTES} and status = 'open'))
    ) l
"""
_CONFLICTS = f"""
    select distinct on (n.line) n.line, n.reference, n.order_id, n.currency, {_size("n")} as amount, {_NEW_DAY} as day,
        o.currency as first_currency, {_size("o")} as first_amount, {_OLD_DAY} as first_day,
        coalesce((select name || ', ' from gateway_reports where id = o.report_id), '') || 'line ' || o.line as first_place
    from gateway_lines n, gateway_lines o
    where {_SAME_KEY}
        and ({_IN_THIS_REPORT} or o.report_id in (select id from gateway_reports where account_id = %(account)s))
    order by n.line, o.report_id, o.line
"""
_ALIKE = """
    select o.reference <> '' and o.reference = n.reference as same_key, not presumed as settled
    from gateway_lines o join gateway_reports r on r.id = o.report_id
    where account_id = %(account)s and (o.kind, o.amount, o.currency) = (n.kind, n.amount, n.currency)
"""
_OVERLAP = f"""
    select count(*) as sampled, count(settled) as alike, count(*) filter (where same_key) as same_key,
        count(*) filter (where settled) as settled
    from (
        select * from gateway_lines where report_id = %(id)s and kind in ('charge', 'refund')
            and {day_of("occurred_at")} = any(%(days)s::date[])
            and {day_of("occurred_at")} in (
                select day from gateway_sums s join gateway_reports r on r.id = s.report_id
                where account_id = %(account)s and s.kind in ('charge', 'refund')
            )
        limit %(overlap_sample)s
    ) n left join lateral (
        {_ALIKE} and o.reference <> '' and o.reference = n.reference and (o.order_id in ('', n.order_id) or n.order_id = '')
        union all
        {_ALIKE} and n.order_id <> '' and o.order_id = n.order_id and {_OLD_DAY} = {_NEW_DAY}
            and (o.reference = '' or n.reference = '')
        limit 1
    ) o on true
"""


class PostgresReportTwins(ReconcilingStore):
    def overlap(self, report_id: int, account_id: int, days: Sequence[date]) -> Overlap:
        given = {"id": report_id, "account": account_id, "days": array_of(days), **self.rules}
        return Overlap(**self.tx.row(_OVERLAP, **given)._mapping)

    def drop_repeats(self, report_id: int, name: str, placement: Placement, issuer: Issuer) -> Absorbed:
        given = self._given(report_id, placement, issuer)
        self.tx.execute(_BY_KEY.format(where=_IN_THIS_REPORT), **given)
        return self._absorb(name, given)

    def drop_known(
        self, report_id: int, name: str, placement: Placement, issuer: Issuer, days: Sequence[date]
    ) -> Absorbed:
        given = self._given(report_id, placement, issuer)
        self.tx.execute(_BY_KEY.format(where=_IN_EARLIER_REPORTS), **given)
        self.tx.execute("analyze twins")
        start, end = self.clock.start_of(min(days)), self.clock.start_of(max(days) + timedelta(1))
        if unpaired := self.tx.execute(_UNPAIRED_STORED, start=start, end=end, days=array_of(days), **given):
            self.tx.execute("analyze unpaired")
            if self.tx.execute(_IDENTICAL, **given) < unpaired:
                self.tx.execute("analyze twins, unpaired")
                for pairs in batches(self._alike(given)):
                    self.tx.execute(
                        "insert into twins (line, twin) select line, twin from json_to_recordset(%(pairs)s) p(line int, twin tid)",
                        pairs=as_json(pairs),
                    )
        self.tx.execute("drop table unpaired")
        if self.tx.value("select exists (select from twins)"):
            self.tx.execute("analyze twins, gateway_sightings (report_id, line)")
            self.tx.execute(_KEEP_SIGHTINGS, **given)
        return self._absorb(name, given)

    def drop_conflicts(self, report_id: int, placement: Placement, issuer: Issuer) -> list[KeyConflict]:
        conflicts = self.tx.records(KeyConflict, _CONFLICTS, **self._given(report_id, placement, issuer))
        if conflicts:
            sql = "delete from gateway_lines where report_id = %(id)s and line = any(%(lines)s::int[])"
            self.tx.execute(sql, id=report_id, lines=array_of([conflict.line for conflict in conflicts]))
        return conflicts

    def _given(self, report_id: int, placement: Placement, issuer: Issuer) -> dict[str, Any]:
        account = {"account": placement.account.id, "kin": array_of(placement.kin)}
        return {"id": report_id, "keys_repeat": issuer.keys_repeat, **account, **self.rules}

    def _alike(self, given: dict[str, Any]) -> Iterator[dict[str, str]]:
        group = GROUP.split(", ")
        candidates = self.stream([*group, "is_new", *fields_of(Sighting)], _CANDIDATES, **given)
        for shared, rows in groupby(candidates, lambda row: {name: row[name] for name in group}):
            sides: dict[bool, list[Sighting]] = {True: [], False: []}
            for row in rows:
                sides[row["is_new"]].append(record_of(Sighting, row))
            for line, twin in pair_twins(sides[True], sides[False], self.clock.start_of(shared["day"])):
                yield {"line": line.id, "twin": twin.id}

    def _absorb(self, name: str, given: dict[str, Any]) -> Absorbed:
        absorbed = Absorbed()
        if count := self.tx.value("select count(*) from twins"):
            self.tx.execute("analyze twins")
            rows = self.stream([*fields_of(KeptFee), "booked"], _RESTATED, **given)
            restated = [record_of(KeptFee, row).against(row["booked"], name, FEE_RESTATED) for row in rows]
            completed = self.tx.rows(_COMPLETE, **given)
            self.tx.execute(
                "delete from gateway_lines l using twins t where report_id = %(id)s and l.line = t.line",
                **given,
            )
            absorbed = Absorbed(
                lines=count,
                report_ids={row.report_id for row in completed},
                late_fees=[record_of(DayCost, row._mapping) for row in completed],
                order_ids=[order_id for row in completed for order_id in row.order_ids],
                restated_fees=restated,
            )
        self.tx.execute("drop table twins")
        return absorbed
