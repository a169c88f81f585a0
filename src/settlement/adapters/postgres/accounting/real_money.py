"""SQL that leads from a ledger entry `e` back to what caused it.

An entry is the sandbox's by what caused it, so no stored entry needs a mark. Real totals are the
checkpoints less those entries: their cost follows the sandbox's orders, and not the real ones.
"""

from settlement.adapters.postgres.ledger.entries import ABOUT_A_SALE, escaped, key_part, keys_under
from settlement.adapters.postgres.ledger.reversals import at_or_under

# The day under which an entry is shown. A late one falls on the first day of its open period.
BOOKED_ON = "greatest(e.business_day, e.period)"
ITS_ORDER = f"case when e.source_key like 'order/%%' then {key_part(2)} end"
# For a table with a sale's key.
OF_ITS_SALE = (
    f"{ABOUT_A_SALE} and order_id = {key_part(2)} and seller_id = {key_part(4)} and line_id = {key_part(5)}"
)
# For a row of that sale: whether the entry was booked in its turn, and whether for that very row.
IN_ITS_TURN = "turn::text = coalesce(nullif(split_part(e.source_key, '/', 8), ''), '0')"
ITS_OWN_ROW = f"(kind = e.kind and reference = {key_part(7)} and {IN_ITS_TURN})"


def posted_on(account: str) -> str:
    return f"coalesce(sum(amount) filter (where account = '{account}'), 0)"


# Those that it paid, and those that no other gateway was asked to.
_SANDBOX_ORDERS = """
    select distinct order_id from payments p join orders using (order_id)
    where gateway = 'sandbox' and (
        origin = 'sandbox'
        or not exists (select from payments where order_id = p.order_id and gateway <> 'sandbox')
    )
"""
_SANDBOX_ENTRIES = f"""
    with sandbox_orders as ({_SANDBOX_ORDERS})
    select e.* from (
        select 'order/' || {escaped("order_id")} || '/' as prefix from sandbox_orders
        union all
        select 'payout/' || payout_id || '/' from payout_runs join payouts using (run_id) where sandbox
    ) causes, lateral (select * from ledger_entries where {keys_under("prefix")} offset 0) e
    union all
    select e.* from sandbox_orders join discrepancies d using (order_id),
        lateral ({at_or_under("'discrepancy/' || d.id")}) e
"""
SANDBOX_POSTINGS = f"""
    select business_day, period, kind, p.* from ({_SANDBOX_ENTRIES}) e, lateral (
        select * from postings where (batch_id, entry_no) = (e.batch_id, e.entry_no) offset 0
    ) p
"""


def _less_sandbox(view: str, columns: str) -> str:
    return f"""(
        select {columns}, sum(amount) as amount from (
            select {columns}, amount, 1 as weight from {view}
            union all
            select {columns}, -sum(amount), -1 from ({SANDBOX_POSTINGS}) s group by {columns}
        ) sides
        group by {columns} having sum(amount) <> 0 or sum(weight) > 0
    )"""


# For the entry `e`.
IS_REAL = f"not exists (select from ({_SANDBOX_ENTRIES}) s where (s.batch_id, s.entry_no) = (e.batch_id, e.entry_no))"
# The same for a few entries: it goes from each to its cause, and so does not read all that the sandbox has done.
IS_REAL_BY_ITS_CAUSE = f"""not exists (
    select from (
        select case split_part(e.source_key, '/', 1) when 'order' then {key_part(2)} when 'discrepancy' then (
            select order_id from discrepancies where id = substring(e.source_key from '^discrepancy/([0-9]+)(/|$)')::bigint
        ) end as id offset 0
    ) cause, lateral (select from ({_SANDBOX_ORDERS}) o where order_id = cause.id offset 0) o
    union all
    select from payouts join payout_runs using (run_id)
    where sandbox and starts_with(e.source_key, 'payout/') and payout_id = split_part(e.source_key, '/', 2) offset 0
)"""
REAL_BALANCES = _less_sandbox("balances", "seller_id, currency, account")
REAL_DAY_TOTALS = _less_sandbox("day_totals", "business_day, period, kind, currency, account, fee_name")
REAL_SELLER_PERIODS = _less_sandbox("seller_periods", "seller_id, currency, period, account")
