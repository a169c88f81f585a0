"""Links to sellers' pages, and what only those pages would otherwise show."""

from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, TypeAdapter

from settlement.application.access.service import AccessService
from settlement.application.accounting.service import AccountingService
from settlement.application.payouts.service import PayoutService
from settlement.domain.access import Principal
from settlement.domain.payouts.outlook import OwingStage
from settlement.entrypoints.api.auth import SELLERS_PAGES
from settlement.entrypoints.api.dependencies import Access, Accounting, Payouts, PublicUrl, admitted_to
from settlement.entrypoints.api.paging import DEFAULT_LIMIT, Cursor, Limit, Page, page, read_cursor
from settlement.entrypoints.schemas.fields import Id, Serial

router = APIRouter(tags=["sellers"])

_POSITION = TypeAdapter(Serial)


class SellerLink(BaseModel):
    url: str = Field(description="Redirect the seller's browser here. Whoever has it sees the seller's page.")
    expires_at: datetime = Field(description="It must be opened before this.")


class UpcomingAmount(BaseModel):
    stage: OwingStage
    due_on: date | None = Field(description="Today for what is due already; for a reserve, its release.")
    currency: str
    amount: int = Field(description="Before withholding.")
    sandbox: bool
    order_id: str | None = Field(description="Only of a sale that is held, or was asked about.")
    line_id: str | None
    payout_id: str | None
    reason: str | None = Field(description="Why it would not be paid, as things stand.")


class PayoutItemRow(BaseModel):
    kind: str
    order_id: str | None
    due_on: date
    amount: int
    so_far: int = Field(description="With all the items before it.")


@router.get("/sellers/{seller_id:path}/upcoming", response_model=Page[UpcomingAmount])
def list_upcoming_amounts(
    who: Annotated[Principal, admitted_to(PayoutService.upcoming)],
    seller_id: Id,
    payouts: Payouts,
    order_id: Id | None = None,
) -> Any:
    """When the seller's money is paid, or why not: all that is unsent, or its part of one order."""
    found = payouts.upcoming(who, seller_id, order_id)
    return {"data": [each.owing._asdict() | {"stage": each.stage, "reason": each.reason} for each in found]}


@router.get("/payouts/{payout_id}/items", response_model=Page[PayoutItemRow])
def list_payout_items(
    who: Annotated[Principal, admitted_to(AccountingService.payout_items)],
    payout_id: Id,
    accounting: Accounting,
    payouts: Payouts,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """What the payout pays and deducts, by due day."""
    id, skip = payouts.payout(who, payout_id).payout_id, read_cursor(cursor, _POSITION) or 0
    items = accounting.payout_items(who, id, skip, limit + 1)
    return page(items, limit, lambda item: item._asdict(), lambda _: skip + limit)


@router.post("/sellers/{seller_id:path}/links")
def create_seller_link(
    who: Annotated[Principal, admitted_to(AccessService.issue_link)],
    seller_id: Id,
    access: Access,
    public_url: PublicUrl,
    request: Request,
    response: Response,
) -> SellerLink:
    """A short-lived link to the seller's own page. Ask for a new one each time that the seller wants it."""
    link = access.issue_link(who, seller_id)
    response.headers["Cache-Control"] = "no-store"
    url = f"{public_url or _listening_at(request)}{SELLERS_PAGES}/open?token={link.secret}"
    return SellerLink(url=url, expires_at=link.expires_at)


def _listening_at(request: Request) -> str:
    """From the socket. A header could name any host, and the link would take its secret there."""
    host, port = request.scope["server"]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
