"""A seller's own page. It only reads, as whoever is confined to that seller, and hides nothing by itself."""

import logging
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from settlement.application.errors import Unavailable
from settlement.domain.errors import Refusal
from settlement.entrypoints.api.auth import SELLERS_PAGES
from settlement.entrypoints.api.dependencies import Access
from settlement.entrypoints.api.problems import status_of
from settlement.entrypoints.console.app import STYLES
from settlement.entrypoints.console.visit import HEADERS
from settlement.entrypoints.container import Container
from settlement.entrypoints.seller_page import documents, money
from settlement.entrypoints.seller_page.visit import COOKIE, PRIVATE, NoSession, SellerVisit, address

log = logging.getLogger(__name__)

_STYLES = STYLES + (Path(__file__).parent / "seller.css").read_bytes()


def create_seller_page(container: Container) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.zone = container.core.clock().zone
    app.state.translations = container.core.translations()
    app.state.company = container.config.company_name()
    app.state.is_https = (container.config.public_url() or "").startswith("https:")
    app.include_router(money.router)
    app.include_router(documents.router)
    app.add_api_route("/open", _open_link)
    app.add_api_route("/seller.css", _styles)
    for kind in (NoSession, RequestValidationError, Refusal, HTTPException, Unavailable, Exception):
        app.add_exception_handler(kind, _error_page)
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


async def _styles() -> Response:
    return Response(_STYLES, media_type="text/css", headers=HEADERS | {"Cache-Control": "max-age=300"})


async def _error_page(request: Request, error: Exception) -> Response:
    """It repeats no message, since those are written for staff."""
    status = 500
    match error:
        case NoSession():
            status = 403
        case RequestValidationError():
            status = 422
        case Refusal():
            status = status_of(error)
        case HTTPException():
            status = error.status_code
        case Unavailable():
            log.warning("request met an outage", extra={"reason": str(error)})
            status = 503
    visit = getattr(request.state, "visit", None) or SellerVisit(request)
    return visit.page("error", status, status=status)
