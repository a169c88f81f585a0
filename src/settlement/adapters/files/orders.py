"""The orders file: one sale or refund on each row."""

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import fields, replace
from functools import partial
from hashlib import file_digest
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

from settlement.adapters.files.cells import TRUE_WORDS, refuse_ids_saved_as_numbers, shown
from settlement.adapters.files.columns import Cell, Column, Layout, optional
from settlement.adapters.files.repeats import SeenRows
from settlement.adapters.files.table import Table
from settlement.application.ports.files import AmendingRow, OrderRow, ReadOptions
from settlement.application.transactions import batches
from settlement.domain.errors import Invalid, Phrase
from settlement.domain.fields import check_id
from settlement.domain.settling.amendments import AmendmentRow
from settlement.domain.settling.sales import Refund, Sale, SaleOrRefund
from settlement.domain.spelling import BARE_DISCOUNTS

_WHOSE_DISCOUNT = Phrase("does not say who bears the discount", code="whose_discount")

_FIGURES = Layout(
    [
        Column("order_id", Cell.ID, ["order_no", "order_number", "주문번호", "주문ID"]),
        Column("seller_id", Cell.ID, ["판매자ID", "판매자번호", "판매자코드", "판매자", "셀러ID"]),
        Column("amount", Cell.AMOUNT, ["금액", "판매금액", "주문금액", "상품금액"]),
        Column("currency", Cell.CURRENCY, ["currency_code", "통화", "통화코드"]),
        Column("completed_at", Cell.TIME, ["구매확정일시", "구매확정일", "완료일시", "완료일"]),
        optional("line_id", Cell.ID, ["상품주문번호", "품목번호", "항목번호"]),
        optional("kind", Cell.TEXT, ["거래구분", "거래유형"]),
        # Often something else, such as the product's type. Read only so that no refund passes for a sale.
        optional("type", Cell.TEXT, ["transaction_type", "구분"], spelling_matters=False),
        optional("refund_id", Cell.ID, ["환불번호", "환불ID", "취소번호"]),
        optional("category", Cell.TEXT, ["카테고리"]),
        optional(
            "seller_discount",
            Cell.AMOUNT,
            ["seller_discount_amount", "판매자할인", "판매자할인금액", "판매자부담할인"],
        ),
        optional(
            "platform_discount",
            Cell.AMOUNT,
            ["platform_discount_amount", "플랫폼할인", "플랫폼할인금액", "플랫폼부담할인"],
        ),
        optional("product", Cell.TEXT, ["상품명"]),
        optional("tax_free_amount", Cell.AMOUNT, ["면세금액"]),
        optional("payment_method", Cell.TEXT, ["결제수단"]),
        optional("paid_at", Cell.TIME, ["결제일시", "결제일"]),
        # A bare 포인트 or 적립금 is left out, since it may be what the buyer earned.
        optional("prepaid", Cell.AMOUNT, ["prepaid_amount", "선불결제금액", "포인트사용액", "적립금사용액"]),
        optional("return_shipping", Cell.AMOUNT, ["return_shipping_fee", "반품배송비"]),
    ],
    refuse_misspellings=True,
    refused_headings=dict.fromkeys(BARE_DISCOUNTS, _WHOSE_DISCOUNT),
)
_WAS_SELLER = optional("was_seller_id", Cell.ID, ["기존판매자ID", "이전판매자ID", "원판매자ID"])
_VOID = optional("void", Cell.BOOLEAN, ["무효", "무효여부"])
AMENDMENTS = replace(_FIGURES, columns=[*_FIGURES.columns, _WAS_SELLER, _VOID])
# An orders file's are read only so that no amendment passes for a new sale.
ORDERS = replace(
    _FIGURES,
    columns=[
        *_FIGURES.columns,
        *(replace(column, cell=Cell.TEXT, spelling_matters=False) for column in (_WAS_SELLER, _VOID)),
    ],
)
SALE_WORDS = frozenset({"sale", "판매", "매출"})
REFUND_WORDS = frozenset({"refund", "환불", "취소", "반품"})
_REFUND_FIELDS = [field.name for field in fields(Refund)]


def read_orders(path: Path, options: ReadOptions) -> Iterator[OrderRow]:
    """Yield each sale and refund once. `BadFile` may follow any row, so record nothing before the end."""
    yield from Table(path, ORDERS, options).read(partial(_order_row, SeenRows()))


