"""One request: who makes it, in which language, and the page that answers it."""

import hmac
import json
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from settlement.application.access.service import AccessService
from settlement.application.errors import FileProblem
from settlement.application.ports.translations import Language
from settlement.application.service import requirement_of
from settlement.domain.access import Permission, Principal
from settlement.domain.errors import Forbidden, Phrase
from settlement.entrypoints.api.dependencies import Access
from settlement.entrypoints.console import links
from settlement.entrypoints.console.wording import Words

SESSION_COOKIE, LANGUAGE_COOKIE = "settlement_session", "settlement_language"
BROWSER_COOKIE = "settlement_visitor"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(url=links.url, page_of=links.page_of, nonce=secrets.token_hex)
TEMPLATES.filters["readable"] = partial(json.dumps, indent=2, ensure_ascii=False, default=str)


class SignedOut(Exception):
    pass


class RefusedForm(NamedTuple):
    """A form that was refused, and what had been typed into it."""

    action: str
    typed: Mapping[str, str]
    field: str | None
    message: str
    problems: Sequence[FileProblem] = ()


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.words = Words(request.app.state.translations, language_of(request), request.app.state.zone)
        self.secret = request.cookies.get(SESSION_COOKIE, "")
        self.person: Principal | None = None
        self.gives_codes = False  # of a second factor
        self.form_page = links.HOME  # where the form that is being sent was drawn
        self.outcome: Any = None  # of the form that led here
        self.failure: RefusedForm | None = None
        request.state.visit = self

    @property
    def who(self) -> Principal:
        if self.person is None:
            raise SignedOut
        return self.person

    @property
    def token(self) -> str:
        """For forms. Another site can neither read it nor work it out."""
        return hmac.new(self.secret.encode(errors="replace"), b"form", "sha256").hexdigest()

    @property
    def here(self) -> str:
        if self.request.method != "GET":
            return self.form_page
        given = self.request.query_params.multi_items()
        query = urlencode([(name, value) for name, value in given if name not in ("done", "kept")])
        return links.own_page(self.request.scope["path"] + (f"?{query}" if query else ""))

    def may(self, permission: str) -> bool:
        return self.person is not None and self.person.may(Permission(permission))

    def page(self, template: str, code: int = 200, /, **values: object) -> Response:
        html = TEMPLATES.get_template(f"{template}.html").render(
            values, visit=self, may=self.may, **self.words.for_templates()
        )
        return HTMLResponse(html, code, HEADERS)

    def keep(self, response: Response, cookie: str, value: str, seconds: int | None = None) -> None:
        # Behind a proxy that ends TLS, only the headers tell that the browser is on HTTPS.
        headers = self.request.headers
        seen = self.request.scope["scheme"], headers.get("x-forwarded-proto", ""), headers.get("origin", "")
        secure = any(scheme.startswith("https") for scheme in seen)
        response.set_cookie(cookie, value, seconds, path=links.ROOT, secure=secure, httponly=True)


def redirect(location: str) -> Response:
    return RedirectResponse(location, 303, HEADERS)


def language_of(request: Request) -> Language:
    wishes = f"{request.cookies.get(LANGUAGE_COOKIE, '')},{request.headers.get('accept-language', '')}"
    first = re.search(r"(?:^|,) *(ko|en)\b", wishes.lower())
    return "ko" if first and first[1] == "ko" else "en"


def visit_for(method: Callable[..., object]) -> Any:
    """A signed-in person whom the service's method would let in. Every page takes one, or a `Stranger`."""
    permission = requirement_of(method).permission

    def admit(request: Request, access: Access) -> Visit:
        visit = Visit(request)
        visit.person = access.session_holder(visit.secret) if visit.secret else None
        if not visit.who.may(permission):
            raise Forbidden("your role does not allow this", code="role_lacks_permission")
        if re.fullmatch("[0-9a-f]{64}", done := request.query_params.get("done", "")):
            visit.outcome = access.form_outcome(visit.who, bytes.fromhex(done))
        visit.gives_codes = access.gives_codes(visit.who)
        if (
            "kept" in request.query_params
            and (kept := access.unsent_form(visit.who, visit.secret)) is not None
        ):
            typed = dict(parse_qsl(kept, keep_blank_values=True))
            why = Phrase("your session had ended, so nothing was done. Check the form, and send it again.")
            visit.failure = RefusedForm(typed.get("action", ""), typed, None, why)
        return visit

    return Depends(admit)


Stranger = Annotated[Visit, Depends(Visit)]
SignedIn = Annotated[Visit, visit_for(AccessService.sign_out)]  # for a page that asks no service
