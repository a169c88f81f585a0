"""Before any body is read: no key, no access, and nothing past the size limit."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from settlement.application.errors import Unavailable
from settlement.application.keys import digest_of
from settlement.application.transactions import transact
from settlement.domain.access import Principal
from settlement.entrypoints.api.coalescer import Coalescer
from settlement.entrypoints.api.problems import problem, problem_for
from settlement.entrypoints.container import Container

MAX_BODY_BYTES = 4 * 2**20
# For paths that end in /file, whose routes spool the body to disk.
MAX_FILE_BYTES = 512 * 2**20
# A gateway cannot send our key. Its call is verified, or only prompts a look-up.
WEBHOOKS = "/v1/webhooks/"


class Gate:
    def __init__(self, app: ASGIApp, container: Container) -> None:
        self._next = app
        self._begin = container.begin
        self._holders = Coalescer(self._look_up)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._next(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        needs_key = path.startswith("/v1/") and not path.startswith(WEBHOOKS)
        is_upload = path.endswith("/file") and scope["method"] == "POST" and not path.startswith(WEBHOOKS)
        limit = MAX_FILE_BYTES if is_upload else MAX_BODY_BYTES
        too_large = HTTPException(413, f"The body is past the limit of {limit:,} bytes.")
        if needs_key:
            try:
                principal = await self._holder_of(headers.get("authorization", ""))
            except Unavailable as outage:
                return await problem_for(outage)(scope, receive, send)
            if principal is None:
                detail = "Send a valid API key as `Authorization: Bearer KEY`."
                return await problem(401, detail, headers={"WWW-Authenticate": "Bearer"})(
                    scope, receive, send
                )
            scope["principal"] = principal
        if int(headers.get("content-length", 0)) > limit:
            return await problem_for(too_large)(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        return await self._next(scope, receive_within_limit, send)

    async def _holder_of(self, authorization: str) -> Principal | None:
        scheme, _, secret = authorization.partition(" ")
        return await self._holders.submit(digest_of(secret.strip())) if scheme.lower() == "bearer" else None

    def _look_up(self, digests: list[bytes]) -> list[Principal | None]:
        holders = transact(self._begin, lambda uow: {d: uow.keys.holder_of(d) for d in set(digests)})
        return [holders[digest] for digest in digests]
