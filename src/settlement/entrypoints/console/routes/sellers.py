"""Reading, adding and editing a seller's details; and the money that has waited too long."""

import re
from decimal import Decimal
from functools import partial
from itertools import groupby
from typing import Annotated, Any

from fastapi import APIRouter, Response

from settlement.application.payouts.service import PayoutService
from settlement.domain.accounting.months import parse_month
from settlement.domain.errors import Invalid
from settlement.domain.payouts.deadline import CountedFrom
from settlement.domain.payouts.sellers import BankAccount, Seller, SellerFileRow, TaxType
from settlement.domain.tax_details import TAX_FIELDS, in_force
from settlement.entrypoints.api.dependencies import Payouts
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

Reader = Annotated[Visit, visit_for(PayoutService.tax_history)]
_MINIMUM = re.compile(r"([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?")


@router.get("/seller/details")
def details(visit: Reader, payouts: Payouts, id: Id, month: Text = "") -> Response:
    """With a month, the form mends the tax details of that month."""
    seller = payouts.seller(visit.who, id)
    history, since = payouts.tax_history(visit.who, id), parse_month(month) if month else None
    entered = (since and in_force(history, since)) or next(iter(history.values()))
    return visit.page(
        "seller_details", id=seller.seller_id, seller=seller, history=history, entered=entered, since=since
    )


@router.get("/sellers/new")
def new(visit: Annotated[Visit, visit_for(PayoutService.save_seller)], id: Text = "") -> Response:
    return visit.page("seller_details", id=id, seller=None, history={}, entered=None, since=None)


@router.post("/seller/details")
def save(
    form: Annotated[Form, form_for(PayoutService.save_seller)], payouts: Payouts, id: Text = ""
) -> Response:
    """With no id, it adds a seller."""

    def work() -> Done:
        row = _typed(form, id)
        saved = payouts.save_seller(form.who, row, form.ticked("confirm_new_ids"))
        if saved.added:
            notes = [note("The seller is added.")]
        else:
            notes = [note("The details are saved.") if saved.changed else note("Nothing was changed.")]
        if saved.accounts_changed or (saved.added and row.seller.account):
            notes.append(note("Somebody else must approve the next payout to this seller."))
        return Done(url("seller/details", id=row.seller.seller_id), notes)

    return form.act(work, lambda: details(form.visit, payouts, id) if id else new(form.visit))


def _typed(form: Form, id: str) -> SellerFileRow:
    values: dict[str, Any] = {name: form.optional(name) or None for name in TAX_FIELDS}
    values["name"] = form.text("name")
    values["tax_type"] = values["tax_type"] and form.choice("tax_type", TaxType)
    minimum = form.optional("minimum_payout") or "0"
    if not _MINIMUM.fullmatch(minimum):
        raise Invalid("minimum_payout", "must be an amount, such as {example:,}", example=10_000)
    account = [form.optional(name) for name in ("bank_code", "account_number", "account_holder")]
    if any(account) and form.ticked("remove_account"):
        raise Invalid("account_number", "must be empty if the account is to be removed")
    if not re.fullmatch("[0-9]{1,9}", seen := form.text("version")):
        raise Invalid("version", "must not be empty")
    seller = Seller(
        seller_id=id or form.text("seller_id"),
        account=BankAccount.as_typed(*account) if any(account) else None,
        withholding=form.ticked("withholding"),
        minimum_payout=Decimal(minimum.replace(",", "")),
        minimum_currency=form.optional("minimum_currency").upper() or None,
        tax_details_from=form.optional_day("tax_details_from"),
        **values,
    )
    keeps_account = not (any(account) or form.ticked("remove_account"))
    return SellerFileRow(seller, frozenset(["account"] * keeps_account), seen=int(seen))


@router.get("/sellers/to-mend")
def to_mend(
    visit: Annotated[Visit, visit_for(PayoutService.sellers_to_mend)], payouts: Payouts, after: Text = ""
) -> Response:
    found = payouts.sellers_to_mend(visit.who, after, FETCH)
    listed = paged(found, lambda faults: url("sellers/to-mend", after=faults[0].seller_id))
    return visit.page("sellers_to_mend", sellers=listed)


@router.get("/overdue")
def overdue(
    visit: Annotated[Visit, visit_for(PayoutService.overdue)],
    payouts: Payouts,
    days: int | None = None,
    counted_from: CountedFrom | None = None,
    after: Text = "",
) -> Response:
    deadline, found = payouts.overdue(visit.who, days, counted_from, after, FETCH)
    sellers = [list(rows) for _, rows in groupby(found, lambda row: row.seller_id)]
    further = partial(url, "overdue", days=str(deadline.days), counted_from=deadline.counted_from)
    return visit.page(
        "overdue", deadline=deadline, overdue=paged(sellers, lambda rows: further(after=rows[0].seller_id))
    )
