"""Every error is `application/problem+json` (RFC 9457)."""

import json
import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from settlement.application.errors import MAX_PROBLEMS_SHOWN, BadFile, FileProblem, Unavailable
from settlement.domain.errors import Conflict, Forbidden, Invalid, NotFound, Phrase, Refusal
from settlement.domain.secrecy import KeyLacking
from settlement.entrypoints.remedies import for_api
from settlement.entrypoints.schemas.fields import explain

log = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"
_STATUSES: dict[type[Refusal], int] = {KeyLacking: 503, Forbidden: 403, NotFound: 404, Conflict: 409}
_HTTP_CODES = {
    401: "unauthenticated",
    404: "no_such_route",
    405: "method_not_allowed",
    408: "timed_out",
    413: "too_large",
    503: "unavailable",
}


class FieldProblem(BaseModel):
    field: str | None
    reason: str
    line: int | None = None
    code: str = Invalid.code


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(
        description="Names the cause for programs. `detail` is for people, and may be reworded."
    )
    detail: str
    params: dict[str, str | int] = Field({}, description="The values that fill the blanks of `detail`.")
    errors: list[FieldProblem] = []


def _problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: Any
) -> Response:
    title = HTTPStatus(status).phrase
    body = Problem.model_construct(title=title, status=status, code=code, detail=detail, **more)
    return Response(json.dumps(body.model_dump()), status, headers, PROBLEM_JSON)


def _field_problem(line: int | None, field: str | None, reason: str) -> FieldProblem:
    code = reason.code if isinstance(reason, Phrase) and reason.code != Refusal.code else None
    return FieldProblem.model_construct(
        field=field, reason=for_api(reason), line=line, code=code or Invalid.code
    )


def _params(reason: Phrase) -> dict[str, str | int]:
    """Only those that the sentence shows anyway."""
    shown = {
        name: value for name, value in reason.params.items() if re.search(rf"{{{name}\b", reason.template)
    }
    return {name: value if type(value) is int else str(value) for name, value in shown.items()}


def status_of(refusal: Refusal) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(refusal, kind)), 422)


def problem_for(error: Exception) -> Response:
    match error:
        case RequestValidationError():
            found = [explain(each) for each in error.errors()[:MAX_PROBLEMS_SHOWN]]
            fields = [_field_problem(None, field.removeprefix("body."), reason) for field, reason in found]
            return _problem(
                422, Invalid.code, "; ".join(f"{f.field}: {f.reason}" for f in fields), errors=fields
            )
        case Refusal():
            problems = [FileProblem.of(None, error)] if isinstance(error, Invalid) else []
            if isinstance(error, BadFile):
                problems = error.problems
            fields = [_field_problem(each.line, each.column, each.reason) for each in problems]
            return _problem(
                status_of(error), error.code, for_api(error), params=_params(error.reason), errors=fields
            )
        case HTTPException():
            code = _HTTP_CODES.get(error.status_code, "bad_request")
            return _problem(error.status_code, code, error.detail, error.headers)
        case Unavailable():
            log.warning("request met an outage", extra={"reason": str(error)})
            return _problem(503, "unavailable", "Send the same request again shortly.", {"Retry-After": "1"})
    return _problem(
        500,
        "internal_error",
        "The fault is ours and has been logged. The same request is safe to send again.",
    )


def answer_errors_with_problems(api: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return problem_for(error)

    for kind in (RequestValidationError, Refusal, HTTPException, Unavailable, Exception):
        api.add_exception_handler(kind, handle)
