"""What the console's home shows, and its search. Neither reads more as the real books grow."""

import re
from datetime import date
from uuid import UUID

from sqlalchemy import BigInteger, Text, Uuid, bindparam, cast, func, literal, select, union_all

from settlement.adapters.postgres import tables as t
from settlement.adapters.postgres.accounting.real_money import REAL_DAY_TOTALS
from settlement.adapters.postgres.checkout.reports import SLOW_OR_NEEDS_PERSON, UNDELIVERED_LINES
from settlement.adapters.postgres.records import columns_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.application.accounting.views import DayFigures, FirstSteps, Hit, Tasks, WaitingRow
from settlement.application.ports.operations import GRACE
from settlement.domain.accounting.health import OperatingState
from settlement.domain.checkout.orders import DELIVERY_OVERDUE_AFTER

MAX_HITS_OF_A_KIND = 51  # one more than a page, which can then say that there are more

_STATE = f"""
    select (select count(*) from discrepancies where status = 'open') as discrepancies,
        exists (
            -- Planned for all its rows, and as a closed range, so that it goes by the index on `recorded_at`.
            with news as materialized (
                select business_day from settlements
                where recorded_at > (select compared_at from order_comparisons) and recorded_at < 'infinity'
            )
            select from news where business_day <= (select max(last_day) from gateway_spans where not sandbox)
        ) as uncompared,
        (select count(*) from dead_letters where status = 'open') as dead_letters,
        (select count(*) from payments where {SLOW_OR_NEEDS_PERSON})
            + (select count(*) from payment_refunds where {SLOW_OR_NEEDS_PERSON})
            + (select count(*) from orders where owed_back > 0)
            + (select count(*) from {UNDELIVERED_LINES}) as unresolved,
        (select count(*) from waiting) as waiting,
        (select count(*) from outbox where status = 'PENDING') as unpublished,
        (select created_at from outbox where status = 'PENDING' order by id limit 1) as oldest_unpublished,
        array(select job || ': ' || error from job_runs where error is not null order by job) as failed_jobs,
        coalesce((select failed from verifications order by id desc limit 1), '{{}}') as failed_invariants,
        (select finished_at from verifications order by id desc limit 1) as verified_at,
        run.finished_at as reconciled_at,
        (select count(*) from findings where run_id = run.id and not repaired) as unrepaired
    from (select) always left join (
        -- The latest finished run that did not only go over older days.
        select id, finished_at from reconciliation_runs
        where finished_at is not null and last_day >= started_at::date - 2 order by id desc limit 1
    ) run on true
"""
_TASKS = """
    select (select count(distinct run_id) from payouts where status = 'draft') as runs_to_approve,
        (select count(distinct run_id) from payouts where status = 'approved') as runs_to_send,
        (select count(*) from payouts where status = 'sent') as payouts_unanswered,
        (select count(*) from proposals where status = 'proposed') as proposals
"""
_FIRST_STEPS = """
    select (select count(*) from people where role in ('finance', 'admin') and disabled_at is null) > 1 as second_person,
        exists (select from contracts) as contracts,
        exists (select from sellers where account_number is not null) as sellers,
        exists (select from sales where voided_at is null) as sales,
        exists (select from payouts where status in ('sent', 'paid')) as payouts,
        exists (select from gateway_spans where not sandbox) as gateway_report,
        exists (select from bank_statements) as bank_statement,
        exists (select from closed_periods) as closed
"""
_DAYS = f"""
    select business_day as day, currency,
        coalesce(-sum(amount) filter (where kind in ('sale', 'sale_reversal', 'refund', 'refund_reversal', 'correction')
            and account in ('seller_payable', 'seller_reserve', 'fee_revenue', 'vat_payable')), 0) as sales,
        coalesce(-sum(amount) filter (where account = 'fee_revenue'), 0) as fees,
        coalesce(-sum(amount) filter (where kind = 'payout' and account = 'payouts_in_transit'), 0) as payouts
    from {REAL_DAY_TOTALS} t where business_day between %(first)s and %(last)s group by 1, 2 order by 1, 2
"""

