"""The shop's webhook receiver, which fails, hangs and restarts."""

import socket
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Event, Thread
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from settlement.domain.feed.events import EVERY_TYPE, FeedCursor
from settlement.entrypoints.tools.drill.site import ACTOR, LEASE_SECONDS, LOOPBACK, Site

FAILS_EVERY = 20
# Which call of each thousand. They come early, so that the shortest drill meets both.
HANGS_ON, RESTARTS_ON = 3, 7
DOWN_SECONDS = 1


class Listener(ThreadingHTTPServer):
    """Answers each POST with the status that `answer` gives for its body and headers, or with nothing."""

    request_queue_size = 256
    allow_reuse_port = True

    def __init__(self, answer: Callable[[bytes, dict[str, str]], int | None], port: int = 0) -> None:
        closed = self._closed = Event()

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                body = self.rfile.read(length := int(self.headers["content-length"]))
                whole = len(body) == length and not closed.is_set()
                if status := whole and answer(body, dict(self.headers)):
                    self.wfile.write(b"HTTP/1.1 %d \r\ncontent-length: 0\r\n\r\n" % status)
                else:
                    self.close_connection = True

            def handle(self) -> None:
                with suppress(ConnectionError):  # the sender gave up, or was killed
                    super().handle()

        super().__init__((LOOPBACK, port), Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}/events"
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.shutdown()
        self.server_close()


class UnreliableReceiver:
    def __init__(self, site: Site) -> None:
        self.counts: Counter[str] = Counter()
        self._site = site
        self._events: dict[str, Any] = {}
        self._calls = count(1)
        self._calm = Event()
        self._restarting: Thread | None = None
        # Keeps the port ours while the listener is down.
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._port.bind((LOOPBACK, 0))
        self._listener = self._listen()
        _, secret = site.app.feed.service().add_endpoint(ACTOR, self._listener.url, [EVERY_TYPE])
        self._verifier = Webhook(secret)

    def calm_down(self) -> None:
        self._calm.set()

    def close(self) -> None:
        self.calm_down()
        if self._restarting:
            self._restarting.join()
        self._listener.close()
        self._port.close()

    def problems(self, patience: float) -> list[str]:
        """Waits for the whole feed, for as long as more of it arrives."""
        missing, cursor, more = set[str](), FeedCursor(), True
        while more:
            (events, _, more), cursor = self._site.app.feed.service().events(
                ACTOR, [EVERY_TYPE], cursor, 1000
            )
            missing.update(event.id for event in events)
        deadline = time.monotonic() + patience
        while missing and time.monotonic() < deadline:
            if arrived := {id for id in missing if id in self._events}:
                missing, deadline = missing - arrived, time.monotonic() + patience
            else:
                time.sleep(0.05)
        self.counts["received"] = len(self._events)
        told: Counter[str] = Counter()
        for event in list(self._events.values()):
            if event["type"] == "payout.paid":
                told[event["data"]["seller_id"]] += event["data"]["amount"]
        paid = Counter(dict(self._site.books.rail()))
        wrong = {
            "events never arrived": len(missing),
            "calls did not verify": self.counts["forged"],
            "ids came again with another body": self.counts["changed"],
            "sellers' payouts differ from the rail's": sum(told[id] != paid[id] for id in told | paid),
        }
        return [f"webhooks: {number:,} {what}" for what, number in wrong.items() if number]

    def _listen(self) -> Listener:
        return Listener(self._answer, self._port.getsockname()[1])

    def _answer(self, body: bytes, headers: dict[str, str]) -> int | None:
        try:
            event = self._verifier.verify(body, headers)
        except WebhookVerificationError:
            self.counts["forged"] += 1
            return 400
        call = next(self._calls)
        if not self._calm.is_set():
            if call % 1000 == HANGS_ON:
                self.counts["hung"] += 1
                self._calm.wait(LEASE_SECONDS)
                return None
            if call % 1000 == RESTARTS_ON and not (self._restarting and self._restarting.is_alive()):
                self.counts["restarted"] += 1
                self._restarting = Thread(target=self._restart)
                self._restarting.start()
                return None
            if call % FAILS_EVERY == 1:
                self.counts["failed"] += 1
                return 500
        if self._events.setdefault(headers["webhook-id"], event) != event:
            self.counts["changed"] += 1
        return 200

    def _restart(self) -> None:
        self._listener.close()
        self._calm.wait(DOWN_SECONDS)
        self._listener = self._listen()
