"""The transfers that a bank statement should show, as SQL with the columns of `Transfer`."""

from settlement.adapters.postgres.reconciliation.sides import LINE_KEY, day_of


def _seen(key: str) -> str:
    return f"exists (select from bank_matches where transfer = {key})"


# Only a rail that takes a file draws on our own account. The others pay from a balance of theirs.
_PAYOUTS = f"""
    select *, 'payout/' || payout_id as sent_key, 'payout/' || payout_id || '/return' as return_key,
        {day_of("sent_at")} as sent_on, run_id in (select run_id from payout_files) as from_bank,
        array[account_holder, (select name from sellers where seller_id = p.seller_id), seller_id] as known_as
    from payouts p where sent_at >= %(since)s
"""
_OF_INTEREST = "(payout_id = any(%(payout_ids)s::text[]) or amount = any(%(amounts)s::bigint[]))"

SELLER_PAYOUTS = f"""
    select sent_key as key, currency, -amount as amount, sent_on as day, from_bank and status <> 'returned' as due,
        seller_id, payout_id, known_as, 'payout_run/' || run_id as series, status <> 'sent' as booked,
        {_seen("sent_key")} as seen
    from ({_PAYOUTS}) p where not {_seen("sent_key")} and (from_bank or status = 'sent') or {_OF_INTEREST}
    union all
    select return_key, currency, amount, sent_on, status = 'returned' and {_seen("sent_key")},
        seller_id, payout_id, known_as, null, status = 'returned', {_seen("return_key")}
    from ({_PAYOUTS}) p where status = 'returned' and not {_seen("return_key")} or {_OF_INTEREST}
"""

_PAYOUT_LINES = f"""
    select {LINE_KEY} as key, currency, -amount as amount, {day_of("occurred_at")} as day, payout_id
    from gateway_lines l where kind = 'payout' and amount <> 0 and occurred_at >= %(since)s
"""

# Where a gateway lists no payout, a deposit is the net of the lines that name its day, or of whole
# days' lines. What a deposit has covered is taken off, since more lines may come for the same day.
DEPOSITS = f"""
    with listed as ({_PAYOUT_LINES}), days as (
        select currency, payout_on is not null as dated, coalesce(payout_on, {day_of("occurred_at")}) as day,
            sum(amount - fee) as amount
        from gateway_lines
        where occurred_at >= %(since)s and kind not in ('payout', 'adjustment')
            and report_id not in (select report_id from gateway_spans where sandbox)
            and (currency, payout_id) not in (select currency, payout_id from listed where payout_id <> '')
            and (payout_on is not null or currency not in (select currency from listed))
        group by 1, 2, 3
    )
    select key, currency, amount, day, true as due, payout_id as reference, null as series, true as booked,
        {_seen("key")} as seen
    from listed
    union all
    select prefix || (covered.times + 1), currency, (d.amount - covered.amount)::bigint, day,
        dated and d.amount > covered.amount, '', case when dated then 'deposits' else 'charges' end, false, false
    from days d,
        concat_ws('/', 'deposit', currency, case when dated then 'on' else 'for' end, day, '') prefix,
        lateral (
            select count(*) as times, coalesce(sum(amount), 0) as amount from bank_matches
            where transfer > prefix and transfer < prefix || '~'
        ) covered
    where d.amount <> covered.amount and abs(d.amount) < 1e18 and not exists (
        select from listed l where (l.currency, l.amount) = (d.currency, d.amount) and abs(l.day - d.day) <= 3
    )
"""
