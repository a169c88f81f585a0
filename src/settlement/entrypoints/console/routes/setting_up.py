"""What the books start from: opening balances, and the banks' calendar."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.adjustments.service import AdjustmentService
from settlement.application.settling.service import SettlingService
from settlement.domain.adjustments.opening import OWN_ACCOUNTS
from settlement.domain.money import Money
from settlement.entrypoints.api.dependencies import Adjustments, Settling
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Text

router = APIRouter()


@router.get("/opening-balances")
def openings(
    visit: Annotated[Visit, visit_for(AdjustmentService.openings)], adjusting: Adjustments, after: str = ""
) -> Response:
    rows = list(adjusting.openings(visit.who, "".join(filter(str.isprintable, after)), FETCH))
    return visit.page(
        "opening_balances",
        openings=paged(rows, lambda row: url("opening-balances", after=row.balance.source_key)),
        own_accounts=[(each, visit.words.account_name(each)) for each in sorted(OWN_ACCOUNTS)],
    )


@router.post("/opening-balances/restate")
def restate(
    form: Annotated[Form, form_for(AdjustmentService.restate_opening)], adjusting: Adjustments
) -> Response:
    def work() -> Done:
        account = form.choice("own_account", OWN_ACCOUNTS)
        right = form.money("amount", form.text("currency").upper())
        change = adjusting.restate_opening(form.who, account, right, form.text("reason"))
        said = (
            note("The opening balance has changed by {change}.", change=str(Money(change, right.currency)))
            if change
            else note("That is the opening balance already, so nothing was booked.")
        )
        return Done(url("opening-balances"), [said], worrying=not change)

    return form.act(work, lambda: openings(form.visit, adjusting))


@router.get("/holidays")
def holidays(
    visit: Annotated[Visit, visit_for(SettlingService.holidays)], settling: Settling, calendar: Text = "KR"
) -> Response:
    calendar = calendar.strip().upper()
    return visit.page("holidays", calendar=calendar, days=settling.holidays(visit.who, calendar))


@router.post("/holidays")
def declare(
    form: Annotated[Form, form_for(SettlingService.override_calendar)],
    settling: Settling,
    calendar: Text = "KR",
) -> Response:
    def work() -> Done:
        day, is_open = form.day("day"), form.choice("banks", ("closed", "open")) == "open"
        settling.override_calendar(form.who, calendar, day, is_open, form.text("reason"))
        said = (
            note("{day} is now a business day.", day=str(day))
            if is_open
            else note("{day} is now a holiday.", day=str(day))
        )
        return Done(url("holidays", calendar=calendar), [said])

    return form.act(work, lambda: holidays(form.visit, settling, calendar))
