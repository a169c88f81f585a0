"""The adjustments file and the opening balances file."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from settlement.adapters.files.cells import refuse_ids_saved_as_numbers, shown
from settlement.adapters.files.columns import Cell, Column, Layout, optional
from settlement.adapters.files.headers import plain
from settlement.adapters.files.sources import refusal
from settlement.adapters.files.table import Table
from settlement.application.ports.files import ReadOptions
from settlement.domain.adjustments.adjustments import (
    Adjustment,
    AdjustmentType,
    AdjustmentVat,
    Direction,
    parse_vat_rate,
    usual_direction,
)
from settlement.domain.adjustments.opening import OpeningBalance
from settlement.domain.errors import Invalid, Phrase
from settlement.domain.ledger import Account

T = TypeVar("T")

# Both files are checked whole, in memory.
MAX_ADJUSTMENTS = 100_000
MAX_OPENING_BALANCES = 500_000

_SELLER = ["판매자ID", "판매자번호", "판매자코드", "판매자", "셀러ID"]
_AMOUNT, _CURRENCY = Column("amount", Cell.AMOUNT, ["금액"]), Column("currency", Cell.CURRENCY, ["통화"])
_DUE_ON = optional("due_on", Cell.DATE, ["due_date", "지급예정일", "정산예정일"])

ADJUSTMENTS = Layout(
    [
        Column("adjustment_id", Cell.ID, ["조정번호", "조정ID"]),
        Column("seller_id", Cell.ID, _SELLER),
        Column("type", Cell.TEXT, ["유형", "조정유형"]),
        _AMOUNT,
        _CURRENCY,
        Column("vat", Cell.TEXT, ["부가세", "부가세구분"]),
        Column("reason", Cell.TEXT, ["사유"]),
        optional("direction", Cell.TEXT, ["방향", "구분"]),
        optional("vat_rate", Cell.TEXT, ["부가세율"]),
        optional("order_id", Cell.ID, ["order_no", "order_number", "주문번호"]),
        _DUE_ON,
        optional("occurred_on", Cell.DATE, ["귀속일"]),
    ],
    refuse_misspellings=True,
)
OPENING_BALANCES = Layout(
    [
        Column("account", Cell.TEXT, ["계정"]),
        optional("seller_id", Cell.ID, _SELLER),
        _AMOUNT,
        _CURRENCY,
        _DUE_ON,
    ],
    refuse_misspellings=True,
)

_TYPES = dict(
    zip(
        AdjustmentType,
        ["패널티", "반품배송비", "광고비", "서비스이용료", "보상금", "프로모션", "기초잔액", "기타"],
        strict=True,
    )
)
_DIRECTIONS = {Direction.CHARGE: "차감", Direction.CREDIT: "지급"}
_VAT = {AdjustmentVat.NONE: "없음", AdjustmentVat.INCLUDED: "포함", AdjustmentVat.ON_TOP: "별도"}
_ACCOUNTS = {
    Account.SELLER_PAYABLE: "payable 미지급금",
    Account.SELLER_RESERVE: "reserve 유보금",
    Account.BANK: "예금",
    Account.GATEWAY_RECEIVABLE: "PG미수금",
}


def read_adjustments(path: Path, options: ReadOptions) -> dict[int, Adjustment]:
    """By line. A row that is repeated exactly counts once."""
    seen: dict[str, tuple[int, Adjustment]] = {}

    def build(line: int, values: dict[str, Any]) -> tuple[int, Adjustment] | None:
        adjustment = _adjustment(values)
        first, earlier = seen.setdefault(adjustment.adjustment_id, (line, adjustment))
        if earlier != adjustment:
            raise Invalid(
                "adjustment_id",
                "{id} is on line {line} too, with other figures",
                id=adjustment.adjustment_id,
                line=first,
            )
        return (line, adjustment) if first == line else None

    return _at_most(MAX_ADJUSTMENTS, path, Table(path, ADJUSTMENTS, options).read(build))


def read_opening_balances(path: Path, options: ReadOptions) -> dict[int, OpeningBalance]:
    lines: dict[str, int] = {}

    def build(line: int, values: dict[str, Any]) -> tuple[int, OpeningBalance]:
        refuse_ids_saved_as_numbers(values, "seller_id")
        values["account"] = _choice("account", values["account"], _ACCOUNTS)
        balance = OpeningBalance(**values)
        if (first := lines.setdefault(balance.source_key, line)) != line:
            what = (
                Phrase("{balance} for {day}", balance=balance.name, day=balance.due_on)
                if balance.due_on
                else balance.name
            )
            raise Invalid(
                "account", "{what} is on line {line} too; give one row with the total", what=what, line=first
            )
        return line, balance

    return _at_most(MAX_OPENING_BALANCES, path, Table(path, OPENING_BALANCES, options).read(build))


def _adjustment(values: dict[str, Any]) -> Adjustment:
    refuse_ids_saved_as_numbers(values, "adjustment_id", "seller_id")
    values["type"] = type = _choice("type", values["type"], _TYPES)
    values["vat"] = _choice("vat", values["vat"], _VAT)
    direction = values.get("direction")
    values["direction"] = _choice("direction", direction, _DIRECTIONS) if direction else usual_direction(type)
    if rate := values.get("vat_rate"):
        # A workbook shows 10% and holds 0.1.
        values["vat_rate"] = Fraction(rate) if re.fullmatch(r"0(\.\d{1,6})?", rate) else parse_vat_rate(rate)
    return Adjustment(**values)


def _choice(field: str, text: str, other_words: Mapping[T, str]) -> T:
    for choice, words in other_words.items():
        if plain(text) in map(plain, [str(choice), *words.split()]):
            return choice
    raise Invalid(
        field, "{text} is none of {choices}", text=shown(text), choices=", ".join(map(str, other_words))
    )


def _at_most(limit: int, path: Path, rows: Iterator[tuple[int, T]]) -> dict[int, T]:
    by_line = dict(islice(rows, limit + 1))
    if len(by_line) > limit:
        raise refusal(
            path, "has more than {limit:,} rows; split it, keeping each seller's rows together", limit=limit
        )
    return by_line
