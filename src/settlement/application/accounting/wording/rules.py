"""The sentence for each rule that an explanation's steps name."""

from settlement.application.accounting.wording import Phrase

_CONTRACT = {
    "own_contract": Phrase("the seller's own", "판매자 개별 계약"),
    "default_contract": Phrase("the default for the currency", "기본 계약"),
    "replaced_contract": Phrase("terms that have been replaced since", "이후 변경된 계약 조건"),
    "category_fee": Phrase("has a fee of its own", "카테고리별 수수료 적용"),
    "fee_on_gross": Phrase("{rate} of the gross, {rounding}", "판매금액의 {rate}, {rounding}"),
    "fee_on_discounted": Phrase(
        "{rate} of the gross less the seller's discount, {rounding}",
        "판매자 부담 할인을 뺀 금액의 {rate}, {rounding}",
    ),
    "vat_none": Phrase("none", "없음"),
    "vat_on_top": Phrase("{rate} on top of the fee, {rounding}", "수수료의 {rate} 별도, {rounding}"),
    "vat_included": Phrase("{rate}, included in the fee, {rounding}", "수수료에 {rate} 포함, {rounding}"),
    "reserve_terms": Phrase("{rate}, held for {days} days", "{rate}, {days}일간 유보"),
    "on_holiday_after": Phrase("a closed day moves to the next open one", "휴일이면 다음 영업일"),
    "on_holiday_before": Phrase("a closed day moves to the open one before", "휴일이면 직전 영업일"),
    "on_holiday_none": Phrase("a closed day stands", "휴일이어도 그대로"),
}

_AMOUNTS = {
    "sum": Phrase("{terms}", "{terms}"),
    "less": Phrase("{whole} − {part}", "{whole} − {part}"),
    "rate": Phrase("{base} × {rate}, {rounding}", "{base} × {rate}, {rounding}"),
    "rate_and_fixed": Phrase(
        "{base} × {rate}, {rounding}, plus {fixed} fixed",
        "{base} × {rate}, {rounding} 후 고정 수수료 {fixed} 가산",
    ),
    "rate_within": Phrase(
        "{base} × {rate} ÷ (1 + {rate}), {rounding}", "{base} × {rate} ÷ (1 + {rate}), {rounding}"
    ),
    "reserve": Phrase(
        "{base} left after the fee and VAT × {rate}, rounded down",
        "수수료와 부가세를 뺀 {base} × {rate}, 절사",
    ),
    "platform_bears": Phrase(
        "the platform bears it; the buyer paid {paid}", "플랫폼이 부담하며 구매자 결제액은 {paid}"
    ),
    "refunded": Phrase("{refunded} of {gross} is refunded so far", "{gross} 중 누적 환불액 {refunded}"),
    "share": Phrase(
        "{whole} × {refunded} ÷ {gross}, {rounding}", "{whole} × {refunded} ÷ {gross}, {rounding}"
    ),
    "share_returned": Phrase(
        "{whole} × {refunded} ÷ {gross}, {rounding}, returns {total}",
        "{whole} × {refunded} ÷ {gross}, {rounding}하여 {total} 환급",
    ),
    "rate_returned": Phrase(
        "{base} × {rate}, {rounding}, returns {total}", "{base} × {rate}, {rounding}하여 {total} 환급"
    ),
    "rate_within_returned": Phrase(
        "{base} × {rate} ÷ (1 + {rate}), {rounding}, returns {total}",
        "{base} × {rate} ÷ (1 + {rate}), {rounding}하여 {total} 환급",
    ),
    "less_returned": Phrase("{whole} − {part} returns {total}", "{whole} − {part} = {total} 환급"),
    "discount_returned": Phrase(
        "its share of all discounts, {whole} × {refunded} ÷ {gross} rounded down, is {total}",
        "전체 할인 {whole} × {refunded} ÷ {gross}(절사) 중 부담분 {total} 환급",
    ),
    "reserve_returned": Phrase(
        "{whole} × {refunded} ÷ {gross}, rounded down, returns {total}",
        "{whole} × {refunded} ÷ {gross}, 절사하여 {total} 차감",
    ),
    "less_earlier": Phrase(", less {earlier} returned before", " (이전 처리분 {earlier} 제외)"),
    "restated": Phrase("{now} is right, and {before} was booked", "정정 후 {now}, 정정 전 {before}"),
    "terms_only": Phrase("the terms changed, and the amounts did not", "계약 조건만 바뀌고 금액은 그대로"),
    "miscalculated": Phrase(
        "this row differs from what its terms give; reconciliation corrects that",
        "계약 조건으로 계산한 금액과 다르며 대사에서 정정됨",
    ),
    "void": Phrase("it was voided before it was settled", "정산 전에 무효 처리됨"),
    "not_settled": Phrase("it is on its way or waiting; see the events", "처리 중이거나 대기 중 (이력 참조)"),
    "paid_elsewhere": Phrase(
        "paid before these books were opened, so it is not paid or invoiced here",
        "이관 전에 지급된 판매로, 다시 지급하거나 청구하지 않음",
    ),
}

_DATES = {
    "daily": Phrase("every day", "매일"),
    "weekly": Phrase("every week on {weekday}", "매주 {weekday}요일"),
    "monthly": Phrase("every month on day {days}", "매월 {days}일"),
    "business_lag": Phrase("business days: {days}", "{days}영업일"),
    "calendar_lag": Phrase("calendar days: {days}", "{days}일"),
    "business_lag_past": Phrase(
        "business days: {days}; banks are closed on {holidays}", "{days}영업일, 휴일 {holidays} 제외"
    ),
    "moved_after": Phrase(
        "banks are closed on {closed}, so the next open day", "{closed} 휴일이므로 다음 영업일"
    ),
    "moved_before": Phrase(
        "banks are closed on {closed}, so the open day before", "{closed} 휴일이므로 직전 영업일"
    ),
    "calendar_changed": Phrase(
        "set when it was settled; the calendar has changed since, and would now give {today}",
        "정산 당시 확정된 날짜이며, 변경된 현재 달력 기준으로는 {today}",
    ),
    "with_its_sale": Phrase(
        "with its sale, or in the next payout if the sale is paid already",
        "원 판매와 함께 반영하며, 이미 지급됐으면 다음 지급에 반영",
    ),
    "after_settlement": Phrase("{days} days after the settlement date", "정산일로부터 {days}일 후"),
}

_PAYOUTS = {
    "status": Phrase("{status}  {reason}", "{status}  {reason}"),
    "items": Phrase("items: {count}", "{count}건"),
    "due_by": Phrase(
        "it takes what was due by then, and not on hold", "이날까지 정산일이 도래하고 보류되지 않은 금액"
    ),
    "income_tax": Phrase("{base} × 3%, cut down to 10 won", "{base} × 3%, 10원 미만 절사"),
    "local_tax": Phrase("{base} × 10%, cut down to 10 won", "{base} × 10%, 10원 미만 절사"),
}

RULES = _CONTRACT | _AMOUNTS | _DATES | _PAYOUTS
