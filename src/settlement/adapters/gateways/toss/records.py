"""Toss's settlement records, by the day of the sale or the cancel."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count

from pydantic import TypeAdapter

from settlement.adapters.gateways.replies import NoAnswer
from settlement.adapters.gateways.toss.api import TossApi
from settlement.adapters.gateways.toss.shapes import Settlement
from settlement.application.errors import Unavailable
from settlement.domain.gateway_lines import GatewayLine, LineKind

PAGE_SIZE = 5000
_PAGE = TypeAdapter(list[Settlement])


class TossRecords:
    name = "toss"

    def __init__(self, api: TossApi, page_size: int = PAGE_SIZE) -> None:
        self._api = api
        self._page_size = page_size

    def lines(self, first: date, last: date) -> Iterator[GatewayLine]:
        for days in range((last - first).days + 1):
            yield from map(_line_of, self._rows_of(str(first + timedelta(days))))

    def _rows_of(self, day: str) -> Iterator[Settlement]:
        # Only an empty page ends the day: a short one might mean that Toss has lowered its limit.
        for page in count(1):
            try:
                rows = self._api.get(
                    _PAGE,
                    "/v1/settlements",
                    self._api.timeout,
                    startDate=day,
                    endDate=day,
                    dateType="soldDate",
                    page=page,
                    size=self._page_size,
                )
            except NoAnswer as error:
                raise Unavailable(f"Toss's settlement records of {day} are unavailable: {error}") from None
            if not rows:
                return
            yield from rows


def _line_of(row: Settlement) -> GatewayLine:
    if row.currency != "KRW":
        raise Unavailable(f"Toss's settlement record {row.transaction_key} is not in KRW")
    cancelled_at = row.cancel.canceled_at if row.cancel and row.amount < 0 else None
    return GatewayLine(
        LineKind.REFUND if row.amount < 0 else LineKind.CHARGE,
        row.amount,
        row.amount - row.pay_out_amount,
        row.currency,
        cancelled_at or row.approved_at,
        order_id=row.order_id,
        reference=row.transaction_key,
        payment_reference=row.order_id,
        payout_on=row.paid_out_date,
    )
