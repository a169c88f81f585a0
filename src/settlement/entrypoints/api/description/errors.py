"""Which errors an operation can give. They follow from its shape, and a route's `responses` may name more."""

from http import HTTPStatus
from typing import NamedTuple

from settlement.entrypoints.api.description.examples import JSON, Node
from settlement.entrypoints.api.problems import PROBLEM_JSON, Problem


class DescribedError(NamedTuple):
    name: str
    meaning: str
    code: str  # this and `detail` are the example's
    detail: str


_ERRORS = {
    400: DescribedError(
        "BadRequest",
        "`bad_request`: the body cannot be read as text.",
        "bad_request",
        "There was an error parsing the body",
    ),
    401: DescribedError(
        "Unauthenticated",
        "`unauthenticated`: there is no valid key.",
        "unauthenticated",
        "Send a valid API key as `Authorization: Bearer KEY`.",
    ),
    403: DescribedError(
        "Forbidden",
        "`permission_lacking` or `key_confined`; or this caller may not, as when a second person must approve.",
        "permission_lacking",
        "this needs the account permission, which shop (service) lacks",
    ),
    404: DescribedError(
        "NotFound",
        "It names something that is not recorded. The code says what.",
        "nightly_run_not_found",
        "there is no reconciliation run 7",
    ),
    408: DescribedError(
        "TimedOut",
        "`timed_out`: send the same request again.",
        "timed_out",
        "The body did not arrive within 30 seconds.",
    ),
    409: DescribedError(
        "Conflict",
        "It contradicts what is recorded, and nothing has changed. The code says how.",
        "sale_differs",
        "the sale (order o-1, seller s-1, line 1) is already recorded with amount 10000 (now 9000)",
    ),
    413: DescribedError(
        "TooLarge",
        "`too_large`: the body is past its limit.",
        "too_large",
        "The body is past the limit of 4,194,304 bytes.",
    ),
    422: DescribedError(
        "Invalid",
        "`invalid_field`, `bad_file` or a closer code. `errors` names each field, and each line of a file.",
        "invalid_field",
        "cursor: is not one that this list gave",
    ),
    503: DescribedError(
        "Unavailable",
        "`unavailable`: send the same request again, after `Retry-After` seconds.",
        "unavailable",
        "Send the same request again shortly.",
    ),
    500: DescribedError(
        "OtherError",
        "Any other error, such as `internal_error`, after which the same request is safe to send again.",
        "internal_error",
        "The fault is ours and has been logged. The same request is safe to send again.",
    ),
}


def error_responses() -> Node:
    """For `components`."""
    responses: Node = {}
    for status, (name, meaning, code, detail) in _ERRORS.items():
        example = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
        media = {"schema": {"$ref": "#/components/schemas/Problem"}, "example": example.model_dump()}
        responses[name] = {"description": meaning, "content": {PROBLEM_JSON: media}}
    responses[_ERRORS[503].name]["headers"] = {"Retry-After": {"schema": {"type": "integer"}}}
    return responses


def describe_errors(operation: Node, method: str) -> None:
    parameters = operation.get("parameters", ())
    body = operation.get("requestBody", {}).get("content", ())
    keyed = "security" in operation
    takes_new_ids = any(each["name"] == "confirm_new_ids" for each in parameters)
    possible = {
        400: JSON in body,
        401: keyed,
        403: keyed,
        404: any(each["in"] == "path" for each in parameters) or (JSON in body and not takes_new_ids),
        408: body,
        409: method != "get",
        413: body,
        422: keyed or parameters,  # a keyed call refuses any parameter that it does not know
        503: keyed or parameters,
    }
    responses = operation["responses"]
    for status, can in possible.items():
        if can or str(status) in responses:
            responses[str(status)] = _reference_to(status)
    responses["default"] = _reference_to(500)
    operation["responses"] = dict(sorted(responses.items()))


def _reference_to(status: int) -> Node:
    return {"$ref": f"#/components/responses/{_ERRORS[status].name}"}
