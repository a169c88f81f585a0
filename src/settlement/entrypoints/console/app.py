"""The console as an application of its own, so that its errors are pages."""

import asyncio
import logging
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from settlement.application.errors import Unavailable
from settlement.domain.errors import Refusal, joined
from settlement.entrypoints.api.problems import status_of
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


def create_console(container: Container) -> FastAPI:
    console = FastAPI(openapi_url=None, redirect_slashes=False)
    console.state.zone = container.core.clock().zone
    console.state.translations = container.core.translations()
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
    console.add_api_route("/console.css", _styles)
    for kind in (SignedOut, RequestValidationError, Refusal, HTTPException, Unavailable, Exception):
        console.add_exception_handler(kind, _error_page)
    return console


async def _styles() -> Response:
    return Response(STYLES, media_type="text/css", headers=HEADERS | {"Cache-Control": "max-age=300"})


async def _error_page(request: Request, error: Exception) -> Response:
    visit = getattr(request.state, "visit", None) or Visit(request)
    status, detail = 500, ""
    match error:
        case SignedOut():
            return await signing_in.to_sign_in(visit)
        case RequestValidationError():
            field, reason = explain(error.errors()[0])
            status, detail = 422, joined(": ", (field.partition(".")[2], reason))
        case Refusal():
            status, detail = status_of(error), error.message
        case HTTPException():
            status, detail = error.status_code, "" if error.status_code == 404 else error.detail
        case Unavailable():
            log.warning("request met an outage", extra={"reason": str(error)})
            status = 503
    return visit.page("error", status, status=status, detail=detail)