def read_amendments(path: Path, options: ReadOptions) -> Iterator[AmendmentRow]:
    yield from Table(path, AMENDMENTS, options).read(partial(_amendment_row, SeenRows()))


def digest_of(path: Path, *reading: object) -> str:
    with path.open("rb") as file:
        digest = file_digest(file, "sha256")
    digest.update(repr(reading).encode())
    return digest.hexdigest()


def _amendment_row(seen: SeenRows, line: int, values: dict[str, Any]) -> AmendmentRow | None:
    refuse_ids_saved_as_numbers(values, "was_seller_id")
    was_seller_id, void = values.pop("was_seller_id", None), values.pop("void", False)
    if was_seller_id:
        check_id("was_seller_id", was_seller_id)
    row = _order_row(seen, line, values, (was_seller_id, void))
    return row and AmendmentRow(line, row.item, was_seller_id, void)


def _order_row(seen: SeenRows, line: int, values: dict[str, Any], more: Hashable = None) -> OrderRow | None:
    """`more` is what else a repeated row must agree on."""
    moves, voids = values.pop("was_seller_id", None), values.pop("void", None)
    item = _sale_or_refund(values)
    refund_id = values.get("refund_id", "")
    identified = "line_id" in values or bool(refund_id)
    key = f"{item.order_id}\0{item.seller_id}\0{item.line_id}\0{refund_id}"
    earlier = seen.earlier(key, (item, identified, more), line)
    if earlier is None:
        amends = moves not in (None, item.seller_id) or (voids and voids.casefold() in TRUE_WORDS)
        return (AmendingRow if amends else OrderRow)(line, item)
    if not identified:
        raise Invalid(
            "line_id",
            "order {order} and seller {seller} are on line {line} too, so this "
            "could be a duplicate or a second item; give each item a line_id",
            code="line_id_needed",
            order=item.order_id,
            seller=item.seller_id,
            line=earlier.line,
        )
    if not earlier.same_figures:
        what = Phrase("refund {id} of {sale}", id=refund_id, sale=item.key) if refund_id else item.key
        column = "refund_id" if refund_id else "line_id"
        raise Invalid(
            column,
            "{what} is on line {line} of the file too, with other figures",
            what=what,
            line=earlier.line,
        )
    return None


def _sale_or_refund(values: dict[str, Any]) -> SaleOrRefund:
    if values.pop("type", "").casefold() in REFUND_WORDS and "kind" not in values:
        raise Invalid("type", "says that this is a refund", code="refund_by_type")
    refuse_ids_saved_as_numbers(values, "order_id", "seller_id", "line_id", "refund_id")
    kind = values.pop("kind", "sale").casefold()
    if kind in SALE_WORDS:
        if "refund_id" in values:
            raise Invalid(
                "kind", "the row has a refund_id, so set its kind to refund, or clear the refund_id"
            )
        if values.pop("return_shipping", 0):
            raise Invalid("return_shipping", "belongs on a refund's row, and this is a sale")
        return Sale(**values)
    if kind not in REFUND_WORDS:
        raise Invalid("kind", "{text} is neither sale nor refund", text=shown(kind))
    if "refund_id" not in values:
        raise Invalid("refund_id", "a refund needs one, so that it is never applied twice")
    return Refund(**{name: values[name] for name in _REFUND_FIELDS if name in values})


class SpooledRows:
    """Keeps the rows in a temporary file."""

    def __init__(self, rows: Iterable[OrderRow], advance: Callable[[int], object]) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._kinds_at: dict[int, set[str]] = {}  # in the batch that starts at each offset
        self.count = 0
        try:
            for batch in batches(rows):
                self._kinds_at[self._file.tell()] = {row.item.kind for row in batch}
                pickle.dump(batch, self._file)
                self.count += len(batch)
                advance(len(batch))
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[OrderRow]:
        return chain.from_iterable(map(self._batch_at, self._kinds_at))

    def of_kind(self, kind: str) -> Iterator[OrderRow]:
        offsets = (offset for offset, kinds in self._kinds_at.items() if kind in kinds)
        return (row for offset in offsets for row in self._batch_at(offset) if row.item.kind == kind)

    def _batch_at(self, offset: int) -> list[OrderRow]:
        self._file.seek(offset)
        batch: list[OrderRow] = pickle.load(self._file)
        return batch
