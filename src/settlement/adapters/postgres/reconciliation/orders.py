"""Adds up both sides of each order in one pass. Only the orders that differ leave the database."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from settlement.adapters.postgres.reconciliation.discrepancies import evidence_from
from settlement.adapters.postgres.reconciliation.sides import (
    LINE_KEY,
    LINE_PLACE,
    OUR_NEWS,
    OURS,
    SELLERS,
    THEIRS,
    day_of,
)
from settlement.adapters.postgres.store import Store
from settlement.application.reconciliation.ports import Check
from settlement.domain.reconciliation.coverage import Completions
from settlement.domain.reconciliation.discrepancies import Evidence, Kind, Mismatch, Subject
from settlement.domain.reconciliation.orders import OrderSides

# A row is stamped before it is committed, so each run looks this far behind the last one.
LONGEST_TRANSACTION = timedelta(hours=2)
# A report with more than this share of all lines is quicker to compare without a list of orders.
_LARGE_SHARE = 0.25

_DISPUTED = f"raised_by = '{Check.ORDERS}' and status in ('open', 'resolved')"
_SCOPE = f"""
    create temp table scope on commit drop as select distinct order_id from (
        select order_id from gateway_lines where report_id = %(report_id)s
        union all
        select order_id from gateway_lines where occurred_at >= %(aged_from)s and occurred_at < %(aged_until)s
        union all
        select order_id from discrepancies where {_DISPUTED}
        union all
        select unnest(%(also)s::text[])
        union all {OUR_NEWS}
    ) orders
"""

# One row for each order that differs, and one for each day of those that agree or plainly wait.
_EXAMINE = f"""
    create temp table examined on commit drop as
    select currency, case when not dated then completed_on end as completed_on,
        case when excess <> 0 and not awaiting then order_id end as order_id, awaiting, count(*) as orders,
        count(charged_on) as found, min(completed_on - charged_on) as least_lag, max(completed_on - charged_on) as most_lag
    from (
        select order_id, currency, excess, dated,
            {day_of("our_charge")} as completed_on, {day_of("their_charge")} as charged_on,
            excess > 0 and not recorded and their_charge >= %(awaited_since)s as awaiting
        from (
            select order_id, currency, sum(amount) as excess, bool_or(mine) as recorded, bool_or(dated) as dated,
                min(at) filter (where mine and is_charge) as our_charge,
                min(at) filter (where not mine and is_charge) as their_charge
            from (
                select order_id, currency, amount, is_charge, at, false as mine, false as dated from ({THEIRS}) t
                union all
                select order_id, currency, -amount, is_charge, at, true, dated and is_charge from ({OURS}) o
            ) sides {{scope}}
            group by order_id, currency
        ) sums offset 0
    ) orders
    group by 1, 2, 3, 4
"""


def _records(side: str, flags: str = "") -> str:
    """A side's charges and refunds as evidence. The lines of one refund of ours are one record."""
    record = f"json_build_array(what, amount, {day_of('at')}, place) order by at, place"
    return f"""
        select coalesce(json_agg({record}) filter (where is_charge and amount <> 0), '[]'),
            coalesce(json_agg({record}) filter (where not is_charge and amount <> 0), '[]') {flags}
        from ({side}) s
    """


_OF_THE_ORDER = "where order_id = x.order_id and currency = x.currency"
_OUR_RECORDS = _records(
    f"""
    select what, place, is_charge, dated, checkout, sandbox, sum(amount) as amount, min(at) as at
    from ({OURS}) o {_OF_THE_ORDER} group by 1, 2, 3, 4, 5, 6
    """,
    ", bool_or(dated and is_charge), bool_or(checkout), bool_or(sandbox)",
)
_UNEQUAL = f"""
    select order_id, currency, array({SELLERS} order by 1),
        array(select subject from discrepancies {_OF_THE_ORDER} and {_DISPUTED} and kind = 'missing_there'),
        theirs.*, ours.*
    from examined x, lateral ({_records(f"select * from ({THEIRS}) t {_OF_THE_ORDER}")}) theirs,
        lateral ({_OUR_RECORDS}) ours
    where order_id is not null
"""


