"""Completes the OpenAPI file from what the routes already say, so that a new route need say nothing more."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from fastapi.dependencies.models import Dependant
from fastapi.routing import RouteContext, iter_route_contexts

from settlement.application.service import requires
from settlement.entrypoints.api.dependencies import ADMISSIONS
from settlement.entrypoints.api.description.errors import describe_errors, error_responses
from settlement.entrypoints.api.description.examples import JSON, Examples, Node
from settlement.entrypoints.api.downloads import AS_FILE
from settlement.entrypoints.api.uploads import BINARY, OCTETS


def completed(stock: Node, api: FastAPI) -> Node:
    """`stock` is what FastAPI makes of the application. It is left as it is."""
    document = _with_plain_names(stock)
    document["components"] |= {
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": "An API key."}},
        "responses": error_responses(),
    }
    examples = Examples(document["components"]["schemas"])
    for path, method, route in _operations(api.routes):
        operation = document["paths"][path][method]
        _name(operation, route)
        if requirement := _requirement_in(route.dependant):
            _state(requirement, operation)
        describe_errors(operation, method)
        _describe_files(operation, path, document["paths"])
        examples.add_to(operation)
    for path, method, route in _operations(api.webhooks.routes):
        _name(document["webhooks"][path][method], route)
        examples.add_to(document["webhooks"][path][method])
    return document


def _operations(routes: Any) -> Iterator[tuple[str, str, RouteContext]]:
    for route in iter_route_contexts(routes):
        if getattr(route, "include_in_schema", False) and route.path_format:
            yield from ((route.path_format, method.lower(), route) for method in route.methods or ())


def _with_plain_names(stock: Node) -> Node:
    """Pydantic lists `Page[PayoutRow]` as `Page_PayoutRow_`, whatever the class calls itself."""
    schemas = stock["components"]["schemas"]
    titles = {name: schema["title"] for name, schema in schemas.items() if name.endswith("_")}
    document: Node = json.loads(
        re.sub(r'\w+_(?=")', lambda name: titles.get(name[0], name[0]), json.dumps(stock))
    )
    return document


def _name(operation: Node, route: RouteContext) -> None:
    operation["operationId"] = route.name
    operation["summary"] = route.summary or operation["operationId"].replace("_", " ").capitalize()


def _requirement_in(dependant: Dependant) -> requires | None:
    return next(filter(None, (ADMISSIONS.get(each.call) for each in dependant.dependencies)), None)


def _state(requirement: requires, operation: Node) -> None:
    operation["security"] = [{"key": []}]
    needs = f"Needs the `{requirement.permission}` permission."
    if requirement.or_own_seller or requirement.confines:
        needs += " A seller's key may call it, for that seller."
    operation["description"] = f"{operation.get('description', '')}\n\n{needs}".strip()


def _describe_files(operation: Node, path: str, paths: Node) -> None:
    """A generated client reads each answer in one way. So one operation gives JSON, and another files."""
    answer = operation["responses"].get("200", {})
    files = [kind for kind in answer.get("content", ()) if kind not in (JSON, "text/plain")]
    if not files:
        return
    parameters = operation.get("parameters", [])
    formats = [each for each in parameters if each["name"] == "format"]
    if path + AS_FILE in paths:
        answer["content"] = {JSON: answer["content"][JSON]}
        operation["parameters"] = [each for each in parameters if each not in formats]
        return
    # Generators take the first type that they know, and most know no workbook.
    answer["content"] = {kind: {"schema": BINARY} for kind in (OCTETS, *files)}
    for each in formats:
        choices = [choice for choice in each["schema"]["enum"] if choice != "json"]
        each |= {"required": True, "schema": {"type": "string", "enum": choices}}
