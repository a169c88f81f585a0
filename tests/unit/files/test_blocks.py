"""Tidy blocks are read a column at a time, which must never change what a file means."""

from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from settlement.adapters.files.columns import Cell, Column, Layout
from settlement.adapters.files.headers import match_header
from settlement.adapters.files.row_reader import RowReader
from settlement.application.ports.files import ReadOptions

LAYOUT = Layout(
    [
        Column("id", Cell.ID),
        Column("amount", Cell.AMOUNT, required=False),
        Column("currency", Cell.CURRENCY),
        Column("at", Cell.TIME),
    ]
)
CELLS = [
    ["o-1", "007", "1e5", "1E+5", " o-2 ", "a\nb", '="01"', "주문", ""],
    ["10", "-10", "007", "10.50", "-0.05", "1,234", "1\n2", "-", "١٢", ""],
    ["KRW", "USD", "usd", "KWD", ""],
    [
        "2026-03-02T10:00:00+09:00",
        "2026-03-02 10:00:00Z",
        "2026-02-30T10:00:00Z",
        "2026-03-02",
        "2026-03-02T10:00:00.25Z",
        "",
    ],
]


@given(
    st.lists(st.tuples(*map(st.sampled_from, CELLS)).map(list), min_size=1, max_size=2),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([None, "USD"]),
)
def test_a_block_is_read_as_its_rows_would_be_or_not_at_all(rows, mark, currency):
    options = ReadOptions(timezone=ZoneInfo("Asia/Seoul"), decimal_mark=mark, currency=currency)
    header = match_header(1, ["id", "amount", "currency", "at"], LAYOUT, options)
    reader = RowReader(LAYOUT, header, options, currency, lambda *kinds: [], ",")
    assert reader.read_block([["o-1", "5", "KRW", "2026-03-02"]])
    if block := reader.read_block(rows):
        assert list(block) == [reader.read(row) for row in rows]
