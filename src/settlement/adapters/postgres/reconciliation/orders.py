"""Adds up both sides of the orders that may have changed, in one pass. Only those that differ leave the database."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, timedelta

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.reconciliation.discrepancies import evidence_from
from settlement.adapters.postgres.reconciliation.shared_sql import (
    LINE_KEY,
    LINE_PLACE,
    OF_AN_ORDER,
    ReconcilingStore,
    day_of,
)
from settlement.adapters.postgres.records import fields_of, record_of
from settlement.adapters.postgres.tables import order_comparisons
from settlement.domain.reconciliation.coverage import REACH, Completions, Route
from settlement.domain.reconciliation.discrepancies import Mismatch
from settlement.domain.reconciliation.orders import LooseLine, OrderSides

# Each side's record of an order's money, in one shape.
_THEIRS = f"""
    select order_id, currency, amount, kind = 'charge' as is_charge, occurred_at as at,
        kind as what, {LINE_PLACE} as place
    from gateway_lines l where {OF_AN_ORDER} and order_id <> ''
"""

_REPORTED = "origin in ('reported', 'paid_elsewhere') and voided_at is null"

# `dated` says that `at` is when the money moved.
_OURS = f"""
    select order_id, currency, amount - seller_discount - platform_discount - prepaid as amount, true as is_charge,
        coalesce(paid_at, completed_at) as at, paid_at is not null as dated, false as checkout, null as gateway,
        'sale' as what, 'seller ' || seller_id || ', line ' || line_id as place
    from sales where {_REPORTED}
    union all
    select order_id, r.currency, r.gross - r.seller_discount - r.platform_discount - r.prepaid, false,
        occurred_at, true, false, null, 'refund', 'refund ' || refund_id
    from (select * from refunds where voided_at is null) standing
        join settlements r using (order_id, seller_id, line_id)
        join (select * from sales where {_REPORTED}) sold using (order_id, seller_id, line_id)
    where kind = 'refund' and reference = refund_id and not exists (
        select from settlements undone where undone.step > r.step
            and (undone.order_id, undone.seller_id, undone.line_id, undone.kind, undone.reference)
                = (r.order_id, r.seller_id, r.line_id, 'refund_reversal', r.reference)
    )
    union all
    -- An attempt that took nothing still says that the order is our checkout's.
    select order_id, currency, case when approved_at is null then 0 else amount end, approved_at is not null,
        approved_at, true, true, gateway, 'payment', 'payment ' || attempt_id
    from payments
    union all
    select order_id, currency, -amount, false, succeeded_at, true, true, gateway, 'refund', 'refund ' || refund_id
    from payment_refunds where succeeded_at is not null and failed_at is null
    union all
    select order_id, currency, -amount, false, opened_at, true, true, gateway,
        'chargeback', 'chargeback ' || chargeback_id
    from chargebacks where opened_at is not null and won_at is null
    union all
    -- The sellers' part of it is among the refunds above, and the two make one record.
    select order_id, currency, -written_off, false, opened_at, true, false, null,
        'refund', 'refund chargeback:' || chargeback_id
    from sale_chargebacks where won_at is null
"""

# Orders of which we have learnt something since `recorded_since`, or whose money moved since `moved_since`.
_OUR_NEWS = """
    select order_id from sales where recorded_at >= %(recorded_since)s or completed_at >= %(moved_since)s
    union all
    select order_id from settlements where recorded_at >= %(recorded_since)s and kind <> 'sale'
    union all
    select order_id from amendments where amended_at >= %(recorded_since)s
    union all
    select order_id from refunds where completed_at >= %(moved_since)s
    union all
    select order_id from saga_steps where occurred_at >= least(%(recorded_since)s, %(moved_since)s::timestamptz)
"""

_ACCOUNTS = """
    select distinct a.name from gateway_lines l join gateway_reports r on r.id = report_id
        join gateway_accounts a on a.id = account_id
    where order_id = x.order_id
"""

_SELLERS = """
    select seller_id from sales where order_id = x.order_id and moved_to is null and not withdrawn
    union select seller_id from order_lines where order_id = x.order_id
