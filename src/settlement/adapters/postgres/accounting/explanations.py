from datetime import date
from itertools import groupby
from operator import itemgetter

from sqlalchemy import select

from settlement.adapters.postgres.accounting.real_money import ITS_ORDER
from settlement.adapters.postgres.database import Transaction
from settlement.adapters.postgres.ledger.entries import key_part, keys_under
from settlement.adapters.postgres.records import columns_of, record_of
from settlement.adapters.postgres.settling.contracts import PostgresCalendars, PostgresContracts
from settlement.adapters.postgres.settling.month_end import select_fees
from settlement.adapters.postgres.settling.sales import PostgresSales
from settlement.adapters.postgres.store import Batch
from settlement.adapters.postgres.tables import payouts, sales
from settlement.application.accounting.ports import Claimed, PayoutFigures
from settlement.application.accounting.views import BookedEntry, ClaimedItem, Happening, ListedItem
from settlement.application.ports.clock import Clock
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.events import key_of
from settlement.domain.ledger import Posting
from settlement.domain.secrecy import kept_reason
from settlement.domain.settling.contracts import Contract, ContractBook
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.month_end import MonthEndFee, SellerMonth
from settlement.domain.settling.sales import SaleKey

_CLAIMS = "payout_postings c join ledger_entries e using (batch_id, entry_no)"
_UNDER_PREFIX = keys_under("%(prefix)s::text")
_LINE = "seller_id || ' / ' || line_id"
_REFUND = f"{_LINE} || ' / ' || refund_id"
_NOT_AMENDED = "not exists (select from amendments where order_id = k.order_id and amended_at = k.voided_at)"

# What happened is read from the tables that are never pruned.
_PAYOUT_STEPS = """
    select at, 'payout.' || step as type, payout_id as subject, steps.actor, detail
    from payouts p join payout_runs r using (run_id) left join lateral (
        select recorded_at, actor from audit_records
        where subject = 'payout/' || p.payout_id and action in ('payout.returned', 'payout.voided') order by id desc limit 1
    ) ended on true left join lateral (
        select actor from audit_records
        where p.paid_at is not null and subject in ('payouts', 'payout/' || p.payout_id) and action = 'payouts.paid'
            and recorded_at >= r.drafted_at and details::jsonb -> 'payout_ids' ? p.payout_id order by id desc limit 1
    ) marked on true, lateral (
        values (r.drafted_at, 'drafted', r.drafted_by, r.run_id::text), (p.approved_at, 'approved', p.approved_by, null),
            (p.sent_at, 'sent', r.sent_by, r.rail), (p.paid_at, 'paid', marked.actor, null),
            (p.returned_at, 'returned', ended.actor, p.reason),
            (case when p.status = 'void' then ended.recorded_at end, 'voided', ended.actor, p.reason)
    ) steps(at, step, actor, detail)
"""

_PAYOUT_EVENTS = f"{_PAYOUT_STEPS} where payout_id = %(id)s and at is not null order by at"

