"""What the API, the commands and the console read of the saga."""

from collections.abc import Sequence

from sqlalchemy import select, tuple_, union_all

from settlement.adapters.postgres.records import columns_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import chargebacks, sale_chargebacks, stock
from settlement.application.checkout.views import (
    OWED_BACK,
    UNDELIVERED,
    ChargebackRow,
    RefundRow,
    TimelineStep,
    Unresolved,
)
from settlement.application.ports.operations import GRACE
from settlement.domain.checkout.buyer_money import CHARGEBACK_PREFIX
from settlement.domain.checkout.orders import DELIVERY_OVERDUE_AFTER
from settlement.domain.checkout.stock import Level

# Of a payment or a refund.
SLOW_OR_NEEDS_PERSON = """
    (needs_person or status in ('PENDING', 'PROCESSING')) and (needs_person or coalesce(expected_by, requested_at) <= %(since)s)
"""
# Each with what buyer funds hold of it. A line that is refunded whole has nothing to deliver.
UNDELIVERED_LINES = """(
    select order_id, line_id, o.status, l.amount - seller_discount - platform_discount - back.cash as held,
        currency, paid_at
    from order_lines l join orders o using (order_id), lateral (
        select coalesce(sum(share.cash + coalesce(share.prepaid, 0)), 0)::bigint as cash, sum(share.unsold) as unsold
        from repayments r, jsonb_to_recordset(shares) as share(line_id text, cash bigint, prepaid bigint, unsold bigint)
        where r.order_id = l.order_id and share.line_id = l.line_id and r.status in ('SUCCEEDED', 'OPEN', 'LOST')
    ) back
    where wait_for_delivery and delivered_at is null and not confirmed
        and o.status = 'PAID' and paid_at <= %(paid_by)s and back.unsold is distinct from l.amount
) undelivered"""


class PostgresSagaReports(PostgresStore):
    def timeline(self, order_id: str) -> list[TimelineStep]:
        return self.tx.records(
            TimelineStep,
            """
            select id, type, %(order_id)s as order_id, at as occurred_at, data from (
                select event_id::text as id, type, occurred_at as at, data, batch_id, id as place
                from saga_steps where order_id = %(order_id)s
                union all
                select concat_ws('/', seller_id, line_id, step), 'settlement.' || kind, recorded_at,
                    jsonb_build_object(
                        'order_id', order_id, 'seller_id', seller_id, 'line_id', line_id, 'currency', currency,
                        'amount', seller_amount, 'settlement_date', settlement_date
                    ), batch_id, step
                from settlements where order_id = %(order_id)s
            ) steps order by batch_id, type like 'settlement.%%', place, id
            """,
            order_id=order_id,
        )

    def unresolved(self, after: tuple[str, str, str] | None = None, limit: int = 1000) -> list[Unresolved]:
        kind, order_id, id = after or ("", "", "")
        return self.tx.records(
            Unresolved,
            f"""
            select * from (
                select 'payment' collate "C" as kind, order_id, attempt_id as id, status, amount, currency,
                    reference, requested_at as since, needs_person, failure as reason, version,
                    false as needs_refund_account
                from payments where {SLOW_OR_NEEDS_PERSON}
                union all
                select 'refund', order_id, refund_id, status, amount, currency, reference, requested_at,
                    needs_person, failure, version, needs_account
                from payment_refunds where {SLOW_OR_NEEDS_PERSON}
                union all
                select 'owed_back', order_id, payment_attempt_id, status, owed_back, currency, '', paid_at, true,
                    %(owed_back)s, 0, false
                from orders where owed_back > 0
                union all
                select 'undelivered', order_id, line_id, status, held, currency, '', paid_at, true, %(undelivered)s, 0, false
                from {UNDELIVERED_LINES}
            ) each where (kind, order_id, id) > (%(kind)s, %(order_id)s, %(id)s)
            order by kind, order_id, id limit %(limit)s
            """,
            since=self.clock.now() - GRACE,
            paid_by=self.clock.now() - DELIVERY_OVERDUE_AFTER,
            owed_back=OWED_BACK,
            undelivered=UNDELIVERED,
            kind=kind,
            order_id=order_id,
            id=id,
            limit=limit,
        )

    def level(self, sku: str) -> Level | None:
        return self.tx.record(Level, select(stock).filter_by(sku=sku))

    def levels(self, after: str, limit: int = 1000) -> list[Level]:
        return self.tx.records(
            Level, select(stock).where(stock.c.sku > after).order_by(stock.c.sku).limit(limit)
        )

    def chargebacks(
        self, after: tuple[str, str], limit: int = 1000, order_id: str = "", status: str = ""
    ) -> list[ChargebackRow]:
        tables = chargebacks, sale_chargebacks
        both = union_all(*(select(*columns_of(ChargebackRow, table)) for table in tables)).subquery()
        key = both.c.order_id, both.c.chargeback_id
        wanted = {name: value for name, value in (("order_id", order_id), ("status", status)) if value}
        query = select(both).filter_by(**wanted).where(tuple_(*key) > after)
        return self.tx.records(ChargebackRow, query.order_by(*key).limit(limit))

    def refunds(self, after: Sequence[str], limit: int, order_id: str) -> list[RefundRow]:
        wanted = "order_id = %(only)s" if order_id else "order_id >= %(order)s"
        key = "(%(order)s, %(seller)s, %(line)s, %(refund)s)"
        return self.tx.records(
            RefundRow,
            f"""
            (
                select order_id, '' collate "C" as seller_id, '' collate "C" as line_id, id as refund_id, r.status,
                    cash as amount, currency, requested_at as at
                from repayments r join orders using (order_id)
                where kind = 'refund' and {wanted} and (order_id, '', '', id) > {key} order by 1, 4 limit %(limit)s
            ) union all (
                select order_id, seller_id, line_id, refund_id, case when voided_at is null then 'RECORDED' else 'VOID' end,
                    amount, currency, completed_at
                from refunds k
                where {wanted} and (order_id, seller_id, line_id, refund_id) > {key}
                    and not starts_with(refund_id, %(chargeback)s)
                    and not exists (select from orders where order_id = k.order_id)
                order by 1, 2, 3, 4 limit %(limit)s
            ) order by 1, 2, 3, 4 limit %(limit)s
            """,
            **dict(zip(("order", "seller", "line", "refund"), after, strict=True)),
            only=order_id,
            chargeback=CHARGEBACK_PREFIX,
            limit=limit,
        )
