"""The postings that no paid payout holds, read without gathering them. The cost follows their number."""

from settlement.adapters.postgres.ledger.entries import ABOUT_A_SALE, key_part

_STILL_OPEN = """(
    payout_id is null
    or payout_id = any(array(select payout_id from payouts where status in ('draft', 'approved', 'sent')))
)"""
_THEIRS = "seller_id > %(after)s and (%(through)s::text is null or seller_id <= %(through)s)"

# What a payout carries to the next stands for no posting, so it has no entry.
_POSTINGS = f"""
    with items as materialized (
        select * from payout_items where {_STILL_OPEN} and not released and not sandbox and {_THEIRS}
    )
    select payout_id, seller_id, currency, batch_id, entry_no, first_due as due_on, amount
    from items where batch_id is not null
    union all
    select i.payout_id, p.seller_id, p.currency, p.batch_id, p.entry_no, p.due_on, p.amount
    from items i join gathered_batches g using (gathering)
        join payable_postings p on (p.batch_id, p.seller_id, p.currency) = (g.batch_id, i.seller_id, i.currency)
    where i.batch_id is null and p.due_on between i.first_due and i.last_due
    union all
    select null, seller_id, currency, batch_id, entry_no, due_on, amount from payable_postings
    where {_THEIRS} and batch_id = any(array(
        select batch_id from (
            select batch_id from seals where number > (select coalesce(max(sealed_through), 0) from gatherings)
            union all
            select batch_id from unsealed_batches
        ) committed where not exists (select from gathered_batches g where g.batch_id = committed.batch_id)
    ))
"""

UNPAID = f"""
    with sums as (
        select p.seller_id, p.currency, p.payout_id, held.order_id,
            case when held.order_id is not null then {key_part(5)} end as line_id,
            case when p.payout_id is null and p.due_on > %(today)s then p.due_on end as due_on,
            sum(p.amount) as amount, coalesce(sum(p.amount) filter (where since <= %(late)s), 0) as late,
            min(since) filter (where since <= %(late)s and p.amount > 0) as oldest
        from ({_POSTINGS}) p
            left join ledger_entries e using (batch_id, entry_no)
            left join json_to_recordset(%(held)s) held(seller_id text, order_id text)
                on held.seller_id = p.seller_id and {ABOUT_A_SALE} and held.order_id = {key_part(2)},
            lateral (select coalesce(case when %(from_sale)s then e.business_day end, p.due_on) as since) age
        where not exists (
            select from sales s where origin = 'sandbox' and s.seller_id = p.seller_id and {ABOUT_A_SALE}
                and s.order_id = {key_part(2)}
        )
        group by 1, 2, 3, 4, 5, 6
    )
    select sums.*, (select status from payouts where payout_id = sums.payout_id) as status from sums
    where seller_id in (select seller_id from sums where late > 0)
    order by seller_id, currency, oldest, payout_id, order_id, line_id, due_on
"""
