"""Toss's transactions say what was charged and cancelled, and its settlements what it kept and when it pays.

A weekly or monthly contract dates a settlement by the period's last day, so it can come long after its
transaction. Both have one transactionKey, under which the later line completes the earlier.
"""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from settlement.adapters.gateways.replies import NoAnswer
from settlement.adapters.gateways.toss.api import TossApi
from settlement.adapters.gateways.toss.shapes import Row, TossSettlement, TossTransaction
from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock
from settlement.domain.errors import Phrase
from settlement.domain.reconciliation.gateway_lines import GatewayLine, LineKind, vat_within

PAGE_SIZE = 5000
_SEOUL = ZoneInfo("Asia/Seoul")
_SETTLEMENTS = TypeAdapter(list[TossSettlement])
_TRANSACTIONS = TypeAdapter(list[TossTransaction])


class TossRecords:
    name = "toss"

    def __init__(self, api: TossApi, clock: Clock, page_size: int = PAGE_SIZE) -> None:
        self._api = api
        self._clock = clock
        self._page_size = page_size

    def lines(self, first: date, last: date) -> Iterator[GatewayLine]:
        # Last day first, so that a settlement is met before its transaction, which then adds nothing.
        settled: set[str] = set()
        for day in (last - timedelta(back) for back in range((last - first).days + 1)):
            try:
                for settlement in self._settlements(day):
                    settled.add(settlement.transaction_key)
                    yield _settled(settlement)
                for row in self._transactions(day):
                    if row.transaction_key in settled:
                        settled.remove(row.transaction_key)
                    elif amount := self._moved_by(row):
                        line = _line(row, amount, row.transaction_at)
                        taken_back = row.status == "WAITING_FOR_DEPOSIT"
                        yield line._replace(kind=LineKind.CHARGEBACK) if taken_back else line
            except NoAnswer as error:
                raise Unavailable(
                    Phrase("Toss's records of {day} are unavailable: {cause}", day=day, cause=error)
                ) from None

    # Only an empty page ends a list: a short one might mean that Toss has lowered its limit.

    def _settlements(self, day: date) -> Iterator[TossSettlement]:
        query = {"startDate": str(day), "endDate": str(day), "dateType": "soldDate"}
        for page in count(1):
            rows = self._api.get(_SETTLEMENTS, "/v1/settlements", page=page, size=self._page_size, **query)
            if not rows:
                return
            yield from rows

    def _transactions(self, day: date) -> Iterator[TossTransaction]:
        start = self._clock.start_of(day)
        end = self._clock.start_of(day + timedelta(1)) - timedelta(milliseconds=1)
        query = {"startDate": _korean_time(start), "endDate": _korean_time(end)}
        while rows := self._api.get(_TRANSACTIONS, "/v1/transactions", limit=self._page_size, **query):
            yield from rows
            query["startingAfter"] = rows[-1].transaction_key

    def _moved_by(self, row: TossTransaction) -> int:
        match row.status:
            case "DONE":
                return row.amount
            case "WAITING_FOR_DEPOSIT":  # zero when an account is issued; otherwise a deposit was taken back
                return -abs(row.amount)
            case "CANCELED" | "PARTIAL_CANCELED":
                return -self._given_back(row)
            case "READY" | "IN_PROGRESS" | "ABORTED" | "EXPIRED":
                return 0
        raise NoAnswer(f"transaction {row.transaction_key} has a status that we do not know")

    def _given_back(self, row: TossTransaction) -> int:
        """Only the payment tells a refund from a cancel that failed, or that closed an unpaid account."""
        payment = self._api.payment(row.payment_key)
        if payment and payment.closed_unpaid:
            return 0
        for cancel in (payment and payment.cancels) or ():
            if cancel.transaction_key == row.transaction_key:
                return 0 if cancel.cancel_status == "ABORTED" else cancel.cancel_amount
        raise NoAnswer(f"transaction {row.transaction_key} is not among its payment's cancels")


def _korean_time(moment: datetime) -> str:
    return moment.astimezone(_SEOUL).replace(tzinfo=None).isoformat(timespec="milliseconds")


def _settled(row: TossSettlement) -> GatewayLine:
    cancelled_at = row.cancel.canceled_at if row.cancel and row.amount < 0 else None
    line = _line(row, row.amount, cancelled_at or row.approved_at)
    fee = row.amount - row.pay_out_amount
    return line._replace(fee=fee, fee_vat=vat_within(fee, row.vat or 0), payout_on=row.paid_out_date)


def _line(row: Row, amount: int, occurred_at: datetime) -> GatewayLine:
    if row.currency != "KRW":
        raise NoAnswer(f"transaction {row.transaction_key} is not in KRW")
    return GatewayLine(
        LineKind.REFUND if amount < 0 else LineKind.CHARGE,
        amount,
        0,
        row.currency,
        occurred_at,
        order_id=row.order_id,
        reference=row.transaction_key,
        payment_reference=row.order_id,
    )
