"""A shop's backend, with all that it needs of settlement: sellers, orders, webhooks and sellers' pages."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

import httpx
from standardwebhooks import Webhook, WebhookVerificationError

SELLER = "hanok-tea"  # a real shop takes this from its own sign-in, and never from the request
FRONT_PAGE = b"""<!doctype html><meta name="viewport" content="width=device-width"><title>Shop</title>
<form method="post" action="/buy"><button>Buy green tea for 10,000 won</button></form>
<p><a href="/my-money">The seller's money</a></p>"""


class Shop(ThreadingHTTPServer):
    def __init__(self, settlement: httpx.Client) -> None:
        super().__init__(("127.0.0.1", 0), Requests)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settlement = settlement  # with a key of the role `shop`
        self.webhook_secret = ""
        self.seen: set[str] = set()
        self.news: SimpleQueue[dict[str, Any]] = SimpleQueue()

    def call(self, method: str, path: str, body: object = None) -> Any:
        """Ids are the shop's own, so a call that times out can be sent again as it is."""
        answer = self.settlement.request(method, path, json=body, headers={"Prefer": "wait=30"})
        return answer.raise_for_status().json()

    def register_seller(self) -> None:
        account = {"bank_code": "004", "account_number": "00123456789012", "account_holder": "김하나"}
        self.call("PUT", f"/v1/sellers/{SELLER}", {"name": "Hanok Tea", "account": account})

    def sell(self) -> None:
        id = f"o-{uuid4().hex[:8]}"
        line = {"seller_id": SELLER, "amount": 10_000, "product": "Green tea"}
        self.call("POST", "/v1/orders", {"order_id": id, "currency": "KRW", "lines": [line]})
        attempt = {"payment_attempt_id": f"{id}-1", "order_id": id, "method": {"token": "approve"}}
        self.call("POST", "/v1/payments", attempt)
        self.call("POST", f"/v1/orders/{id}/complete", {})  # in life, when the buyer confirms the purchase

    def hear(self, body: bytes, headers: dict[str, str]) -> None:
        event = Webhook(self.webhook_secret).verify(body, headers)
        if event["id"] not in self.seen:  # an event can come twice
            self.seen.add(event["id"])
            self.news.put(event)


class Requests(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        if self.path == "/my-money":
            self.answer(303, self.server.call("POST", f"/v1/sellers/{SELLER}/links")["url"])
        else:
            self.answer(200, body=FRONT_PAGE)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/buy":
            self.server.sell()
            return self.answer(303, "/")
        try:
            self.server.hear(body, dict(self.headers))
        except WebhookVerificationError:
            return self.answer(400)
        return self.answer(204)

    def answer(self, status: int, location: str = "", body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Type", "text/html; charset=utf-8")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Kept quiet, for the tour's own lines."""
