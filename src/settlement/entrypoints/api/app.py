"""The HTTP application."""

from functools import cached_property
from typing import Any

from fastapi import FastAPI

from settlement.entrypoints.api import dependencies
from settlement.entrypoints.api.auth import AuthMiddleware
from settlement.entrypoints.api.batching import Batchers
from settlement.entrypoints.api.description import webhooks
from settlement.entrypoints.api.description.document import completed
from settlement.entrypoints.api.downloads import file_routes
from settlement.entrypoints.api.problems import Problem, answer_errors_with_problems
from settlement.entrypoints.api.routes import (
    accounting,
    adjustments,
    amendments,
    bank,
    checkout,
    feed,
    filings,
    imports,
    operations,
    payouts,
    proposals,
    reconciliation,
    seller_page,
    settling,
)
from settlement.entrypoints.container import Container

CONTEXTS = (
    checkout,
    settling,
    amendments,
    adjustments,
    seller_page,
    payouts,
    reconciliation,
    bank,
    imports,
    accounting,
    filings,
    proposals,
    feed,
    operations,
)


class Api(FastAPI):
    """The routes and their description, which need no database."""

    def __init__(self) -> None:
        super().__init__(
            title="settlement",
            version="1",
            description="Amounts are integer minor units. Ids come from the caller, so every write can be repeated.",
            # The stock pages would load scripts from another host into a page where keys are typed.
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            telemetry={"tracing": False, "metrics": False, "logs": False},
            responses={"default": {"model": Problem}},
            webhooks=webhooks.router,
        )
        for context in CONTEXTS:
            self.include_router(context.router, prefix="/v1")
        self.include_router(file_routes(context.router for context in CONTEXTS), prefix="/v1")
        self.include_router(operations.probes)

    @cached_property
    def _document(self) -> dict[str, Any]:
        return completed(super().openapi(), self)

    def openapi(self) -> dict[str, Any]:
        return self._document


def create_app(container: Container) -> FastAPI:
    container.operations.metrics()  # opens the database and the bus now, before threads can race to
    container.core.store_dependencies()
    container.wire([dependencies])
    api = Api()
    api.state.container = container
    api.state.batchers = Batchers()
    api.add_middleware(
        AuthMiddleware, access=container.access.service(), timeout=container.config.request_timeout_seconds()
    )
    answer_errors_with_problems(api)
    return api
