"""Many keys or rows as one query parameter, and columns picked by name at the speed of a tuple."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import JSON, Row, Table, cast, func, literal, literal_column, select
from sqlalchemy.dialects.postgresql import Insert, insert

from settlement.adapters.postgres.database import as_json
from settlement.domain.settling.sales import SaleKey

KEY_COLUMNS = ", ".join(SaleKey._fields)
# A table `k` of the keys in the parameter `keys`, in their order.
KEYS = """(
    select split_part(key, E'\\t', 1) as order_id, split_part(key, E'\\t', 2) as seller_id,
        split_part(key, E'\\t', 3) as line_id
    from string_to_table(%(keys)s, E'\\n') key
) k"""
SAME_SELLER = "order_id = k.order_id and seller_id = k.seller_id"
SAME_LINE = f"{SAME_SELLER} and line_id = k.line_id"


def stands(row: str) -> str:
    """SQL for whether a settlement row, under this name, came after its sale was last reversed."""
    return f"""not exists (
        select from settlements undone where undone.kind = 'sale_reversal' and undone.step >= {row}.step
            and (undone.order_id, undone.seller_id, undone.line_id) = ({row}.order_id, {row}.seller_id, {row}.line_id)
    )"""


def count_standing(kind: str) -> str:
    """SQL that counts a group's sales or refunds, less those that are reversed."""
    return f"count(*) filter (where kind = '{kind}') - count(*) filter (where kind = '{kind}_reversal')"


def with_earlier_sale(row: str) -> str:
    """SQL that joins a settlement row to the amendment that reversed it, for `as_booked`."""
    return f"""left join amendments amended on {row}.step between amended.first_step and amended.last_step
        and (amended.order_id, amended.seller_id, amended.line_id) = ({row}.order_id, {row}.seller_id, {row}.line_id)"""


def as_booked(field: str, type: str = "text") -> str:
    """A field of the sale `s`, as it was when the row was booked."""
    return f"case when amended.id is null then s.{field} else (amended.was ->> '{field}')::{type} end"


def packed(keys: Iterable[SaleKey]) -> str:
    """Ids hold no control characters, so tabs and line breaks can separate them."""
    return "\n".join(map("\t".join, keys))


def unpacked(keys: str | None) -> set[SaleKey]:
    return {SaleKey(*key.split("\t")) for key in keys.split("\n")} if keys else set()


def for_each_key(query: str) -> str:
    """Look each key up by index. "offset 0" keeps the planner from scanning the table instead."""
    return f"select found.* from {KEYS}, lateral ({query} offset 0) found"


def key_in(row: Row[Any]) -> SaleKey:
    return SaleKey(row.order_id, row.seller_id, row.line_id)


def picker(names: Sequence[str], among: Sequence[str]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """Takes two or more values by name from each row whose columns are `among`."""
    return itemgetter(*map(among.index, names))


def insert_all(table: Table, rows: Sequence[Mapping[str, object]]) -> Insert:
    """Far quicker to build than `values(rows)`, and it also refuses a name that is no column."""
    names = list(rows[0]) if rows else table.c.keys()
    given = func.json_populate_recordset(
        literal_column(f"null::{table.name}"), cast(literal(as_json(rows)), JSON)
    )
    return insert(table).from_select(names, select(given.table_valued(*names)))
