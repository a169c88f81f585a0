"""Before any body is read: no key, no access; and limits on a body's size and time, and on requests at once."""

import asyncio
import re
from collections import Counter
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from settlement.application.access.service import AccessService
from settlement.application.errors import Unavailable
from settlement.domain.access import Principal
from settlement.entrypoints.api.batching import Lane, RequestBatcher
from settlement.entrypoints.api.problems import problem_for

MAX_BODY_BYTES = 4 * 2**20
# For paths that end in /file, whose routes spool the body to disk.
MAX_FILE_BYTES = 512 * 2**20
# A gateway cannot send our key. Its call is verified, or only prompts a look-up.
WEBHOOKS = "/v1/webhooks/"
SHOP_PATHS = re.compile(r"/v1/(sales|sales/refunds|payments|orders|orders/[^/]+/complete)")
SIGN_IN = "/console/sign-in"
SELLERS_PAGES = "/seller"
# They read no body, so nobody can hold them up; and a refused probe would restart a sound process.
PROBES = "/healthz", "/readyz"


class Bulkhead(NamedTuple):
    """Requests that share a cap, so that one kind of caller cannot crowd out another."""

    name: str
    max_in_progress: int
    max_body_bytes: int = MAX_BODY_BYTES
    # Whether a stranger's body is read. Then the timeout is for all of it, and not for each silence.
    open_to_all: bool = False


KEYED_CALLS = Bulkhead("API calls", 256)
# Small writes that share transactions, of which a flash sale brings thousands at once.
SHOP_CALLS = Bulkhead("orders, payments and sales", 4096, max_body_bytes=16 * 2**10)
SELLERS_CALLS = Bulkhead("sellers' API calls", 32)
WEBHOOK_CALLS = Bulkhead("webhooks", 24, open_to_all=True)  # fewer than the 40 threads that all routes share
SIGN_INS = Bulkhead("sign-ins", 256, max_body_bytes=64 * 2**10, open_to_all=True)
METRICS = Bulkhead("scrapes", 4)
PAGES = Bulkhead("pages", 64)
SELLERS_VISITS = Bulkhead("sellers' pages", 32)


class AuthMiddleware:
    def __init__(self, app: ASGIApp, access: AccessService, timeout: int) -> None:
        self._next = app
        self._timeout = timeout
        self._access = access
        self._holders = RequestBatcher(access.key_holders, Lane(threads=4))
        self._in_progress: Counter[Bulkhead] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PROBES:
            return await self._next(scope, receive, send)
        try:
            bulkhead, limit = await self._admit(scope)
        except (HTTPException, Unavailable) as refusal:
            return await problem_for(refusal)(scope, receive, send)
        body = _LimitedBody(receive, send, limit, self._timeout, bulkhead.open_to_all)
        self._in_progress[bulkhead] += 1
        try:
            return await self._next(scope, body.receive, body.send)
        finally:
            self._in_progress[bulkhead] -= 1

    async def _admit(self, scope: Scope) -> tuple[Bulkhead, int]:
        """Returns the request's bulkhead, which has room, and the limit on its body."""
        headers, path = Headers(scope=scope), scope["path"]
        if path.startswith("/v1/") and not path.startswith(WEBHOOKS):
            scope["principal"] = await self._holder_of(headers.get("authorization", ""))
        bulkhead = _bulkhead_of(scope, headers)
        is_upload = path.endswith("/file") and scope["method"] == "POST" and not bulkhead.open_to_all
        limit = MAX_FILE_BYTES if is_upload else bulkhead.max_body_bytes
        if int(headers.get("content-length", 0)) > limit:
            raise _too_large(limit)
        if self._in_progress[bulkhead] >= bulkhead.max_in_progress:
            detail = f"{bulkhead.max_in_progress} {bulkhead.name} are in progress, which is the limit."
            raise HTTPException(503, f"{detail} Send the same request again shortly.", {"Retry-After": "1"})
        return bulkhead, limit

    async def _holder_of(self, authorization: str) -> Principal:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() == "bearer":
            secret = secret.strip()
            if holder := self._access.recent_key_holder(secret) or await self._holders.submit(secret):
                return holder
        detail = "Send a valid API key as `Authorization: Bearer KEY`."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _bulkhead_of(scope: Scope, headers: Headers) -> Bulkhead:
    if principal := scope.get("principal"):
        if principal.seller_id:
            return SELLERS_CALLS
        length = int(headers.get("content-length", 0))
        is_small = "transfer-encoding" not in headers and length <= SHOP_CALLS.max_body_bytes
        from_shop = scope["method"] == "POST" and SHOP_PATHS.fullmatch(scope["path"])
        return SHOP_CALLS if from_shop and is_small else KEYED_CALLS
    if scope["path"].startswith(WEBHOOKS):
        return WEBHOOK_CALLS
    if scope["path"].startswith(f"{SELLERS_PAGES}/"):
        return SELLERS_VISITS
    if (scope["method"], scope["path"]) == ("POST", SIGN_IN):
        return SIGN_INS
    return METRICS if scope["path"] == "/metrics" else PAGES


class _LimitedBody:
    """Raises in the route that reads it, whose own error handlers then answer."""

    def __init__(self, receive: Receive, send: Send, limit: int, timeout: float, in_all: bool) -> None:
        self._receive, self._send = receive, send
        self._limit, self._timeout = limit, timeout
        self._deadline = self._timeout_from_now() if in_all else None
        self._received = 0
        # Once the body is in or the answer has begun, a route receives only to hear of a disconnection.
        self._wanted = True

    async def send(self, message: Message) -> None:
        self._wanted = False
        await self._send(message)

    async def receive(self) -> Message:
        if not self._wanted:
            return await self._receive()
        try:
            async with asyncio.timeout_at(self._deadline or self._timeout_from_now()):
                message = await self._receive()
        except TimeoutError:
            message = {"type": "http.disconnect"}
        if self._wanted and message["type"] == "http.disconnect":
            detail = f"The body did not arrive within {self._timeout} seconds."
            raise HTTPException(408, detail, {"Connection": "close"})
        self._received += len(message.get("body", b""))
        if self._wanted and self._received > self._limit:
            raise _too_large(self._limit)
        self._wanted = self._wanted and message.get("more_body", False)
        return message

    def _timeout_from_now(self) -> float:
        return asyncio.get_running_loop().time() + self._timeout


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is past the limit of {limit:,} bytes.")
