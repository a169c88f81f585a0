"""The console as an application of its own, so that its errors are pages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from settlement.application.errors import Unavailable
from settlement.domain.errors import Refusal, joined
from settlement.entrypoints.console.forms import status_for
from settlement.entrypoints.console.routes import (
    access,
    accounting,
    adjustments,
    amendments,
    bank,
    checkout,
    contracts,
    feed,
    filings,
    home,
    imports,
    operations,
    payouts,
    proposals,
    reconciliation,
    repayments,
    sellers,
    setting_up,
    settling,
    signing_in,
    statements,
    uploads,
)
from settlement.entrypoints.console.visit import HEADERS, SignedOut, Visit
from settlement.entrypoints.container import Container
from settlement.entrypoints.schemas.fields import explain

log = logging.getLogger(__name__)

# Each check of a password takes 64 MB, and must not take the API's threads.
PASSWORD_CHECKS_AT_ONCE = 2
STYLES = (Path(__file__).parent / "static" / "console.css").read_bytes()

ErrorPage = Callable[[Request, Exception], Awaitable[Response]]


def create_console(container: Container) -> FastAPI:
    console = page_application(container, "/console.css", STYLES, _error_page)
    console.state.password_checks = asyncio.Semaphore(PASSWORD_CHECKS_AT_ONCE)
    for module in (
        signing_in,
        access,
        home,
        checkout,
        repayments,
        statements,
        settling,
        contracts,
        amendments,
        payouts,
        sellers,
        filings,
        adjustments,
        proposals,
        uploads,
        setting_up,
        reconciliation,
        bank,
        imports,
        accounting,
        operations,
        feed,
    ):
        console.include_router(module.router)
    return console


def page_application(container: Container, styles_path: str, styles: bytes, error_page: ErrorPage) -> FastAPI:
    """What the console and a seller's page have in common."""

    async def style_sheet() -> Response:
        return Response(styles, media_type="text/css", headers=HEADERS | {"Cache-Control": "max-age=300"})

    async def answer_error(request: Request, error: Exception) -> Response:
        if isinstance(error, Unavailable):
            log.warning("request met an outage", extra={"reason": str(error)})
        return await error_page(request, error)

    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.zone = container.core.clock().zone
    app.state.translations = container.core.translations()
    app.add_api_route(styles_path, style_sheet)
    for kind in (SignedOut, RequestValidationError, Refusal, HTTPException, Unavailable, Exception):
        app.add_exception_handler(kind, answer_error)
    return app


async def _error_page(request: Request, error: Exception) -> Response:
    visit = getattr(request.state, "visit", None) or Visit(request)
    status, detail = status_for(error), ""
    match error:
        case SignedOut():
            return await signing_in.to_sign_in(visit)
        case RequestValidationError():
            field, reason = explain(error.errors()[0])
            detail = joined(": ", (field.partition(".")[2], reason))
        case Refusal():
            detail = error.message
        case HTTPException() if status != 404:
            detail = error.detail
    return visit.page("error", status, status=status, detail=detail)
