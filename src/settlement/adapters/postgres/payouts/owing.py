"""Where a seller's or a sale's postings stand, read without gathering them."""

from settlement.adapters.postgres.ledger.entries import ABOUT_A_SALE, LEDGER_PREFIX, key_part, keys_under
from settlement.adapters.postgres.payouts.items import BUNDLED_POSTINGS, UNGATHERED_BATCHES

_SELLERS = "seller_id = any(%(sellers)s::text[])"

# The cost follows what these sellers are still owed, and not what they have been paid.
UNSENT = f"""
    with items as materialized (
        select * from payout_items where {_SELLERS} and not released and (
            payout_id is null
            or payout_id = any(array(select payout_id from payouts where status in ('draft', 'approved') and {_SELLERS}))
        )
    ), unsent as (
        select payout_id, seller_id, currency, batch_id, entry_no, first_due as due_on, amount, sandbox
        from items where batch_id is not null
        union all
        select i.payout_id, p.seller_id, p.currency, p.batch_id, p.entry_no, p.due_on, p.amount, false
        from items i, {BUNDLED_POSTINGS} p where i.batch_id is null
        union all
        select null, seller_id, currency, batch_id, entry_no, due_on, amount, false from payable_postings
        where {_SELLERS} and batch_id = any({UNGATHERED_BATCHES})
    ), parts as (
        select p.seller_id, p.currency, p.payout_id, p.amount, greatest(p.due_on, %(today)s) as due_on, held.order_id,
            case when held.order_id is not null then e.line_id end as line_id,
            p.sandbox or coalesce((
                select origin = 'sandbox' from sales s
                where (s.order_id, s.seller_id, s.line_id) = (e.order_id, p.seller_id, e.line_id)
            ), false) as sandbox
        from unsent p left join lateral (
            select {key_part(2)} as order_id, {key_part(5)} as line_id from ledger_entries e
            where (batch_id, entry_no) = (p.batch_id, p.entry_no) and {ABOUT_A_SALE} offset 0
        ) e on true
        left join json_to_recordset(%(held)s) held(seller_id text, order_id text)
            on held.seller_id = p.seller_id and held.order_id = e.order_id
    )
    select seller_id, currency, sandbox, payout_id, order_id, line_id, max(due_on) as due_on, sum(amount) as amount,
        null as returned_in, null as stage, null as waits_for
    from parts group by 1, 2, 3, 4, 5, 6, case when payout_id is null then due_on end
    having sum(amount) <> 0 order by seller_id, currency, 7, payout_id, order_id, line_id
"""

# Whether the item `i` is the posting `p` of the gathering `g`, or a bundle that holds it.
_IS_IT = "(i.batch_id, i.entry_no, i.position) = (p.batch_id, p.entry_no, p.position)"
_HOLDS_IT = """
    i.batch_id is null and (i.gathering, i.seller_id, i.currency) = (g.gathering, p.seller_id, p.currency)
    and p.due_on between i.first_due and i.last_due
"""

OF_SALES = f"""
    select k.seller_id, k.currency, k.origin = 'sandbox' as sandbox, k.order_id, k.line_id,
        coalesce(part.amount, 0) as amount, part.due_on, part.payout_id, part.returned_in, w.reason as waits_for,
        case when part.reserved then 'reserved' when part.amount is not null then null
            when k.voided_at is not null then 'void' when not exists (
                select from settlements t where (t.order_id, t.seller_id, t.line_id) = (k.order_id, k.seller_id, k.line_id)
            ) then 'unsettled' when k.origin = 'paid_elsewhere' then 'paid_elsewhere' else 'nothing'
        end as stage
    from sales k left join lateral (
        select reserved, payout_id, sum(amount) as amount, max(returned_in) as returned_in,
            case when payout_id is null and not reserved then greatest(max(due_on), %(today)s) else max(due_on) end as due_on
        from (
            select account = 'seller_reserve' as reserved, -amount as amount, due_on, coalesce(
                (select payout_id from payout_items i where {_IS_IT} and i.batch_id is not null and not released),
                (select payout_id from payout_items i where account = 'seller_payable' and {_HOLDS_IT} and not released)
            ) as payout_id, (
                select max(payout_id) from payouts r join payout_items i using (payout_id)
                where account = 'seller_payable' and r.seller_id = p.seller_id and status = 'returned'
                    and ({_IS_IT} or {_HOLDS_IT})
            ) as returned_in
            from (select batch_id, entry_no from ledger_entries where {keys_under(LEDGER_PREFIX)} offset 0) e
                cross join lateral (
                    select * from postings where (batch_id, entry_no) = (e.batch_id, e.entry_no) offset 0
                ) p left join gathered_batches g on g.batch_id = p.batch_id
            where account in ('seller_payable', 'seller_reserve') and p.seller_id = k.seller_id offset 0
        ) posted
        group by reserved, payout_id, case when payout_id is null and not reserved then greatest(due_on, %(today)s) end
        having sum(amount) <> 0
    ) part on true
    left join lateral (
        select reason from waiting w
        where (w.order_id, w.seller_id, w.line_id, w.refund_id) = (k.order_id, k.seller_id, k.line_id, '')
    ) w on true
    where k.order_id = any(%(orders)s::text[]) and k.seller_id = coalesce(%(seller)s, k.seller_id)
    order by array_position(%(orders)s::text[], k.order_id::text), k.seller_id, k.line_id, part.reserved, part.payout_id, part.due_on
"""
