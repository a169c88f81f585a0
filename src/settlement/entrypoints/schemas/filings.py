"""Filings as workbooks. No official template has been seen: docs/filings.md says where each layout is from."""

from collections.abc import Iterator, Sequence
from datetime import date
from io import BytesIO
from typing import IO, Any
from zipfile import ZipFile

from settlement.application.ports.files import TableRows, TableWriter
from settlement.domain.accounting.filings import (
    Filed,
    Filing,
    FilingKind,
    IncomeFacts,
    SalesFacts,
    SetAside,
    nationality,
)
from settlement.domain.money import Money
from settlement.domain.tax_details import TaxDetails
from settlement.entrypoints.wording import Wording

INVOICES_PER_FILE = 100
INCOME_TAX_PERCENT = 3

Row = list[str | int | None]
Sheet = tuple[str, Sequence[str], TableRows]

_PARTY = "등록번호", "종사업장번호", "상호", "성명", "사업장주소", "업태", "종목"
_ITEM = "일자", "품목", "규격", "수량", "단가", "공급가액", "세액", "품목비고"
_INVOICE = (
    *("전자(세금)계산서 종류", "작성일자"),
    *(f"공급자 {heading}" for heading in (*_PARTY, "이메일")),
    *(f"공급받는자 {heading}" for heading in (*_PARTY, "이메일1", "이메일2")),
    *("공급가액 합계", "세액 합계", "비고"),
    *(f"{heading}{number}" for number in range(1, 5) for heading in _ITEM),
    *("현금", "수표", "어음", "외상미수금", "영수(01),청구(02)"),
)
_NOTE_ROWS = 5
_SALES = (
    *("일련번호", "판매대행연월", "결제구분", "건수", "금액", "사업자등록번호", "상호", "성명"),
    *("관리번호", "생년월일", "아이디", "전화번호", "휴대전화번호"),
)
_INCOME = (
    *("일련번호", "귀속연도", "귀속월", "업종코드", "소득자 성명", "주민(사업자)등록번호", "내외국인"),
    *("지급액", "세율", "소득세", "지방소득세", "판매자ID"),
)
_ASIDE = "판매자ID", "상호", "등록번호", "문서·월", "통화", "금액", "세액", "사유"


def ending_of(kind: FilingKind) -> str:
    return "zip" if kind is FilingKind.INVOICES else "xlsx"


def name_of(filing: Filing[Any]) -> str:
    return f"{filing.kind}-{filing.period}"


def write_filing(tables: TableWriter, out: IO[bytes], filing: Filing[Any], korean: Wording) -> None:
    rest: list[Sheet] = [
        (title, _ASIDE, [_aside(row, korean) for row in rows])
        for title, rows in (("별도 신고", filing.apart), ("정보 부족", filing.lacking))
        if rows
    ]
    if filing.kind is FilingKind.INVOICES:
        _write_invoices(tables, out, filing, rest)
        return
    numbered, ours = enumerate(filing.filed, 1), filing.marketplace
    if filing.kind is FilingKind.SALES:
        main: Sheet = "판매대행 자료", _SALES, ([serial, *_sales(row)] for serial, row in numbered)
    else:
        main = "간이지급명세서", _INCOME, ([serial, *_income(row, filing.first)] for serial, row in numbered)
    totals: Row = [filing.period, len(filing.filed), filing.amount, filing.tax]
    filer = "제출자", (*_PARTY, "기간", "행 수", "금액 합계", "세액 합계"), [[*_party(ours), *totals]]
    tables.write_xlsx(out, [main, filer, *rest])


def _write_invoices(tables: TableWriter, out: IO[bytes], filing: Filing[None], rest: list[Sheet]) -> None:
    """A workbook that is to be uploaded holds nothing else."""

    def workbooks() -> Iterator[tuple[str, list[Sheet]]]:
        for number, start in enumerate(range(0, len(filing.filed), INVOICES_PER_FILE), 1):
            notes: list[Row] = [[f"{filing.period} 수수료 세금계산서 ({number})"], *[[]] * (_NOTE_ROWS - 1)]
            rows = [_invoice(row, filing) for row in filing.filed[start : start + INVOICES_PER_FILE]]
            yield f"{number:03}", [("엑셀업로드양식", (), [*notes, _INVOICE, *rows])]
        if rest:
            yield "not-for-upload", rest

    with ZipFile(out, "w") as archive:
        for part, sheets in workbooks():
            tables.write_xlsx(workbook := BytesIO(), sheets)
            archive.writestr(f"{name_of(filing)}-{part}.xlsx", workbook.getvalue())


def _party(party: TaxDetails) -> Row:
    return [
        *(party.business_number, None, party.name, party.representative),
        *(party.address, party.business_type, party.business_item),
    ]


def _invoice(row: Filed[None], filing: Filing[None]) -> Row:
    """An ordinary invoice (01), marked as paid (01), since fees are deducted from what the seller is owed."""
    ours, (_, number, _, fee, vat) = filing.marketplace, row.item
    item: Row = [f"{filing.last:%d}", f"{filing.period} 판매 수수료", None, None, None, fee, vat, None]
    cells: Row = [
        *("01", f"{filing.last:%Y%m%d}", *_party(ours), ours.email),
        *(*_party(row.party), row.party.email, None, fee, vat, number, *item),
    ]
    return [*cells, *[None] * (len(_INVOICE) - len(cells) - 1), "01"]


def _sales(row: Filed[SalesFacts]) -> Row:
    """A person is named by birth date, and never by the whole resident number."""
    item, party, facts = row
    number, born = (
        (None, (party.business_number or "")[:6]) if party.is_person else (party.business_number, None)
    )
    return [
        *(item.reference.replace("-", ""), facts.payment_type, facts.sales, item.amount, number),
        *(party.name, party.representative, None, born, item.seller_id, None, None),
    ]


def _income(row: Filed[IncomeFacts], month: date) -> Row:
    item, party, facts = row
    return [
        *(f"{month:%Y}", f"{month:%m}", party.industry_code, party.representative, party.business_number),
        *(nationality(party), item.amount, INCOME_TAX_PERCENT, *facts, item.seller_id),
    ]


def _aside(row: SetAside, korean: Wording) -> list[Any]:
    amounts = (Money(amount, row.currency).major for amount in (row.amount, row.tax))
    return [
        row.seller_id,
        row.seller_name,
        row.business_number,
        row.reference,
        row.currency,
        *amounts,
        korean.say(row.reason),
    ]