class PostgresOrderComparison(Store):
    def knows(self, order_id: str, currency: str) -> bool:
        sql = f"select exists (select from ({OURS}) o where order_id = %(id)s and currency = %(currency)s)"
        return bool(self.tx.value(sql, id=order_id, currency=currency))

    def examine(
        self, report_id: int | None, awaited_since: date, also: Sequence[str] | None
    ) -> list[Completions]:
        self.tx.execute("drop table if exists pg_temp.scope, pg_temp.examined")
        # Nearly every order is a group of its own, so workers' partial sums would only be added up again.
        self.tx.execute("set local work_mem = '128MB'; set local max_parallel_workers_per_gather = 0")
        scoped = also is not None and self._choose_scope(report_id, awaited_since, also)
        self.tx.execute(
            _EXAMINE.format(scope="where order_id in (select order_id from scope)" * scoped),
            zone=self.clock.zone.key,
            awaited_since=self.clock.start_of(awaited_since),
        )
        self.tx.execute(
            """
            insert into order_comparisons (compared_at, awaited_since) values (%(now)s, %(since)s)
            on conflict (single) do update set compared_at = %(now)s, awaited_since = %(since)s
            """,
            now=self.clock.now(),
            since=awaited_since,
        )
        rows = self.tx.rows(
            """
            select currency, completed_on, sum(found)::int,
                coalesce(sum(orders - found) filter (where order_id is not null), 0)::int, min(least_lag), max(most_lag)
            from examined where completed_on is not null group by 1, 2
            """
        )
        return [Completions(*row) for row in rows]

    def unequal(self) -> Iterator[OrderSides]:
        for order_id, currency, sellers, missed, *records, dated, checkout, sandbox in self.tx.stream(
            _UNEQUAL, zone=self.clock.zone.key
        ):
            their_charges, their_refunds, our_charges, our_refunds = map(evidence_from, records)
            yield OrderSides(
                order_id=order_id,
                currency=currency,
                seller_ids=sellers,
                our_charges=our_charges,
                our_refunds=our_refunds,
                their_charges=their_charges,
                their_refunds=their_refunds,
                dated=bool(dated),
                checkout=bool(checkout),
                sandbox=bool(sandbox),
                missed=missed,
            )

    def awaiting(self) -> int:
        return int(self.tx.value("select coalesce(sum(orders), 0) from examined where awaiting"))

    def loose_lines(self) -> Iterator[Mismatch]:
        for key, kind, currency, amount, day, order_id, place in self.tx.stream(
            f"""
            select {LINE_KEY}, kind, currency, amount, {day_of("occurred_at")}, order_id,
                concat_ws(', ', {LINE_PLACE}, nullif(reference, ''))
            from gateway_lines l where kind = 'adjustment' or order_id = '' and kind not in ('fee', 'payout')
            """,
            zone=self.clock.zone.key,
        ):
            subject = Subject(kind) if kind in ("charge", "adjustment") else Subject.REFUND
            unknown = (
                "that our books lack"
                if subject is Subject.ADJUSTMENT
                else "that names no order (--column order_id=HEADING)"
            )
            yield Mismatch(
                key=key,
                kind=Kind.MISSING_HERE,
                subject=subject,
                currency=currency,
                ours=0,
                theirs=-amount if subject is Subject.REFUND else amount,
                occurred_on=day,
                detail=f"The gateway has a line ({kind}) {unknown}.",
                order_id=order_id or None,
                their_evidence=[Evidence(kind, amount, day, place)],
            )

    def _choose_scope(self, report_id: int | None, awaited_since: date, also: Sequence[str]) -> bool:
        """List the orders to compare, unless that would be most of them."""
        last = self.tx.row("select compared_at, awaited_since from order_comparisons")
        share, first_day = self.tx.row(
            """
            select sum(added) filter (where id = %(id)s) / nullif(sum(added), 0),
                (select min(first_day) from gateway_spans where report_id = %(id)s)
            from gateway_reports
            """,
            id=report_id,
        )
        if last is None or (share or 0) > _LARGE_SHARE:
            return False
        start_of = self.clock.start_of
        self.tx.execute(
            _SCOPE,
            report_id=report_id,
            also=list(also),
            aged_from=start_of(last.awaited_since),
            aged_until=start_of(awaited_since),
            recorded_since=last.compared_at - LONGEST_TRANSACTION,
            moved_since=first_day and start_of(first_day),
        )
        self.tx.execute("analyze scope")
        return True
