"""SQL that leads from a ledger entry `e` back to what caused it."""

from settlement.adapters.postgres.source_keys import ABOUT_A_SALE, key_part

# The day under which an entry is shown. A late one falls on the first day of its open period.
BOOKED_ON = "greatest(e.business_day, e.period)"
# For a table with a sale's key.
OF_ITS_SALE = (
    f"{ABOUT_A_SALE} and order_id = {key_part(2)} and seller_id = {key_part(4)} and line_id = {key_part(5)}"
)
# For a row of that sale: whether the entry was booked for it.
ITS_OWN_ROW = f"(kind = e.kind and reference = {key_part(7)})"


def posted_on(account: str) -> str:
    return f"coalesce(sum(amount) filter (where account = '{account}'), 0)"