_TEXT, _NUMBER = bindparam("text", type_=Text), bindparam("number", type_=BigInteger)
_EVENT = bindparam("event", type_=Uuid)
_IN_OUTBOX, _OF_A_PAYOUT = t.outbox.c.event_id == _EVENT, t.outbox.c.topic.like("payout.%")
_ORDER_TABLES = t.sales, t.refunds, t.orders, t.findings, t.discrepancies
# What kind of id matched, the page that shows the thing, the page's id, and the condition.
_SEARCHES = [
    *(("order", "order", table.c.order_id, table.c.order_id == _TEXT) for table in _ORDER_TABLES),
    ("order", "order", t.dead_letters.c.key, t.dead_letters.c.key == _TEXT),
    ("seller", "seller", t.sellers.c.seller_id, func.lower(t.sellers.c.seller_id) == func.lower(_TEXT)),
    ("seller", "seller", t.balances.c.seller_id, t.balances.c.seller_id == _TEXT),
    (
        "seller_name",
        "seller",
        t.sellers.c.seller_id,
        func.strpos(*(func.replace(func.lower(text), " ", "") for text in (t.sellers.c.name, _TEXT))) > 0,
    ),
    ("payment", "order", t.payments.c.order_id, t.payments.c.attempt_id == _TEXT),
    ("refund", "order", t.refunds.c.order_id, t.refunds.c.refund_id == _TEXT),
    ("refund", "order", t.payment_refunds.c.order_id, t.payment_refunds.c.refund_id == _TEXT),
    (
        "chargeback",
        "order",
        t.repayments.c.order_id,
        (t.repayments.c.kind == "chargeback") & (t.repayments.c.id == _TEXT),
    ),
    ("gateway_reference", "order", t.payments.c.order_id, t.payments.c.reference == _TEXT),
    ("gateway_reference", "order", t.gateway_lines.c.order_id, t.gateway_lines.c.reference == _TEXT),
    ("gateway_reference", "order", t.gateway_lines.c.order_id, t.gateway_lines.c.payment_reference == _TEXT),
    ("event", "order", t.saga_steps.c.order_id, t.saga_steps.c.event_id == _EVENT),
    ("event", "order", t.outbox.c.aggregate_id, _IN_OUTBOX & ~_OF_A_PAYOUT),
    ("event", "seller", t.outbox.c.aggregate_id, _IN_OUTBOX & _OF_A_PAYOUT),
    ("payout_run", "payout_run", t.payout_runs.c.run_id, t.payout_runs.c.run_id == func.upper(_TEXT)),
    ("payout", "payout", t.payouts.c.payout_id, t.payouts.c.payout_id == func.upper(_TEXT)),
    ("invoice", "seller", t.invoices.c.seller_id, t.invoices.c.number == _TEXT),
    ("adjustment", "adjustment", t.adjustments.c.adjustment_id, t.adjustments.c.adjustment_id == _TEXT),
    ("discrepancy", "discrepancy", t.discrepancies.c.id, t.discrepancies.c.id == _NUMBER),
    ("dead_letter", "dead_letter", t.dead_letters.c.id, t.dead_letters.c.id == _NUMBER),
]
_HITS = union_all(
    *(
        select(
            literal(matched).label("matched"),
            literal(page).label("page"),
            cast(id, Text).collate("C").label("id"),
        )
        .where(condition)
        .limit(MAX_HITS_OF_A_KIND)
        for matched, page, id, condition in _SEARCHES
    )
).subquery()
_NAME = select(t.sellers.c.name).where(_HITS.c.page == "seller", t.sellers.c.seller_id == _HITS.c.id)
_SEARCH = select(_HITS, _NAME.scalar_subquery().label("name"))


class PostgresOverview(PostgresStore):
    def state(self) -> OperatingState:
        now = self.clock.now()
        [state] = self.tx.records(
            OperatingState, _STATE, since=now - GRACE, paid_by=now - DELIVERY_OVERDUE_AFTER
        )
        return state

    def tasks(self) -> Tasks:
        [tasks] = self.tx.records(Tasks, _TASKS)
        return tasks

    def first_steps(self) -> FirstSteps:
        [steps] = self.tx.records(FirstSteps, _FIRST_STEPS)
        return steps

    def days(self, first: date, last: date) -> list[DayFigures]:
        return self.tx.records(DayFigures, _DAYS, first=first, last=last)

    def waiting(self, limit: int) -> list[WaitingRow]:
        query = select(*columns_of(WaitingRow, t.waiting)).order_by("since", "order_id").limit(limit)
        return self.tx.records(WaitingRow, query)

    def find(self, text: str) -> list[Hit]:
        number = re.fullmatch(r"#?([0-9]{1,18})", text)
        event = UUID(text) if re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text) else None
        hits: dict[tuple[str, str], Hit] = {}
        for hit in self.tx.records(
            Hit, _SEARCH, text=text, event=event, number=int(number[1]) if number else None
        ):
            if hit.id:
                hits.setdefault((hit.page, hit.id), hit)
        return list(hits.values())
