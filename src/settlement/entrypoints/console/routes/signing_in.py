"""Signing in, with a second factor where one is needed, and back to the form that was left unsent."""

import secrets
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from typing import Annotated
from urllib.parse import urlsplit

import segno
from fastapi import APIRouter, Depends, Response
from starlette.concurrency import run_in_threadpool

from settlement.application.access.service import AccessService
from settlement.application.access.views import SignInSource
from settlement.application.ports.translations import Language
from settlement.domain.errors import Refusal
from settlement.entrypoints.api.dependencies import Access
from settlement.entrypoints.console.forms import MAX_FIELDS, Form, form_for, unsent_form
from settlement.entrypoints.console.links import ROOT, own_page, url, with_query
from settlement.entrypoints.console.visit import (
    BROWSER_COOKIE,
    LANGUAGE_COOKIE,
    SESSION_COOKIE,
    Stranger,
    Visit,
    redirect,
)

router = APIRouter()

A_YEAR = 365 * 24 * 3600
NOTHING_KEPT = "action="


async def to_sign_in(visit: Visit) -> Response:
    """The answer to whoever has no session. A form's fields travel in the sign-in form, so none is stored yet."""
    request = visit.request
    if request.method == "GET":
        return redirect(url("sign-in", next=visit.here))
    if request.scope["path"] == url("sign-out"):
        return redirect(url("sign-in"))
    if kept := await unsent_form(visit):
        response = _sign_in_page(visit, visit.here, kept)
        response.status_code = 403
        return response
    came_from = urlsplit(request.headers.get("referer", ""))._replace(scheme="", netloc="").geturl()
    return redirect(url("sign-in", next=own_page(came_from), unsent=True))


@router.get("/sign-in")
def sign_in_page(visit: Stranger, next: str = "", unsent: bool = False) -> Response:
    return _sign_in_page(visit, own_page(next), NOTHING_KEPT if unsent else "")


def _sign_in_page(visit: Visit, next: str, kept: str) -> Response:
    # The browser's own secret stands in for a session, so that this form cannot be forged either.
    visit.secret = visit.request.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(32)
    response = visit.page("sign_in", next=next, kept=kept)
    visit.keep(response, BROWSER_COOKIE, visit.secret, A_YEAR)
    return response


@router.post("/sign-in")
async def start_session(visit: Stranger, access: Access, next: str = "") -> Response:
    request, next = visit.request, own_page(next)
    visit.secret = request.cookies.get(BROWSER_COOKIE, "")
    form = Form(visit, await request.form(max_files=0, max_fields=MAX_FIELDS), access)
    password, kept = form.typed.get("password", ""), form.typed.get("kept", "")
    origin = SignInSource(_network_of(request.client.host if request.client else ""), visit.secret)
    try:
        form.check_genuine()
        async with request.app.state.password_checks:
            session = await run_in_threadpool(access.sign_in, form.text("name"), password, origin, kept)
    except Refusal as refusal:
        return form.refused(refusal, lambda: _sign_in_page(visit, next, kept))
    next = with_query(next, kept=True) if kept else next
    response = redirect(url("second-factor", next=next) if session.awaits_factor else next)
    visit.keep(response, SESSION_COOKIE, session.secret)
    return response


@router.get("/second-factor")
def second_factor_page(visit: Stranger, access: Access, next: str = "") -> Response:
    if (challenge := access.challenge(visit.secret)) is None:
        return redirect(
            own_page(next) if access.session_holder(visit.secret) else url("sign-in", next=own_page(next))
        )
    picture = challenge.link and segno.make(challenge.link).svg_inline(omitsize=True, light="#fff")
    return visit.page("second_factor", next=own_page(next), challenge=challenge, picture=picture)


async def _genuine_form(visit: Stranger, access: Access) -> Form:
    form = Form(visit, await visit.request.form(max_files=0, max_fields=MAX_FIELDS), access)
    form.check_genuine()
    return form


@router.post("/second-factor")
def give_code(form: Annotated[Form, Depends(_genuine_form)], access: Access, next: str = "") -> Response:
    visit = form.visit
    try:
        recovery_codes = access.answer_challenge(visit.secret, form.optional("code"))
    except Refusal as refusal:
        return form.refused(refusal, lambda: second_factor_page(visit, access, next))
    if recovery_codes:
        return visit.page("recovery_codes", codes=recovery_codes, next=own_page(next))
    return second_factor_page(visit, access, next)


@router.post("/sign-out")
def end_session(form: Annotated[Form, form_for(AccessService.sign_out)], access: Access) -> Response:
    access.sign_out(form.who, form.visit.secret)
    response = redirect(url("sign-in"))
    response.delete_cookie(SESSION_COOKIE, ROOT)
    return response


@router.get("/language")
def choose_language(visit: Stranger, to: Language, next: str = "") -> Response:
    response = redirect(own_page(next))
    visit.keep(response, LANGUAGE_COOKIE, to, A_YEAR)
    return response


def _network_of(address: str) -> str:
    """One line has a whole /64 of IPv6 addresses."""
    with suppress(ValueError):
        parsed = IPv6Address(address)
        return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return address
