"""The HTTP application."""

from typing import Any

from fastapi import FastAPI

from settlement.entrypoints.api import dependencies
from settlement.entrypoints.api.auth import WEBHOOKS, AuthMiddleware
from settlement.entrypoints.api.problems import PROBLEM_JSON, Problem, answer_errors_with_problems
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
    settling,
)
from settlement.entrypoints.container import Container

CONTEXTS = (
    checkout,
    settling,
    amendments,
    adjustments,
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
    def openapi(self) -> dict[str, Any]:
        """Describes what the middleware and the error handlers add to every route."""
        spec = super().openapi()
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        error = {
            "description": "An error.",
            "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
        }
        for path, methods in spec["paths"].items():
            for operation in methods.values():
                operation["responses"]["default"] = error
                if path.startswith("/v1/") and not path.startswith(WEBHOOKS):
                    operation["security"] = [{"key": []}]
        return spec


def create_app(container: Container) -> FastAPI:
    container.operations.metrics()  # opens the database and the bus now, before threads can race to
    container.core.store_dependencies()
    container.wire([dependencies])
    api = Api(
        title="settlement",
        version="1",
        description="Amounts are integer minor units. Ids come from the caller, so every write can be repeated.",
        # The stock pages would load scripts from another host into a page where keys are typed.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"default": {"model": Problem}},
    )
    api.state.container = container
    api.add_middleware(
        AuthMiddleware, access=container.access.service(), timeout=container.config.request_timeout_seconds()
    )
    answer_errors_with_problems(api)
    for context in CONTEXTS:
        api.include_router(context.router, prefix="/v1")
    api.include_router(operations.probes)
    return api
