"""The sellers file: one seller on each row."""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from settlement.adapters.files.amounts import AmountReader
from settlement.adapters.files.cells import BadCell, refuse_ids_saved_as_numbers, shown
from settlement.adapters.files.columns import Cell, Column, Layout, optional
from settlement.adapters.files.repeats import SeenRows
from settlement.adapters.files.table import Table
from settlement.application.errors import BadFile, FileProblem
from settlement.application.ports.files import ReadOptions
from settlement.domain.errors import Invalid, Phrase
from settlement.domain.money import DECIMALS, Money
from settlement.domain.payouts.sellers import BankAccount, Seller, SellerFileRow, TaxType
from settlement.domain.tax_details import TAX_FIELDS

SELLERS = Layout(
    [
        Column("seller_id", Cell.ID, ["판매자ID", "판매자번호", "판매자코드", "셀러ID"]),
        Column("name", Cell.TEXT, ["seller_name", "판매자명", "상호", "상호명"]),
        optional("bank_code", Cell.ID, ["bic", "은행코드"]),
        optional("account_number", Cell.ID, ["iban", "계좌번호"]),
        optional("account_holder", Cell.TEXT, ["예금주", "예금주명"]),
        optional("withholding", Cell.BOOLEAN, ["원천징수", "원천징수여부"]),
        optional("business_number", Cell.ID, ["사업자번호", "사업자등록번호"]),
        optional("minimum_payout", Cell.TEXT, ["min_payout", "최소지급액"]),
        optional("minimum_currency", Cell.TEXT, ["최소지급액통화"]),
        optional("tax_type", Cell.TEXT, ["과세유형"]),
        optional("representative", Cell.TEXT, ["대표자", "대표자명", "대표자성명"]),
        optional("address", Cell.TEXT, ["주소", "사업장주소"]),
        optional("business_type", Cell.TEXT, ["업태"]),
        optional("business_item", Cell.TEXT, ["종목"]),
        optional("email", Cell.TEXT, ["이메일"]),
        optional("industry_code", Cell.ID, ["업종코드"]),
        optional("tax_details_from", Cell.DATE, ["적용일", "적용시작일"]),
    ],
    refuse_misspellings=True,
)
ACCOUNT_COLUMNS = ("bank_code", "account_number", "account_holder")
_KEPT_IF_ABSENT = ("withholding", "minimum_payout", *TAX_FIELDS)
_FRACTION = re.compile(r"\.\d|,(?!00?\b)\d\d?\b")
_BARE = re.compile(r"[\d\s.,']+")
_TAX_TYPES = {tax_type.value: tax_type for tax_type in TaxType} | {
    "일반과세자": TaxType.GENERAL,
    "간이과세자": TaxType.SIMPLIFIED,
    "면세사업자": TaxType.EXEMPT,
    "개인": TaxType.INDIVIDUAL,
}


def read_sellers(path: Path, options: ReadOptions) -> Iterator[SellerFileRow]:
    """Yield each seller once. `BadFile` may follow any row, so record nothing before the end."""
    table = Table(path, SELLERS, options)
    if missing := [name for name in ACCOUNT_COLUMNS if not table.has(name)]:
        reasons = {name: Phrase("is missing", code="column_missing", column=name) for name in missing}
        raise BadFile(path.name, [FileProblem(None, name, reason) for name, reason in reasons.items()])
    unstated = frozenset(name for name in _KEPT_IF_ABSENT if not table.has(name))
    if "minimum_payout" in unstated:
        unstated |= {"minimum_currency"}
    seen = SeenRows()

    def row(line: int, values: dict[str, Any]) -> SellerFileRow | None:
        seller = _seller(values, options)
        earlier = seen.earlier(seller.seller_id, seller, line)
        if earlier and not earlier.same_figures:
            raise Invalid(
                "seller_id",
                "{id} is on line {line} too, with other details",
                id=seller.seller_id,
                line=earlier.line,
            )
        return None if earlier else SellerFileRow(seller, unstated, line)

    yield from table.read(row)


def _seller(values: dict[str, Any], options: ReadOptions) -> Seller:
    refuse_ids_saved_as_numbers(values, "seller_id", "business_number", "industry_code")
    bank_code, number, holder = (values.pop(name, "") for name in ACCOUNT_COLUMNS)
    if number:
        values["account"] = BankAccount.as_typed(bank_code, number, holder)
    if text := values.get("tax_type"):
        if text.casefold() not in _TAX_TYPES:
            raise Invalid(
                "tax_type", "{text} is none of {choices}", text=shown(text), choices=", ".join(TaxType)
            )
        values["tax_type"] = _TAX_TYPES[text.casefold()]
    currency = values.pop("minimum_currency", "").upper() or options.currency
    if currency and currency not in DECIMALS:
        raise Invalid(
            "minimum_currency", "{text} is not an ISO 4217 code, such as KRW or USD", text=shown(currency)
        )
    if text := values.get("minimum_payout"):
        values["minimum_payout"], values["minimum_currency"] = _minimum(text, currency, options)
    return Seller(**values)


def _minimum(text: str, currency: str | None, options: ReadOptions) -> tuple[Decimal, str | None]:
    # Without a currency, one is assumed to read the digits: won, unless there is a fraction.
    read_as = currency or ("USD" if _FRACTION.search(text) else "KRW")
    try:
        amount = AmountReader(options.decimal_mark, tuple, comma_separated=False).read(text, read_as)
    except BadCell as error:
        raise Invalid("minimum_payout", error.reason) from None
    # The reader refuses another currency's sign, so a sign that it took confirms the assumption.
    return Money(amount, read_as).major, currency if _BARE.fullmatch(text) else read_as
