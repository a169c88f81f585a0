"""What must hold of orders, stock and payments at every moment, with events on their way or not."""

from settlement.adapters.postgres.checkout.sale_chargebacks import WRITE_OFFS_BOOKED
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.gauges import sql_gauge
from settlement.adapters.postgres.ledger.entries import escaped, keys_under
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.application.ports.monitor import Gauge
from settlement.domain.errors import Phrase

_PREFIX = f"('order/' || {escaped('o.order_id')} || '/')"
_STANDS = "status in ('SUCCEEDED', 'OPEN', 'LOST')"
_SHARES = "jsonb_to_recordset(shares) as share(line_id text, amount bigint, cash bigint, sold bigint, prepaid bigint, return_shipping bigint)"
_OWN_KINDS = """(
    'payment', 'payment_reversal', 'buyer_refund', 'buyer_refund_reversal', 'chargeback', 'chargeback_reversal'
)"""


def _posted(condition: str) -> str:
    return f"""(
        select coalesce(sum(amount), 0)
        from (select batch_id, entry_no, kind from ledger_entries where {keys_under(_PREFIX)} offset 0) e,
            lateral (select * from postings where batch_id = e.batch_id and entry_no = e.entry_no offset 0) p
        where {condition}
    )"""


def _sum(column: str, table: str, condition: str) -> str:
    return f"(select coalesce(sum({column}), 0) from {table} where order_id = o.order_id and {condition})"