# Each selects a time, a type, a subject, an actor and a detail. At one instant they stay in this order.
_OF_AN_ORDER = [
    """
    select occurred_at, type, coalesce(data ->> 'refund_id', data ->> 'payment_attempt_id', ''), null, data ->> 'reason'
    from saga_steps where order_id = %(id)s order by id
    """,
    f"select recorded_at, 'sale.recorded', {_LINE}, recorded_by, product from sales where order_id = %(id)s",
    f"select recorded_at, 'refund.recorded', {_REFUND}, recorded_by, null from refunds where order_id = %(id)s",
    f"select voided_at, 'sale.voided', {_LINE}, null, null from sales k where order_id = %(id)s and {_NOT_AMENDED}",
    f"select voided_at, 'refund.voided', {_REFUND}, null, null from refunds k where order_id = %(id)s and {_NOT_AMENDED}",
    f"""
    select amended_at, 'amendment.' || kind, concat_ws(' / ', {_LINE}, nullif(refund_id, '')), amended_by, reason
    from amendments where order_id = %(id)s order by id
    """,
    f"""
    select t.recorded_at, kind || '.settled', concat_ws(' / ', {_LINE}, nullif(reference, '')), actor, reason
    from settlements t left join lateral (
        select actor, reason from audit_records a where a.batch_id = t.batch_id order by id desc limit 1
    ) a on true
    where order_id = %(id)s order by step
    """,
    f"""
    select recorded_at, 'reserve.released', {key_part(4)} || ' / ' || {key_part(5)}, null, null
    from ledger_entries e join batches b on b.id = batch_id where {_UNDER_PREFIX} and {key_part(6)} = 'release'
    """,
    """
    select recorded_at, action, coalesce(details ->> 'payment_attempt_id', details ->> 'refund_id', ''), actor, reason
    from audit_records where subject = rtrim(%(prefix)s, '/')
        and action in ('payment.resolved', 'refund.resolved', 'outcome.confirmed', 'payment.refunded_again') order by id
    """,
    f"select since, 'waiting', {_LINE}, null, reason from waiting where order_id = %(id)s",
    "select parked_at, 'dead_letter', id || ' ' || status, null, reason from dead_letters where key = %(id)s",
    """
    select started_at, 'finding', kind, actor, detail
    from findings join reconciliation_runs r on r.id = run_id where order_id = %(id)s
    """,
    f"select placed_at, 'hold.placed', {_LINE}, placed_by, reason from holds where order_id = %(id)s",
    f"select released_at, 'hold.released', {_LINE}, null, null from holds where order_id = %(id)s",
    f"""
    {_PAYOUT_STEPS} where payout_id in (
        select claim.payout_id from ledger_entries e join postings p using (batch_id, entry_no), lateral (
            select payout_id from payout_postings c
            where (c.seller_id, c.batch_id, c.entry_no) = (p.seller_id, p.batch_id, p.entry_no) offset 0
        ) claim
        where {_UNDER_PREFIX} and account = 'seller_payable'
    ) and status <> 'void'
    """,
]

_NUMBERED = " union all ".join(
    f"""
    select at, type::text collate "C", subject::text collate "C", actor::text collate "C", detail::text collate "C",
        {source} as source, row_number() over () as position
    from ({query}) events(at, type, subject, actor, detail)
    """
    for source, query in enumerate(_OF_AN_ORDER)
)
_ORDER_EVENTS = f"""
    select at, type, subject, actor, nullif(detail, '') as detail from ({_NUMBERED}) events
    where at is not null order by at, source, position
"""

# It sorts the seller's postings a day at a time, and looks at each only up to the page's end. Without the
# `offset 0`s, every posting of the day is first compared with every payout's entry.
_PAGE_OF_ITEMS = f"""
    with items as materialized (select * from payout_items where payout_id = %(id)s),
        bundles as materialized (select * from items where batch_id is null)
    select kind, {ITS_ORDER} as order_id, due_on, amount, so_far
    from (
        select p.*, amount,
            sum(amount) over (order by due_on, batch_id, entry_no, position rows unbounded preceding) as so_far
        from (
            select due_on, batch_id, entry_no, position from postings
            where account = 'seller_payable'
                and seller_id = (select seller_id from items limit 1) and currency = (select currency from items limit 1)
                and due_on between (select min(first_due) from items) and (select max(last_due) from items)
            order by due_on, batch_id, entry_no, position offset 0
        ) p, lateral (
            select amount from payable_postings
            where (batch_id, entry_no, position) = (p.batch_id, p.entry_no, p.position) offset 0
        ) payable
        where (batch_id, entry_no, position) in (select batch_id, entry_no, position from items where batch_id > 0)
            or exists (
                select from bundles where p.due_on between first_due and last_due
                    and gathering = (select gathering from gathered_batches where batch_id = p.batch_id)
            )
        order by due_on, batch_id, entry_no, position offset %(skip)s limit %(limit)s
    ) page join ledger_entries e using (batch_id, entry_no) order by due_on, batch_id, entry_no, position
"""