"""


_DISPUTED = "raised_by = %(orders_check)s and status in ('open', 'resolved')"
_SCOPE = f"""
    create temp table scope on commit drop as select distinct order_id from (
        select order_id from gateway_lines where report_id = %(report_id)s
        union all
        select order_id from gateway_lines where occurred_at >= %(aged_from)s and occurred_at < %(aged_until)s
        union all
        select order_id from discrepancies where {_DISPUTED}
        union all
        select json_array_elements_text(%(also)s)
        union all {_OUR_NEWS}
    ) orders
"""

# One row for each order that differs, and one for each day of those that agree or are set aside.
_EXAMINE = f"""
    create temp table examined on commit drop as
    select currency, case when not dated then completed_on end as completed_on,
        case when excess <> 0 and not awaiting and not far then order_id end as order_id, awaiting, far, count(*) as orders,
        count(charged_on) as found, min(completed_on - charged_on) as least_lag, max(completed_on - charged_on) as most_lag
    from (
        select order_id, currency, excess, dated,
            {day_of("our_charge")} as completed_on, {day_of("their_charge")} as charged_on,
            excess > 0 and not recorded and their_charge >= %(awaited_since)s as awaiting,
            excess <> 0 and not reported and (
                %(near_from)s::timestamptz is null or latest < %(near_from)s or our_charge >= %(near_until)s
                or case when dated then our_charge >= %(covered_until)s else not %(real)s end
            ) is true as far
        from (
            select order_id, currency, sum(amount) as excess, bool_or(mine) as recorded, bool_or(not mine) as reported,
                bool_or(dated) as dated, max(at) as latest,
                min(at) filter (where mine and is_charge) as our_charge,
                min(at) filter (where not mine and is_charge) as their_charge
            from (
                select order_id, currency, amount, is_charge, at, false as mine, false as dated from ({_THEIRS}) t
                union all
                select order_id, currency, -amount, is_charge, at, true, dated and is_charge from ({_OURS}) o
            ) sides {{scope}}
            group by order_id, currency
        ) sums offset 0
    ) orders
    group by 1, 2, 3, 4, 5
"""


def _records(side: str, whose: str, flags: str = "") -> str:
    """A side's charges and refunds as evidence. The lines of one refund of ours are one record."""
    record = f"json_build_array(what, amount, {day_of('at')}, place) order by at, place"
    return f"""
        select coalesce(json_agg({record}) filter (where is_charge and amount <> 0), '[]') as {whose}_charges,
            coalesce(json_agg({record}) filter (where not is_charge and amount <> 0), '[]') as {whose}_refunds {flags}
        from ({side}) s
    """


_OF_THE_ORDER = "where order_id = x.order_id and currency = x.currency"
_OUR_RECORDS = _records(
    f"""
    select what, place, is_charge, dated, checkout, gateway, sum(amount) as amount, min(at) as at
    from ({_OURS}) o {_OF_THE_ORDER} group by 1, 2, 3, 4, 5, 6
    """,
    "our",
    """, bool_or(dated and is_charge) as dated, bool_or(checkout) as checkout,
        (array_agg(gateway order by amount desc))[1] as gateway""",
)
_UNEQUAL = f"""
    select order_id, currency, array({_SELLERS} order by 1) as seller_ids, array({_ACCOUNTS}) as accounts,
        array(select subject from discrepancies {_OF_THE_ORDER} and {_DISPUTED} and kind = 'missing_there') as missed,
        theirs.*, ours.*
    from examined x, lateral ({_records(f"select * from ({_THEIRS}) t {_OF_THE_ORDER}", "their")}) theirs,
        lateral ({_OUR_RECORDS}) ours
    where order_id is not null
"""


_EVIDENCE = ("our_charges", "our_refunds", "their_charges", "their_refunds")
_SIDES = [*(name for name in fields_of(OrderSides) if name != "route"), *fields_of(Route)]
_LOOSE_LINES = f"""
    select {LINE_KEY} as key, kind, currency, amount, {day_of("occurred_at")} as day, order_id,
        concat_ws(', ', {LINE_PLACE}, nullif(reference, '')) as place
    from gateway_lines l where kind = 'adjustment' or order_id = '' and kind not in ('fee', 'payout')
"""


