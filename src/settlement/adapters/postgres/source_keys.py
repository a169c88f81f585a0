"""`key_of` in SQL: building a ledger entry's source key, and taking one apart."""


def escaped(column: str) -> str:
    """The column as one part of a key."""
    return f"replace(replace({column}, '%%', '%%25'), '/', '%%2F')"


def key_part(position: int) -> str:
    """One part of the key of the entry `e`, as it was given to `key_of`."""
    return f"replace(replace(split_part(e.source_key, '/', {position}), '%%2F', '/'), '%%25', '%%')"


# Whether the key of the entry `e` is order/<order>/sale/<seller>/<line>/...
ABOUT_A_SALE = "(e.source_key like 'order/%%' and split_part(e.source_key, '/', 3) = 'sale')"
# `SaleKey.ledger_prefix` of the sale `k`.
LEDGER_PREFIX = (
    f"('order/' || {escaped('k.order_id')} || '/sale/' || {escaped('k.seller_id')}"
    f" || '/' || {escaped('k.line_id')} || '/')"
)
