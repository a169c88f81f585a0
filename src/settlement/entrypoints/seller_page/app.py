"""A seller's own page. It only reads, as whoever is confined to that seller, and hides nothing by itself."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from settlement.entrypoints.api.auth import SELLERS_PAGES
from settlement.entrypoints.api.dependencies import Access
from settlement.entrypoints.console.app import STYLES, page_application
from settlement.entrypoints.console.forms import status_for
from settlement.entrypoints.console.visit import SignedOut
from settlement.entrypoints.container import Container
from settlement.entrypoints.seller_page import documents, money
from settlement.entrypoints.seller_page.visit import COOKIE, PRIVATE, SellerVisit, address

_STYLES = STYLES + (Path(__file__).parent / "seller.css").read_bytes()


def create_seller_page(container: Container) -> FastAPI:
    app = page_application(container, "/seller.css", _STYLES, _error_page)
    app.state.company = container.config.company_name()
    app.state.is_https = (container.config.public_url() or "").startswith("https:")
    app.include_router(money.router)
    app.include_router(documents.router)
    app.add_api_route("/open", _open_link)
    return app


def _open_link(request: Request, access: Access, token: str = "") -> Response:
    """Trades the link for a cookie, and leaves its address, so that no page is ever shown under it."""
    visit = SellerVisit(request)
    if session := access.open_link(token):
        response: Response = RedirectResponse(address(), 303, PRIVATE)
        visit.keep(response, COOKIE, session.secret)
        return visit.with_language(response)
    response = visit.page("error", 403, status=403)
    response.delete_cookie(COOKIE, path=SELLERS_PAGES)  # it may be of whoever used this browser before
    return response


async def _error_page(request: Request, error: Exception) -> Response:
    """It repeats no message, since those are written for staff."""
    status = 403 if isinstance(error, SignedOut) else status_for(error)
    visit = getattr(request.state, "visit", None) or SellerVisit(request)
    return visit.page("error", status, status=status)