# A row is stamped before it is committed, so each run looks this far behind the last one.
LONGEST_TRANSACTION = timedelta(hours=2)
# A report with more than this share of all lines is quicker to compare without a list of orders.
_LARGE_SHARE = 0.25


class PostgresOrderComparison(ReconcilingStore):
    def knows(self, order_id: str, currency: str) -> bool:
        sql = f"select exists (select from ({_OURS}) o where order_id = %(id)s and currency = %(currency)s)"
        return bool(self.tx.value(sql, id=order_id, currency=currency))

    def reported(self, order_ids: Collection[str]) -> Sequence[str]:
        sql = """
            select id from json_array_elements_text(%(ids)s) id
            where exists (select from gateway_lines where order_id = id)
        """
        return self.tx.column(sql, ids=as_json(list(order_ids)))

    def examine(
        self, report_id: int | None, awaited_since: date, also: Sequence[str] | None
    ) -> list[Completions]:
        self.tx.execute("drop table if exists pg_temp.scope, pg_temp.examined")
        # Nearly every order is a group of its own, so workers' partial sums would only be added up again.
        self.tx.execute("set local work_mem = '128MB'; set local max_parallel_workers_per_gather = 0")
        scoped = also is not None and self._choose_scope(report_id, awaited_since, also)
        spans = self.tx.row(
            "select min(first_day) as first, max(last_day) as last, bool_or(not sandbox) as real from gateway_spans"
        )
        first, last = spans.first, spans.last
        self.tx.execute(
            _EXAMINE.format(scope="where order_id in (select order_id from scope)" * scoped),
            **self.rules,
            awaited_since=self.clock.start_of(awaited_since),
            near_from=first and self.clock.start_of(first - REACH),
            near_until=last and self.clock.start_of(last + REACH + (self.clock.today() - awaited_since)),
            covered_until=last and self.clock.start_of(last + timedelta(1)),
            real=bool(spans.real),
        )
        compared = {"single": True, "compared_at": self.clock.now(), "awaited_since": awaited_since}
        self.tx.execute(
            insert(order_comparisons)
            .values(compared)
            .on_conflict_do_update(index_elements=["single"], set_=compared)
        )
        sql = """
            select currency, completed_on as day, sum(found) as found, min(least_lag) as least_lag, max(most_lag) as most_lag,
                coalesce(sum(orders - found) filter (where order_id is not null), 0) as not_found
            from examined where completed_on is not null group by 1, 2
        """
        return self.tx.records(Completions, sql)

    def unequal(self) -> Iterator[OrderSides]:
        for row in self.stream(_SIDES, _UNEQUAL):
            row |= {name: evidence_from(row[name]) for name in _EVIDENCE}
            flags = {name: bool(row[name]) for name in ("dated", "checkout")}
            yield record_of(OrderSides, row | flags, route=record_of(Route, row))

    def set_aside(self) -> tuple[int, int]:
        sql = "select sum(orders) filter (where awaiting) as awaiting, sum(orders) filter (where far) as far from examined"
        counts = self.tx.row(sql)
        return int(counts.awaiting or 0), int(counts.far or 0)

    def loose_lines(self) -> Iterator[Mismatch]:
        return (line.mismatch for line in self.tx.stream_records(LooseLine, _LOOSE_LINES, **self.rules))

    def _choose_scope(self, report_id: int | None, awaited_since: date, also: Sequence[str]) -> bool:
        """List the orders to compare, unless that would be most of them."""
        last = self.tx.row(select(order_comparisons))
        report = self.tx.row(
            """
            select sum(added) filter (where id = %(id)s) / nullif(sum(added), 0) as share,
                (select min(first_day) from gateway_spans where report_id = %(id)s) as first_day
            from gateway_reports
            """,
            id=report_id,
        )
        if last is None or (report.share or 0) > _LARGE_SHARE:
            return False
        start_of = self.clock.start_of
        self.tx.execute(
            _SCOPE,
            report_id=report_id,
            also=as_json(list(also)),
            aged_from=start_of(last.awaited_since),
            aged_until=start_of(awaited_since),
            recorded_since=last.compared_at - LONGEST_TRANSACTION,
            moved_since=report.first_day and start_of(report.first_day - REACH),
            **self.rules,
        )
        self.tx.execute("analyze scope")
        return True
