"""One request from a seller's browser, and the page that answers it."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, FileSystemLoader

from settlement.domain.access import Principal
from settlement.entrypoints.api.auth import SELLERS_PAGES
from settlement.entrypoints.api.dependencies import Access
from settlement.entrypoints.console import visit as console
from settlement.entrypoints.console.wording import Words

COOKIE = "settlement_seller"
PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}

assert console.TEMPLATES.loader
_TEMPLATES = console.TEMPLATES.overlay(
    loader=ChoiceLoader([FileSystemLoader(Path(__file__).parent / "templates"), console.TEMPLATES.loader])
)


def address(path: str = "", **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{SELLERS_PAGES}/{path}" + (f"?{urlencode(given, doseq=True)}" if given else "")


class SellerVisit:
    def __init__(self, request: Request) -> None:
        self.request = request
        state, asked = request.app.state, request.query_params.get("language")
        language = "ko" if asked == "ko" else "en" if asked == "en" else console.language_of(request)
        self.words = Words(state.translations, language, state.zone)
        self.keeps_language = asked == language
        self.seller: Principal | None = None
        request.state.visit = self

    @property
    def who(self) -> Principal:
        if self.seller is None:
            raise console.SignedOut
        return self.seller

    @property
    def seller_id(self) -> str:
        assert self.who.seller_id
        return self.who.seller_id

    def in_language(self, language: str) -> str:
        """This page again. A link's secret is not passed on."""
        given = self.request.query_params
        query = {name: given.getlist(name) for name in given if name != "token"} | {"language": [language]}
        return f"?{urlencode(query, doseq=True)}"

    def page(self, template: str, code: int = 200, /, **values: object) -> Response:
        html = _TEMPLATES.get_template(f"seller_{template}.html").render(
            values,
            visit=self,
            address=address,
            company=self.request.app.state.company,
            **self.words.for_templates(),
        )
        return self.with_language(HTMLResponse(html, code, console.HEADERS | PRIVATE))

    def with_language(self, response: Response) -> Response:
        if self.keeps_language:
            self.keep(response, console.LANGUAGE_COOKIE, self.words.language)
        return response

    def keep(self, response: Response, cookie: str, value: str) -> None:
        """Lax, since the seller comes from the shop's site. Its path keeps it from the console and the API."""
        secure = self.request.app.state.is_https
        response.set_cookie(cookie, value, path=SELLERS_PAGES, secure=secure, httponly=True, samesite="lax")


def _admit(request: Request, access: Access) -> SellerVisit:
    visit, secret = SellerVisit(request), request.cookies.get(COOKIE)
    visit.seller = access.visiting_seller(secret) if secret else None
    if visit.seller is None:
        raise console.SignedOut
    return visit


Visiting = Annotated[SellerVisit, Depends(_admit)]