class PostgresExplanations:
    def __init__(self, tx: Transaction, clock: Clock, batch: Batch, calendars: PostgresCalendars) -> None:
        self.clock = clock
        self._tx = tx
        self._sales = PostgresSales(tx, clock, batch)
        self._contracts = PostgresContracts(tx, clock, batch)
        self._calendars = calendars

    def histories(self, order_id: str) -> list[SaleHistory]:
        keys = self._tx.records(
            SaleKey, select(*columns_of(SaleKey, sales)).where(sales.c.order_id == order_id)
        )
        found = self._sales.read(keys) if keys else {}
        return [found[key] for key in sorted(found)]

    def contract_in_force(self, seller_id: str, currency: str, day: date) -> Contract | None:
        return ContractBook(self._contracts.for_sellers([seller_id])).in_force(seller_id, currency, day)

    def calendar(self, country: str) -> BusinessCalendar:
        return self._calendars.of(country)

    def entries_under(self, prefix: str) -> list[BookedEntry]:
        rows = self._tx.rows(
            f"""
            select source_key, kind, currency, business_day as occurred_on, period, account, amount,
                seller_id, due_on, fee_name
            from ledger_entries join postings using (batch_id, entry_no)
            where {_UNDER_PREFIX} order by batch_id, entry_no, position
            """,
            prefix=prefix,
        )
        entries = [
            list(group) for _, group in groupby((row._asdict() for row in rows), itemgetter("source_key"))
        ]
        return [
            record_of(BookedEntry, entry[0], postings=[record_of(Posting, row) for row in entry])
            for entry in entries
        ]

    def order_events(self, order_id: str) -> list[Happening]:
        return self._events(_ORDER_EVENTS, id=order_id, prefix=key_of("order", order_id) + "/")

    def payout_events(self, payout_id: str) -> list[Happening]:
        return self._events(_PAYOUT_EVENTS, id=payout_id)

    def month_end_fees(self, of: SellerMonth) -> list[MonthEndFee]:
        theirs = "(month, seller_id, currency) = (%(month)s, %(seller_id)s, %(currency)s)"
        return select_fees(self._tx, theirs, **of._asdict())

    def month_end_fees_in(self, payout_id: str) -> list[MonthEndFee]:
        claimed = f"""
            seller_id = (select seller_id from payouts where payout_id = %(id)s)
            and source_key in (select source_key from {_CLAIMS} where payout_id = %(id)s)
        """
        return select_fees(self._tx, claimed, id=payout_id)

    def payout(self, payout_id: str) -> PayoutFigures | None:
        query = select(*columns_of(PayoutFigures, payouts)).where(payouts.c.payout_id == payout_id)
        return self._tx.record(PayoutFigures, query)

    def claimed_by(self, payout_id: str) -> list[Claimed]:
        sql = f"""
            select kind, count(*) as items, sum(amount) as amount from {_CLAIMS}
            where payout_id = %(id)s group by 1 order by 3 desc
        """
        return self._tx.records(Claimed, sql, id=payout_id)

    def items_of(self, payout_id: str, limit: int) -> list[ClaimedItem]:
        sql = f"""
            select source_key, kind, {ITS_ORDER} as order_id,
                due_on, (select currency from payouts where payout_id = %(id)s) as currency, amount
            from {_CLAIMS} where payout_id = %(id)s order by due_on, occurred_at, source_key limit %(limit)s
        """
        return self._tx.records(ClaimedItem, sql, id=payout_id, limit=limit)

    def page_of_items(self, payout_id: str, skip: int, limit: int) -> list[ListedItem]:
        return self._tx.records(ListedItem, _PAGE_OF_ITEMS, id=payout_id, skip=skip, limit=limit)

    def _events(self, sql: str, **parameters: object) -> list[Happening]:
        events = self._tx.records(Happening, sql, **parameters)
        # A reason from before encryption was stored as typed.
        return [
            e._replace(at=e.at.astimezone(self.clock.zone), detail=e.detail and kept_reason(e.detail))
            for e in events
        ]
