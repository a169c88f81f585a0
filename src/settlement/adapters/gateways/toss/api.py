"""HTTP calls to Toss Payments."""

from typing import TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from settlement.adapters.gateways.replies import (
    CONNECT_SECONDS,
    NoAnswer,
    report_our_fault,
    safe_code,
    silence,
)
from settlement.adapters.gateways.toss import codes
from settlement.adapters.gateways.toss.shapes import Failure

T = TypeVar("T")


class Rejected(NoAnswer):
    """Toss answered with an error. Only a caller who knows the code may read more into it."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class TossApi:
    def __init__(self, base_url: str, secret_key: str, timeout: float) -> None:
        silence("httpx")
        silence("httpcore")
        self.timeout = timeout
        # Callers bound how many calls run at once. A queue here would eat into their leases.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        self._client = httpx.Client(base_url=base_url, auth=(secret_key, ""), limits=limits)

    def get(self, shape: TypeAdapter[T], path: str, timeout: float, **query: str | int) -> T:
        return self._send(
            shape, self._client.build_request("GET", path, params=query, timeout=_wait(timeout))
        )

    def post(self, shape: TypeAdapter[T], path: str, key: str, **body: str | int) -> T:
        request = self._client.build_request(
            "POST", path, json=body, headers={"Idempotency-Key": key}, timeout=_wait(self.timeout)
        )
        return self._send(shape, request)

    def close(self) -> None:
        self._client.close()

    def _send(self, shape: TypeAdapter[T], request: httpx.Request) -> T:
        try:
            response = self._client.send(request)
        except httpx.HTTPError as error:
            raise NoAnswer(f"Toss did not answer ({type(error).__name__})") from None
        if response.status_code != httpx.codes.OK:
            raise Rejected(_code_of(response))
        try:
            return shape.validate_json(response.content)
        except ValidationError:
            raise NoAnswer("Toss's reply could not be read") from None


def _wait(seconds: float) -> httpx.Timeout:
    return httpx.Timeout(seconds, connect=CONNECT_SECONDS)


def _code_of(response: httpx.Response) -> str:
    status = f"HTTP {response.status_code}"
    if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        return status
    try:
        code = safe_code(Failure.model_validate_json(response.content).code, status)
    except ValidationError:
        return status
    if code in codes.OUR_FAULT:
        report_our_fault("Toss", code)
    return code if response.is_client_error else f"{status} {code}"
