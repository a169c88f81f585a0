"""Signing webhooks and posting them.

It uses httpcore, the layer under httpx, which follows no redirect, reads no proxy from the environment and
unpacks no body.
"""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpcore
from standardwebhooks import Webhook

from settlement.adapters.webhooks.guard import AddressGuard
from settlement.domain.errors import Invalid, Phrase
from settlement.domain.feed.webhooks import WebhookAnswer, WebhookDelivery

CONNECTIONS = 64
MAX_ANSWER_BYTES = 64 * 2**10
STOP_GRACE_SECONDS = 0.5

Resolver = Callable[[str], Sequence[str]]


def system_resolver(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class HttpWebhookSender:
    def __init__(
        self,
        private_hosts: Sequence[str],
        timeout: float,
        resolve: Resolver = system_resolver,
        network: httpcore.AsyncNetworkBackend | None = None,
        tls: Callable[[], ssl.SSLContext] = httpcore.default_ssl_context,
    ) -> None:
        self.timeout = timeout
        self._guard = AddressGuard(private_hosts)
        self._resolve = resolve
        self._network: Any = network or httpcore.AnyIOBackend()
        self._tls = cache(tls)

    def host_of(self, url: str) -> str:
        return self._guard.host_of(url)

    def send(
        self,
        url: str,
        secrets: Sequence[str],
        deliveries: Sequence[WebhookDelivery],
        stopping: Callable[[], bool],
    ) -> dict[int, WebhookAnswer]:
        # A look-up cannot be interrupted, so it gets a thread for which nobody waits.
        lookups = ThreadPoolExecutor(1, "webhook-lookup")

        @cache
        def look_up(host: str) -> Awaitable[Sequence[str]]:
            return asyncio.wrap_future(lookups.submit(self._resolve, host))

        network = _GuardedNetwork(self._guard, look_up, self._network, self.timeout)
        try:
            return asyncio.run(self._send_all(network, url, secrets, deque(deliveries), stopping))
        finally:
            lookups.shutdown(wait=False)

    async def _send_all(
        self,
        network: "_GuardedNetwork",
        url: str,
        secrets: Sequence[str],
        waiting: deque[WebhookDelivery],
        stopping: Callable[[], bool],
    ) -> dict[int, WebhookAnswer]:
        answers: dict[int, WebhookAnswer] = {}
        signers, now = [Webhook(secret) for secret in secrets], asyncio.get_running_loop().time
        tls = self._tls() if urlsplit(url).scheme == "https" else None
        last_start = now() + self.timeout / 2

        async def post_in_turn() -> None:
            # A pool for each connection, since httpcore's work grows with the square of a pool's size.
            async with httpcore.AsyncConnectionPool(tls, network_backend=network) as pool:
                while waiting and now() < last_start and not stopping():
                    delivery = waiting.popleft()
                    answer = answers[delivery.id] = await self._post(pool, url, signers, delivery)
                    if not answer.accepted:
                        return  # so an endpoint that is in trouble gets fewer calls at once

        calls = {asyncio.create_task(post_in_turn()) for _ in range(min(CONNECTIONS, len(waiting)))}
        while calls:
            last_chance = stopping()
            ended, calls = await asyncio.wait(calls, timeout=STOP_GRACE_SECONDS)
            for call in ended:
                call.result()
            if last_chance:
                break
        return answers

    async def _post(
        self,
        pool: httpcore.AsyncConnectionPool,
        url: str,
        signers: Sequence[Webhook],
        delivery: WebhookDelivery,
    ) -> WebhookAnswer:
        now, answer, parts = datetime.now(UTC), None, urlsplit(url)
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        target = httpcore.URL(scheme=parts.scheme, host=parts.hostname or "", port=parts.port, target=path)
        headers: Any = {
            "host": parts.netloc,
            "content-type": "application/json",
            "user-agent": "settlement",
            "webhook-id": delivery.event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(
                each.sign(delivery.event_id, now, delivery.body) for each in signers
            ),
        }
        try:
            self.host_of(url)  # the settings may have changed since it was added
            async with (
                asyncio.timeout(self.timeout),
                pool.stream("POST", target, headers=headers, content=delivery.body.encode()) as response,
            ):
                answer = WebhookAnswer(response.status, retry_after=_retry_after(response, now))
                # The body is read only so that the connection can be used again, and none of it is kept.
                room = MAX_ANSWER_BYTES
                async for chunk in response.aiter_stream():
                    if (room := room - len(chunk)) < 0:
                        break
                return answer
        except (
            Invalid,
            OSError,
            httpcore.NetworkError,
            httpcore.ProtocolError,
            httpcore.TimeoutException,
        ) as error:
            return answer or WebhookAnswer(None, _explain(error))


class _GuardedNetwork(httpcore.AsyncNetworkBackend):
    """Connects to the very address that it has checked. TLS still verifies the host's name."""

    def __init__(
        self,
        guard: AddressGuard,
        look_up: Callable[[str], Awaitable[Sequence[str]]],
        network: httpcore.AsyncNetworkBackend,
        timeout: float,
    ) -> None:
        self._guard = guard
        self._look_up = look_up
        self._network = network
        self._timeout = timeout

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.AsyncNetworkStream:
        addresses = await asyncio.shield(self._look_up(host))
        self._guard.check_addresses(host, addresses)
        for address in addresses[:-1]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await self._network.connect_tcp(address, port, self._timeout / len(addresses))
        return await self._network.connect_tcp(addresses[-1], port)


def _retry_after(response: httpcore.Response, now: datetime) -> timedelta:
    for name, value in response.headers:
        if name.lower() == b"retry-after":
            with suppress(ValueError, TypeError, OverflowError):
                asked = (
                    timedelta(seconds=int(value))
                    if value.isdigit()
                    else parsedate_to_datetime(value.decode()) - now
                )
                return max(asked, timedelta())
    return timedelta()


def _explain(error: Exception) -> str:
    """In our own words, since an error's text can quote what the other side sent."""
    match error, error.args:
        case Invalid() as refusal, _:
            return refusal.reason
        case TimeoutError() | httpcore.TimeoutException(), _:
            return Phrase("no answer came in time")
        case socket.gaierror(), _:
            return Phrase("the host's name was not found")
        case (ssl.SSLError(), _) | (_, [ssl.SSLError()]):
            return Phrase("the TLS connection failed; check the certificate")
        case httpcore.ConnectError(), _:
            return Phrase("no connection could be made")
    return Phrase("the connection broke, or the answer was not HTTP")
