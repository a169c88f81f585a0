"""The sellers whom a debit may have paid, going by its amount alone."""

from collections.abc import Sequence

from settlement.adapters.postgres.payouts.sellers import PostgresSellers
from settlement.adapters.postgres.store import PostgresStore
from settlement.domain.money import Money
from settlement.domain.reconciliation.lost_payouts import Unsent, signs_by_amount
from settlement.domain.reconciliation.transfers import OpenLine, PayeeSign

# A draft gathers items before anything is sent, so none that could be paid twice is missed.
_UNSENT = """
    with items as materialized (
        select * from payout_items where not sandbox and first_due <= %(day)s and (
            payout_id is null
            or payout_id = any(array(select payout_id from payouts where status in ('draft', 'approved')))
        )
    ), postings as (
        select seller_id, currency, last_due as due_on, amount, batch_id, entry_no, payout_id
        from items where batch_id is not null
        union all
        select p.seller_id, p.currency, due_on, p.amount, p.batch_id, p.entry_no, payout_id
        from items i join gathered_batches g using (gathering)
            join payable_postings p on (p.batch_id, p.seller_id, p.currency) = (g.batch_id, i.seller_id, i.currency)
        where i.batch_id is null and due_on between first_due and least(last_due, %(day)s)
    )
    select p.seller_id, p.currency, due_on, greatest(due_on, business_day) as happened_on,
        sum(p.amount)::bigint as amount, run_id
    from postings p left join ledger_entries using (batch_id, entry_no) left join payouts using (payout_id)
    group by 1, 2, 3, 4, 6
"""


def amount_signs(store: PostgresStore, debits: Sequence[OpenLine]) -> set[PayeeSign]:
    unsent = store.tx.records(Unsent, _UNSENT, day=max(line.day for line in debits))
    sellers = PostgresSellers(store.tx, store.clock, store.batch).get({each.seller_id for each in unsent})
    return signs_by_amount(unsent, sellers, (Money(-line.amount, line.currency) for line in debits))
