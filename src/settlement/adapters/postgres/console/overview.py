"""What the console's home shows. Nothing here reads more as the books grow."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from settlement.adapters.postgres.saga.reports import SLOW_OR_NEEDS_PERSON
from settlement.adapters.postgres.store import Store
from settlement.application.safety_net import GRACE


class Standing(NamedTuple):
    """Counts are of what is still open."""

    discrepancies: int
    dead_letters: int
    unresolved: int
    waiting: int
    unpublished: int
    oldest_unpublished: datetime | None
    runs_to_approve: int
    runs_to_send: int
    payouts_unanswered: int
    adjustments: int
    gateway_through: date | None
    bank_through: date | None
    failed_jobs: list[str]
    failed_invariants: list[str]
    verified_at: datetime | None


class DayFigures(NamedTuple):
    day: date
    currency: str
    sales: int = 0  # less refunds and the sellers' own discounts
    fees: int = 0
    payouts: int = 0


_STANDING = f"""
    select (select count(*) from discrepancies where status = 'open'),
        (select count(*) from dead_letters where status = 'open'),
        (select count(*) from payments where {SLOW_OR_NEEDS_PERSON})
        + (select count(*) from payment_refunds where {SLOW_OR_NEEDS_PERSON})
            + (select count(*) from orders where owed_back > 0),
        (select count(*) from waiting),
        (select count(*) from outbox where status = 'PENDING'),
        (select created_at from outbox where status = 'PENDING' order by id limit 1),
        (select count(distinct run_id) from payouts where status = 'draft'),
        (select count(distinct run_id) from payouts where status = 'approved'),
        (select count(*) from payouts where status = 'sent'),
        (select count(*) from adjustments where status = 'proposed')
            + (select count(*) from contract_corrections where status = 'proposed'),
        (select max(last_day) from gateway_spans),
        (select max(last_day) from bank_statements),
        array(select job || ': ' || error from job_runs where error is not null order by job),
        coalesce((select failed from verifications order by id desc limit 1), '{{}}'),
        (select finished_at from verifications order by id desc limit 1)
"""


class PostgresOverview(Store):
    def standing(self) -> Standing:
        return Standing._make(self.tx.row(_STANDING, since=self.clock.now() - GRACE))

    def days(self, first: date, last: date) -> list[DayFigures]:
        rows = self.tx.rows(
            """
            select business_day, currency,
                -sum(amount) filter (where kind in ('sale', 'refund', 'refund_reversal', 'correction')
                    and account in ('seller_payable', 'seller_reserve', 'fee_revenue', 'vat_payable')),
                -sum(amount) filter (where account = 'fee_revenue'),
                -sum(amount) filter (where kind = 'payout' and account = 'payouts_in_transit')
            from day_totals where business_day between %(first)s and %(last)s group by 1, 2 order by 1, 2
            """,
            first=first,
            last=last,
        )
        return [DayFigures(day, currency, *(int(s or 0) for s in sums)) for day, currency, *sums in rows]

    def reconciliations(self, limit: int, *, id: int | None = None, current: bool = False) -> Sequence[Any]:
        """The latest first. `current` leaves out the unfinished, and those that only went over older days."""
        return self.tx.rows(
            """
            select r.*, (select count(*) from findings where run_id = r.id and not repaired) as unrepaired
            from reconciliation_runs r
            where (%(id)s::bigint is null or id = %(id)s)
                and (not %(current)s or finished_at is not null and last_day >= started_at::date - 2)
            order by id desc limit %(limit)s
            """,
            id=id,
            current=current,
            limit=limit,
        )

    def waiting(self, limit: int) -> Sequence[Any]:
        return self.tx.rows("select * from waiting order by since, order_id limit %(limit)s", limit=limit)
