"""What a shop sends. Its order ids are random, so that no index is written in order."""

import asyncio
import random
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import uuid4

import orjson

from benchmarks.client import Client, request

SELLERS = 1000
SKUS = [f"sku-{n}" for n in range(100)]
WAIT_SECONDS = 30


class Purchase(NamedTuple):
    order_id: str
    seller_id: str
    amount: int
    sku: str


class Payment(NamedTuple):
    order_id: str
    asked_at: float  # by the clock that Postgres stamps commits with
    answered_at: float


class Shop:
    """Keeps its own tally of what it sold, which the books must come to."""

    def __init__(self, key: str) -> None:
        self._key = key
        self.sales = self.gross = self.orders = 0  # `sales` includes the orders

    @staticmethod
    def purchases(count: int, sku: str | None = None) -> list[Purchase]:
        return [
            Purchase(
                str(uuid4()),
                f"s-{random.randrange(SELLERS):06}",
                random.randrange(1000, 100_000),
                sku or random.choice(SKUS),
            )
            for _ in range(count)
        ]

    def stock_count(self, sku: str, on_hand: int) -> bytes:
        return request(f"/v1/stock/{sku}", self._key, {"on_hand": on_hand}, "PUT")

    def batch(self, purchases: Iterable[Purchase]) -> bytes:
        """Counts as sold, so it must be sent."""
        return request("/v1/sales/batch", self._key, {"sales": list(map(self._sold, purchases))})

    async def report(self, client: Client, purchase: Purchase) -> None:
        await client.accept(request("/v1/sales", self._key, self._sold(purchase)))

    async def check_out(self, client: Client, purchase: Purchase, complete_after: float = 0) -> Payment:
        if not await self.order(client, purchase):
            raise AssertionError(f"{purchase.sku} is out of stock")
        return await self.pay_and_complete(client, purchase, complete_after)

    async def order(self, client: Client, purchase: Purchase) -> bool:
        """False if it is sold out."""
        line = {"seller_id": purchase.seller_id, "amount": purchase.amount, "sku": purchase.sku}
        order = {"order_id": purchase.order_id, "currency": "KRW", "lines": [line]}
        answer = await client.send(request("/v1/orders", self._key, order), 200, 201, 409)
        if answer.status == 409 and b"out of stock" not in answer.body:
            raise RuntimeError(f"an order was refused: {answer}")
        return answer.status != 409

    async def pay_and_complete(
        self, client: Client, purchase: Purchase, complete_after: float = 0
    ) -> Payment:
        id, asked_at = purchase.order_id, time.time()
        attempt = {"payment_attempt_id": f"a-{id}", "order_id": id, "method": {"token": "approve"}}
        answer = await client.send(request("/v1/payments", self._key, attempt, wait=WAIT_SECONDS), 200)
        payment = Payment(id, asked_at, time.time())
        if orjson.loads(answer.body)["status"] != "APPROVED":
            raise RuntimeError(f"a payment was not approved: {answer}")
        await asyncio.sleep(complete_after)
        await client.send(request(f"/v1/orders/{id}/complete", self._key, {}), 200)
        self.orders += 1
        self._tally(purchase)
        return payment

    def _sold(self, purchase: Purchase) -> dict[str, object]:
        self._tally(purchase)
        return {
            "order_id": purchase.order_id,
            "seller_id": purchase.seller_id,
            "amount": purchase.amount,
            "currency": "KRW",
            "completed_at": datetime.now(UTC),
        }

    def _tally(self, purchase: Purchase) -> None:
        self.sales += 1
        self.gross += purchase.amount
