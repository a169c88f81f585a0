"""SQL that takes in a report: which lines are known, whose order each is, and what its fee should be."""

from settlement.adapters.postgres.reconciliation.sides import LINE_KEY, day_of
from settlement.application.reconciliation.ports import Check

NAMED_ORDER = "coalesce(stated_order_id, order_id)"
_LIKENESS = "kind, named_order, amount, currency, occurred_at"
# Each line of the report that we have already, with the fee that it had then.
FIND_KNOWN = f"""
    create temp table known on commit drop as
    with by_reference as (
        select n.line, o.fee from gateway_lines n, lateral (
            select fee from gateway_lines o
            where o.reference <> '' and (o.reference, o.kind, o.amount, o.currency) = (n.reference, n.kind, n.amount, n.currency)
                and (o.report_id, o.line) < (n.report_id, n.line)
            order by o.report_id, o.line limit 1
        ) o
        where n.report_id = %(id)s and n.reference <> ''
    ), earlier as (
        select *, {NAMED_ORDER} as named_order from gateway_lines
        where report_id < %(id)s and occurred_at >= %(start)s and occurred_at < %(end)s
    )
    select * from by_reference
    union all
    select n.line, o.fee from (
        select *, row_number() over (partition by {_LIKENESS} order by fee, line) as nth
        from (select *, order_id as named_order from gateway_lines) l
        where report_id = %(id)s and exists (select from earlier)
            and not exists (select from by_reference where line = l.line)
    ) n join (
        select *, row_number() over (partition by {_LIKENESS} order by reference <> '', fee) as nth from earlier
    ) o using ({_LIKENESS}, nth)
    where n.reference = '' or o.reference = ''
"""
# A report that was first read without its order ids may be read again with them.
LEARN_ORDERS = """
    update gateway_lines o set order_id = n.order_id from gateway_lines n
    where o.order_id = '' and o.reference <> '' and n.report_id = %(id)s and n.order_id <> '' and n.reference <> ''
        and (o.reference, o.kind, o.amount, o.currency) = (n.reference, n.kind, n.amount, n.currency)
"""

# Toss knows an order by an id of its payment attempt, and a Stripe refund only by its payment.
_BY_PAYMENT = """
    from payments named where report_id = %(id)s and stated_order_id is null and named.order_id <> l.order_id
"""
_NO_SUCH_ORDER = """
    not exists (select from orders where order_id = l.order_id) and not exists (select from sales where order_id = l.order_id)
"""
BY_OUR_PAYMENTS = (
    f"{_BY_PAYMENT} and named.reference = l.payment_reference and named.reference <> ''",
    f"{_BY_PAYMENT} and named.reference = l.order_id and named.reference <> '' and {_NO_SUCH_ORDER}",
    f"{_BY_PAYMENT} and named.attempt_id = l.order_id and {_NO_SUCH_ORDER}",
)
BY_OTHER_LINES = """
    from gateway_lines named where l.order_id = '' and l.kind not in ('fee', 'payout') and named.order_id <> ''
        and named.payment_reference = l.payment_reference and named.payment_reference <> '' and l.payment_reference <> ''
"""

# A fee is known by its line's contents, so that it is the same in every file that has it.
_FEE_KEY = "concat_ws('/', 'fee', kind, coalesce(nullif(reference, ''), order_id || '/' || occurred_at), amount, fee)"
FEE_FACTS = f"{_FEE_KEY} as key, order_id, currency, {day_of('occurred_at')} as day, line, fee"
FEES_AGAINST = f"""
    select * from (
        select {FEE_FACTS}, (
            select least(greatest(fee, low + floor(low * %(vat)s)), high + ceil(high * %(vat)s)) as nearest
            from unnest(%(rates)s::numeric[]) rate, lateral (
                select floor(amount * rate) + fixed as low, ceil(amount * rate) + fixed as high
                from round(%(fixed)s * 10::numeric ^ (%(decimals)s::jsonb ->> currency)::int) fixed
            ) bounds
            order by abs(fee - (amount * rate + low - floor(amount * rate)) * (1 + %(vat)s)) limit 1
        ) as agreed
        from gateway_lines where report_id = %(id)s and kind = 'charge'
    ) charges
    where fee <> agreed or key in (select key from discrepancies where raised_by = '{Check.FEES}' and status = 'open')
"""

# A deposit that was matched with charges is booked already. The payout joins it, with no amount of its own.
UNBOOKED_PAYOUTS = f"""
    with payouts as (
        select {LINE_KEY} as key, currency, -amount as amount, occurred_at, line from gateway_lines l
        where report_id = %(id)s and kind = 'payout' and amount <> 0
    ), deposits as (
        select line_id, sum(amount) as amount from bank_matches
        where line_id in (select line_id from bank_matches where transfer like 'deposit/%%')
        group by 1 having bool_and(transfer like 'deposit/%%')
    ), received as (
        insert into bank_matches
        select distinct on (line_id) key, line_id, 0, 'gateway', %(now)s from (
            select distinct on (key) key, line_id
            from payouts p join deposits d using (amount) join bank_lines b on b.id = line_id
                join bank_statements s on (s.id, s.currency) = (statement_id, p.currency)
            where b.booked_at between occurred_at - interval '2 days' and occurred_at + interval '7 days'
            order by key, b.booked_at
        ) pairs
        returning transfer
    )
    select key, currency, amount, occurred_at from payouts where key not in (select transfer from received) order by line
"""
