"""A statement's headings."""

from settlement.application.accounting.wording import Language, Phrase

_WORDS = {
    "seller_id": Phrase("Seller ID", "판매자 ID"),
    "currency": Phrase("Currency", "통화"),
    "booked_on": Phrase("Date", "일자"),
    "occurred_on": Phrase("Occurred on", "발생일"),
    "kind": Phrase("Type", "구분"),
    "order_id": Phrase("Order", "주문번호"),
    "line_id": Phrase("Line", "품목"),
    "reference": Phrase("Reference", "참조번호"),
    "description": Phrase("Description", "내용"),
    "due_on": Phrase("Due", "정산예정일"),
    "gross": Phrase("Gross", "판매금액"),
    "seller_discount": Phrase("Discount", "판매자 할인"),
    "fee": Phrase("Fee", "수수료"),
    "vat": Phrase("VAT", "부가세"),
    "reserve": Phrase("Reserve", "유보금"),
    "withholding": Phrase("Withheld", "원천징수"),
    "transfer": Phrase("Transferred", "이체금액"),
    "other": Phrase("Other", "기타"),
    "amount": Phrase("Net", "정산금액"),
    "balance": Phrase("Balance", "잔액"),
    "reserve_balance": Phrase("Reserve balance", "유보금 잔액"),
    "title": Phrase("Settlement statement", "정산 내역서"),
    "seller": Phrase("Seller", "판매자"),
    "business_number": Phrase("Business no.", "사업자등록번호"),
    "period": Phrase("Period", "정산 기간"),
    "issued": Phrase("Issued", "발행일"),
    "earned": Phrase("Net activity", "기간 중 정산금액"),
    "paid": Phrase("Paid out", "지급액"),
    "summary": Phrase("Balance summary", "정산 요약"),
    "activity": Phrase("Activity", "상세 내역"),
    "no_activity": Phrase("Nothing was booked in this period.", "이 기간에는 거래 내역이 없습니다."),
    "total": Phrase("Total", "합계"),
    "sales": Phrase("Sales", "판매"),
    "refunds": Phrase("Refunds", "환불"),
    "discounts": Phrase("Your discounts", "판매자 부담 할인"),
    "fees": Phrase("Fees", "수수료"),
    "vat_on_fees": Phrase("VAT on fees", "수수료 부가세"),
    "to_reserve": Phrase("Held in reserve", "유보금 적립"),
    "from_reserve": Phrase("Released from reserve", "유보금 해제"),
    "others": Phrase("Adjustments and other", "조정 및 기타"),
    "tax_withheld": Phrase("Tax withheld", "원천징수 세액"),
    "transfers": Phrase("Transfers to your bank", "계좌 이체"),
    "position": Phrase("At the end of the period", "기말 현황"),
    "payable": Phrase("Balance to be paid out", "지급 예정 잔액"),
    "in_reserve": Phrase("In reserve", "유보금 잔액"),
    "owed": Phrase("Total held for you", "총 보유 금액"),
    "owing": Phrase(
        "A negative balance is taken from your next payouts.", "음수 잔액은 다음 지급액에서 차감됩니다."
    ),
    "footnote": Phrase(
        "Amounts are in {currency} and dates in {zone} time. A line that arrived after its month was "
        "closed is shown on the first open day, with its own date. This statement is not a tax invoice.",
        "금액은 {currency}, 일자는 {zone} 기준입니다. 월 마감 후 접수된 거래는 마감되지 않은 첫날에 "
        "발생일과 함께 표시됩니다. 본 내역서는 세금계산서가 아닙니다.",
    ),
}


def statement_words(language: Language) -> dict[str, str]:
    return {key: phrase.say(language) for key, phrase in _WORDS.items()}
