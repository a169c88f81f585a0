"""What no paid payout holds, read without gathering it.

A bundle is read from `payable_totals`, which has its postings by day. Only a seller with a held order is read posting
by posting, since that order's must be told apart.
"""

from settlement.adapters.postgres.database import Lock, Transaction, array_of
from settlement.adapters.postgres.ledger.entries import ABOUT_A_SALE, key_part
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.ledger.running_totals import GIVEN_BATCHES, RunningTotals
from settlement.adapters.postgres.payouts.items import BUNDLED_POSTINGS, ITEMS_LOCK, UNGATHERED_BATCHES
from settlement.domain.errors import Phrase

_STILL_OPEN = """not released and not sandbox and (
    payout_id is null
    or payout_id = any(array(select payout_id from payouts where status in ('draft', 'approved', 'sent')))
)"""
_THEIRS = "seller_id > %(after)s and (%(through)s::text is null or seller_id <= %(through)s)"
_HAS_HELD_ORDER = "seller_id = any(array(select seller_id from held))"
# For the posting `p` of the entry `e`.
_IS_REAL = f"""not exists (
    select from sales s where origin = 'sandbox' and s.seller_id = p.seller_id and {ABOUT_A_SALE}
        and s.order_id = {key_part(2)}
)"""
_KEY = "after_gathering, seller_id, currency, due_on, business_day"


def _gathering_before(gathering: str) -> str:
    """For none, the latest."""
    return f"(select coalesce(max(id), 0) from gatherings where id < coalesce({gathering}, {2**63 - 1}))"


def _by_day(batches: str, sellers: str) -> str:
    return f"""
        select gathering, {_gathering_before("gathering")} as after_gathering, seller_id, currency, due_on, business_day,
            sum(amount) as amount, bool_or(amount > 0) as has_credit
        from {batches}
            left join lateral (select gathering from gathered_batches where batch_id = b.id offset 0) g on true
            cross join lateral (select * from payable_postings where batch_id = b.id and {sellers} offset 0) p
            cross join lateral (select * from ledger_entries where (batch_id, entry_no) = (b.id, p.entry_no) offset 0) e
        where {_IS_REAL}
        group by gathering, seller_id, currency, due_on, business_day
    """


# What a payout carries to the next stands for no posting, so it has no entry.
_POSTINGS = f"""
    select payout_id, seller_id, currency, batch_id, entry_no, first_due as due_on, amount
    from items where batch_id is not null
    union all
    select i.payout_id, p.seller_id, p.currency, p.batch_id, p.entry_no, p.due_on, p.amount
    from (select * from items where batch_id is null and {_HAS_HELD_ORDER}) i, {BUNDLED_POSTINGS} p
    union all
    select null, seller_id, currency, batch_id, entry_no, due_on, amount from payable_postings
    where exists (select from held) and {_HAS_HELD_ORDER} and batch_id = any({UNGATHERED_BATCHES})
"""
_DAY = "t.seller_id, t.currency, t.due_on, t.business_day, t.amount, t.has_credit"
_IN_THE_BUNDLE = (
    "(t.seller_id, t.currency) = (i.seller_id, i.currency) and t.due_on between i.first_due and i.last_due"
)
_DAYS = f"""
    select i.payout_id, {_DAY} from items i, lateral (
        select * from payable_totals t
        where after_gathering = {_gathering_before("i.gathering")} and {_IN_THE_BUNDLE} offset 0
    ) t where i.batch_id is null
    union all
    select null, {_DAY} from payable_totals t where after_gathering = {_gathering_before("null")} and {_THEIRS}
    union all
    select i.payout_id, {_DAY} from lacking t, lateral (
        select payout_id from payout_items i
        where batch_id is null and gathering = t.gathering and {_IN_THE_BUNDLE} and not released and not sandbox offset 0
    ) i where i.payout_id is null or i.payout_id in (select payout_id from items)
    union all
    select null, {_DAY} from lacking t where gathering is null
"""

UNPAID = f"""
    with held as materialized (
        select * from json_to_recordset(%(held)s) held(seller_id text collate "C", order_id text collate "C")
        where order_id is not null and {_THEIRS}
    ), items as materialized (
        select * from payout_items where {_STILL_OPEN} and {_THEIRS}
    ), lacking as materialized (
        {_by_day(RunningTotals.PAYABLES.lacking_batches, _THEIRS)}
    ), parts as (
        select p.payout_id, p.seller_id, p.currency, p.due_on, e.business_day, p.amount, p.amount > 0 as has_credit,
            held.order_id, case when held.order_id is not null then {key_part(5)} end as line_id
        from ({_POSTINGS}) p
            left join lateral (
                select * from ledger_entries where (batch_id, entry_no) = (p.batch_id, p.entry_no) offset 0
            ) e on true
            left join held on held.seller_id = p.seller_id and {ABOUT_A_SALE} and held.order_id = {key_part(2)}
        where {_IS_REAL}
        union all
        select *, null, null from ({_DAYS}) days where not {_HAS_HELD_ORDER}
    ), sums as (
        select seller_id, currency, payout_id, order_id, line_id,
            case when payout_id is null and due_on > %(today)s then due_on end as due_on,
            sum(amount) as amount, coalesce(sum(amount) filter (where since <= %(late)s), 0) as late,
            min(since) filter (where since <= %(late)s and has_credit) as oldest
        from parts, lateral (select coalesce(case when %(from_sale)s then business_day end, due_on) as since) age
        group by 1, 2, 3, 4, 5, 6
    )
    select sums.*, (select status from payouts where payout_id = sums.payout_id) as status from sums
    where seller_id in (select seller_id from sums where late > 0)
    order by seller_id, currency, oldest, payout_id, order_id, line_id, due_on
"""

_ADD_UP = f"""
    insert into payable_totals as kept ({_KEY}, amount, has_credit)
    select {_KEY}, amount, has_credit from ({_by_day(GIVEN_BATCHES, "true")}) news
    on conflict ({_KEY})
    do update set amount = kept.amount + excluded.amount, has_credit = kept.has_credit or excluded.has_credit
"""
PAYABLE_TOTALS_HOLD = sql_invariant(
    Phrase("Running totals of payables equal their postings"),
    f"""
    select concat_ws(' ', 'seller', seller_id, currency, 'due', due_on) from payable_totals kept full join (
        select {_KEY}, sum(amount) as amount, bool_or(has_credit) as has_credit
        from ({_by_day(RunningTotals.PAYABLES.added_batches, "true")}) days group by {_KEY}
    ) posted using ({_KEY})
    where (kept.amount, kept.has_credit) is distinct from (posted.amount, posted.has_credit)
    """,
)


def add_up_payables(tx: Transaction) -> int:
    """Returns the number of batches. While nobody gathers, one that is not gathered yet is sure to be in the next."""
    if not tx.try_lock(Lock.JOB, ITEMS_LOCK):
        return 0
    if batch_ids := RunningTotals.PAYABLES.take_batches(tx):
        tx.execute(_ADD_UP, batches=array_of(batch_ids))
    return len(batch_ids)
