"""Amending, voiding or reinstating one sale or refund of an order."""

from dataclasses import fields, replace
from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Response

from settlement.application.settling.service import SettlingService
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.money import Money
from settlement.domain.settling.amendments import Amendment, AmendmentRow, name_of
from settlement.domain.settling.revisions import ItemKey, Recorded
from settlement.domain.settling.sales import SaleKey, SaleOrRefund
from settlement.entrypoints.api.dependencies import BusinessClock, Proposals, Settling
from settlement.entrypoints.console.forms import Form
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, paged
from settlement.entrypoints.console.proposing import ProposersForm, preview_or_propose
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

Amender = Annotated[Visit, visit_for(SettlingService.recorded)]
_NOT_TYPED = "kind", "order_id", "line_id", "refund_id", "origin", "refund_rule"


@router.get("/order/amend")
def items(visit: Amender, settling: Settling, id: Id, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    records = settling.recorded(visit.who, id)
    left = {key.sale for key, recorded in records.items() if recorded.moved_to}  # its refunds went with it
    shown = [(key, recorded) for key, recorded in records.items() if not (key.refund_id and key.sale in left)]
    listed = list(enumerate(shown))[start : start + FETCH]
    found = paged(listed, lambda last: url("order/amend", id=id, start=last[0] + 1))
    return visit.page("amend_order", id=id, found=found)


@router.get("/order/amend/item")
def item(
    visit: Amender,
    settling: Settling,
    clock: BusinessClock,
    id: Id,
    seller: Id,
    line: Text = "",
    refund: Text = "",
) -> Response:
    key, recorded = _find(visit, settling, id, seller, line, refund)
    return visit.page(
        "amend_item",
        id=id,
        what=name_of(key),
        recorded=recorded,
        fields=_as_typed(recorded.item, clock.zone),
        action=url("order/amend/item", id=id, seller=seller, line=line, refund=refund),
    )


@router.post("/order/amend/item")
def amend(
    form: ProposersForm,
    settling: Settling,
    proposals: Proposals,
    clock: BusinessClock,
    id: Id,
    seller: Id,
    line: Text = "",
    refund: Text = "",
    void: bool = False,
) -> Response:
    def change() -> Amendment:
        was = _find(form.visit, settling, id, seller, line, refund)[1].item
        now = was if void else _as_sent(form, was, clock.zone)
        row = AmendmentRow(1, now, was.seller_id if now.seller_id != was.seller_id else None, void)
        return Amendment((row,), confirm_new_ids=form.ticked("confirm_new_ids"))

    return preview_or_propose(
        form, proposals, change, lambda: item(form.visit, settling, clock, id, seller, line, refund)
    )


def _find(
    visit: Visit, settling: SettlingService, id: str, seller: str, line: str, refund: str
) -> tuple[ItemKey, Recorded]:
    key = ItemKey(SaleKey(id, seller, line), refund)
    if recorded := settling.recorded(visit.who, id).get(key):
        return key, recorded
    raise NotFound("{what} is not recorded", code="nothing_to_amend", what=name_of(key))


def _as_typed(item: SaleOrRefund, zone: ZoneInfo) -> dict[str, str]:
    def text(value: object) -> str:
        if isinstance(value, datetime):
            return f"{value.astimezone(zone):%Y-%m-%d %H:%M:%S}"
        return f"{Money(value, item.currency).major:,}" if isinstance(value, int) else str(value or "")

    return {f.name: text(getattr(item, f.name)) for f in fields(item) if f.name not in _NOT_TYPED}


def _as_sent(form: Form, was: SaleOrRefund, zone: ZoneInfo) -> SaleOrRefund:
    """A field that is left as it was shown keeps its value, which may be more exact than the page."""
    currency = form.text("currency").upper()
    changes: dict[str, Any] = {"currency": currency}
    for name, shown in _as_typed(was, zone).items():
        if name in ("prepaid", "return_shipping") and not form.optional(name):
            changes[name] = getattr(type(was), name)  # its default
        elif name == "prepaid" or isinstance(getattr(was, name), int):
            changes[name] = form.money(name, currency).amount
        elif name != "currency" and form.optional(name) != shown.strip():
            text = form.text(name) if name in ("seller_id", "completed_at") else form.optional(name)
            changes[name] = _instant(name, text, zone) if text and name.endswith("_at") else text or None
    return replace(was, **changes)


def _instant(field: str, text: str, zone: ZoneInfo) -> datetime:
    try:
        instant = datetime.fromisoformat(text)
    except ValueError:
        raise Invalid(field, "must be a date and a time, such as 2026-03-31 14:05") from None
    return instant if instant.tzinfo else instant.replace(tzinfo=zone)