SAGA_INVARIANTS = [
    sql_invariant(
        Phrase("Each paid order has one approved payment of its total"),
        f"""
        select 'order ' || o.order_id from orders o left join payments p on p.attempt_id = o.payment_attempt_id
        where o.total <> {_sum("amount - seller_discount - platform_discount - prepaid", "order_lines", "true")}
            or (o.paid_at is not null or o.status in ('PAID', 'COMPLETED')) and (p.order_id, p.status, p.amount, p.currency)
                is distinct from (o.order_id, 'APPROVED', o.total, o.currency)
        """,
    ),
    sql_invariant(
        Phrase("Each completed line has its sale and that sale's refunds, and no other line has any"),
        f"""
        select 'order ' || l.order_id || ', line ' || l.line_id
        from order_lines l left join (
            select * from sales where origin in ('checkout', 'sandbox') and voided_at is null
        ) s using (order_id, seller_id, line_id)
        where (l.sold, l.sold_prepaid) <> (coalesce(s.amount, 0), coalesce(s.prepaid, 0))
            or l.completed_at is not null and (
            select coalesce(sum(amount), 0) from refunds r
            where (r.order_id, r.seller_id, r.line_id) = (l.order_id, l.seller_id, l.line_id) and voided_at is null
        ) <> (
            select coalesce(sum(share.sold), 0) from repayments r, {_SHARES}
            where r.order_id = l.order_id and share.line_id = l.line_id and {_STANDS}
        )
        """,
    ),
    sql_invariant(
        Phrase("No line is refunded beyond what was paid, and a full refund returns exactly that"),
        f"""
        select 'order ' || l.order_id || ', line ' || l.line_id from (
            select order_id, share.line_id, sum(share.amount) as amount, sum(share.cash) as cash,
                coalesce(sum(share.prepaid), 0) as points, coalesce(sum(share.return_shipping), 0) as kept
            from repayments, {_SHARES} where status = 'PENDING' or {_STANDS} group by 1, 2
        ) taken join order_lines l using (order_id, line_id),
            lateral (select l.amount - seller_discount - platform_discount as price) p
        where taken.amount > l.amount or cash > price - prepaid or points > prepaid
            or taken.amount = l.amount and cash + points + kept <> price
        """,
    ),
    sql_invariant(
        Phrase(
            "The prepaid account holds, for each paid order, the points that were spent and not given back"
        ),
        f"""
        select 'order ' || order_id from orders o
        where {_posted("account = 'prepaid'")} <> case when paid_at is null then 0 else
            {_sum("prepaid", "order_lines", "true")} - {_sum("share.prepaid", f"repayments, {_SHARES}", _STANDS)} end
        """,
    ),
    sql_invariant(
        Phrase("Each refund of an order has its refund at the gateway"),
        """
        select 'order ' || r.order_id || ', refund ' || r.id
        from repayments r left join payment_refunds g on (g.order_id, g.refund_id) = (r.order_id, r.id)
        where r.kind = 'refund' and (g.amount is distinct from r.cash or r.status = 'SUCCEEDED' and g.succeeded_at is null)
        """,
    ),
    sql_invariant(
        Phrase("The gateway owes, for each order, what it took less what it gave back"),
        f"""
        select 'order ' || order_id from orders o
        where {_posted(f"account = 'gateway_receivable' and kind in {_OWN_KINDS}")}
            <> {_sum("amount", "payments", "approved_at is not null")} - {_sum("cash", "repayments", _STANDS)}
                - {_sum("amount", "payment_refunds", "status = 'SUCCEEDED' and (unwanted or written_off)")}
        """,
    ),
    sql_invariant(
        Phrase("Buyer funds hold, for each settled order, only what is neither sold nor refunded"),
        f"""
        select 'order ' || order_id from orders o
        where not exists (
            select from sales s where s.order_id = o.order_id and s.voided_at is null and (
                select coalesce(sum(gross - return_shipping), 0) from settlements t
                where (t.order_id, t.seller_id, t.line_id) = (s.order_id, s.seller_id, s.line_id)
            ) <> s.amount - (
                select coalesce(sum(amount), 0) from refunds r where voided_at is null
                    and (r.order_id, r.seller_id, r.line_id) = (s.order_id, s.seller_id, s.line_id)
            )
        ) and -{_posted("account = 'buyer_funds'")} <> held - recovered
            + {_sum("amount", "payments", "approved_at is not null and attempt_id is distinct from o.payment_attempt_id")}
            - {_sum("amount", "payment_refunds", "status = 'SUCCEEDED' and unwanted")}
        """,
    ),
    sql_invariant(
        Phrase("Each stock level is the sum of its movements, and reserves only what orders hold"),
        """
        select 'SKU ' || sku from stock s
        left join (select sku, sum(on_hand) as on_hand, sum(reserved) as reserved from stock_movements group by 1) m using (sku)
        left join (
            select key collate "C" as sku, sum(value::bigint) as held from reservations, jsonb_each_text(quantities)
            where state = 'reserved' group by 1
        ) r using (sku)
        where (s.on_hand, s.reserved, s.reserved) <> (coalesce(m.on_hand, 0), coalesce(m.reserved, 0), coalesce(held, 0))
        """,
    ),
    WRITE_OFFS_BOOKED,
]

_OPEN = """(
    select 'payment' as kind, coalesce(expected_by, requested_at) as since, needs_person from payments
    where (needs_person or status in ('PENDING', 'PROCESSING'))
        and (needs_person or not open_to_buyer or expected_by <= now())
    union all
    select 'refund', requested_at, needs_person from payment_refunds
    where needs_person or status in ('PENDING', 'PROCESSING')
) open"""


def saga_gauges(database: Database) -> list[Gauge]:
    return [
        sql_gauge(
            database,
            "payments_unresolved_count",
            "Payment attempts and refunds with no outcome yet.",
            f"select count(*) from {_OPEN}",
        ),
        sql_gauge(
            database,
            "payments_oldest_unresolved_age_seconds",
            "Age of the oldest payment attempt with no outcome yet.",
            f"select greatest(extract(epoch from now() - min(since)), 0) from {_OPEN} where kind = 'payment'",
        ),
        sql_gauge(
            database,
            "payments_needing_person_count",
            "Payment attempts, refunds and orders that await a person.",
            f"select count(*) + (select count(*) from orders where owed_back > 0) from {_OPEN} where needs_person",
        ),
    ]
