"""What is to be paid, what has been, and why each amount is what it is."""

from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from settlement.application.settling.views import RowFilter
from settlement.domain.payouts.outlook import OwingStage, Prospect
from settlement.domain.settling.sales import SaleKey
from settlement.entrypoints.api.dependencies import Accounting, Adjustments, BusinessClock, Payouts, Settling
from settlement.entrypoints.console.paging import FETCH, PAGE_SIZE, Number, paged
from settlement.entrypoints.schemas.fields import Id, Text
from settlement.entrypoints.seller_page.visit import Visiting, address

router = APIRouter()

LATEST_PAYOUTS = 3
USUAL_DAYS = timedelta(7)


@router.get("/")
def home(visit: Visiting, payouts: Payouts, settling: Settling) -> Response:
    who, id = visit.who, visit.seller_id
    upcoming = payouts.upcoming(who, id)
    return visit.page(
        "home",
        details=next(iter(list(payouts.list_sellers(who))), None),
        balances=settling.balances(who, id),
        coming=[each for each in upcoming if not _is_held_back(each)],
        held=[each for each in upcoming if _is_held_back(each)],
        payouts=list(payouts.list_payouts(who, None, id, None, limit=LATEST_PAYOUTS, newest_first=True)),
    )


def _is_held_back(prospect: Prospect) -> bool:
    return bool(prospect.reason) or prospect.stage is OwingStage.RESERVED


@router.get("/payouts")
def payout_list(visit: Visiting, payouts: Payouts, before: Text = "") -> Response:
    rows = list(payouts.list_payouts(visit.who, None, None, None, before, FETCH, newest_first=True))
    return visit.page("payouts", listed=paged(rows, lambda last: address("payouts", before=last.payout_id)))


@router.get("/payout")
def payout(visit: Visiting, payouts: Payouts, accounting: Accounting, id: Id, skip: Number = 0) -> Response:
    items = accounting.payout_items(visit.who, id, skip, FETCH)
    listed = paged(items, lambda _: address("payout", id=id, skip=skip + PAGE_SIZE))
    return visit.page("payout", payout=payouts.payout(visit.who, id), listed=listed)


@router.get("/orders")
def orders(
    visit: Visiting,
    settling: Settling,
    clock: BusinessClock,
    first: date | None = None,
    last: date | None = None,
    after: Annotated[tuple[Text, Text, Annotated[int, Query(ge=0, lt=2**31)]] | None, Query()] = None,
) -> Response:
    """By settlement date: unless others are chosen, from a week ago on."""
    first = first or clock.today() - USUAL_DAYS
    start = (SaleKey(after[0], visit.seller_id, after[1]), after[2]) if after else None
    rows = list(settling.settlements(visit.who, RowFilter(None, None, first, last), start, FETCH))
    listed = paged(
        rows,
        lambda row: address(
            "orders", first=first, last=last, after=(row.key.order_id, row.key.line_id, row.step)
        ),
    )
    return visit.page("orders", listed=listed, first=first, last=last)


@router.get("/order")
def order(visit: Visiting, accounting: Accounting, payouts: Payouts, id: Text) -> Response:
    explanation = accounting.explain_order(visit.who, id.strip())
    prospects = payouts.upcoming(visit.who, visit.seller_id, explanation.id)
    return visit.page("order", explanation=explanation, prospects=prospects)


@router.get("/adjustments")
def adjustment_list(visit: Visiting, adjustments: Adjustments, after: Text = "") -> Response:
    rows = list(adjustments.adjustments(visit.who, after, FETCH))
    listed = paged(rows, lambda last: address("adjustments", after=last.adjustment.adjustment_id))
    return visit.page("adjustments", listed=listed)
