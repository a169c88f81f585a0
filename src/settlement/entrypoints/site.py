"""All that is served over HTTP: the API, the console and sellers' pages."""

from fastapi import FastAPI
from fastapi.responses import RedirectResponse

from settlement.entrypoints.api.app import create_app
from settlement.entrypoints.api.auth import SELLERS_PAGES
from settlement.entrypoints.console.app import create_console
from settlement.entrypoints.console.links import HOME, ROOT
from settlement.entrypoints.container import Container
from settlement.entrypoints.seller_page.app import create_seller_page


def create_site(container: Container) -> FastAPI:
    site = create_app(container)  # which also wires what the console asks for
    for path in ("/", ROOT):
        site.add_api_route(path, _to_the_console, include_in_schema=False)
    site.mount(ROOT, create_console(container))
    site.mount(SELLERS_PAGES, create_seller_page(container))
    return site


async def _to_the_console() -> RedirectResponse:
    return RedirectResponse(HOME, 303)
