"""The textbook pipeline's three processes, and the textbook checkout's two."""

import os
import sys
import time
from datetime import UTC, datetime

import uvicorn
from confluent_kafka import Consumer, Producer
from fastapi import FastAPI
from sqlalchemy import select
from sqlalchemy.orm import Session

from benchmarks.textbook.checkout import TextbookCheckout
from benchmarks.textbook.consumer import TextbookConsumer
from benchmarks.textbook.models import add_sale, connect
from settlement.domain.events import SETTLEMENT_REQUESTED
from settlement.entrypoints.schemas.settling import SaleBody

URL = os.environ["SETTLEMENT_DATABASE_URL"]
BROKER = {"bootstrap.servers": os.environ.get("SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS")}
PREFIX = os.environ.get("SETTLEMENT_KAFKA_PREFIX", "")
POLL_SECONDS = 1
POLL_SIZE = 100
# Short, since waiting is not what the checkout is compared on.
CHECKOUT_POLL_SECONDS = 0.05


def api(port: str) -> None:
    """A bare route: no key is checked, and a repeat is not recognised."""
    engine, db = connect(URL)
    http = FastAPI()

    @http.post("/v1/sales", status_code=202)
    def record_sale(body: SaleBody) -> dict[str, str]:
        with Session(engine) as session, session.begin():
            add_sale(session, db, body.to_domain())
        return {"status": "accepted"}

    _serve(http, port)


def relay() -> None:
    engine, db = connect(URL)
    producer = Producer(BROKER | {"enable.idempotence": True, "linger.ms": 0})
    oldest = select(db.outbox).where(db.outbox.status == "PENDING").order_by(db.outbox.id).limit(POLL_SIZE)
    while True:
        with Session(engine) as session, session.begin():
            rows = session.scalars(oldest).all()
            for row in rows:
                producer.produce(PREFIX + row.topic, row.payload, row.aggregate_id)
                producer.flush()
                row.status, row.published_at = "PUBLISHED", datetime.now(UTC)
        if len(rows) < POLL_SIZE:
            time.sleep(POLL_SECONDS)


def consumer() -> None:
    handler = TextbookConsumer(URL)
    group = {
        "group.id": f"{PREFIX}textbook",
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
    }
    client = Consumer(BROKER | group)
    client.subscribe([PREFIX + SETTLEMENT_REQUESTED])
    while True:
        if (message := client.poll(1)) and not message.error():
            handler.handle(message.value())
            client.store_offsets(message)


def checkout_api(port: str) -> None:
    """As bare as `api`."""
    checkout, http = TextbookCheckout(URL), FastAPI()

    @http.put("/v1/stock/{sku}")
    def list_stock(sku: str, body: dict) -> None:
        checkout.list_stock(sku, body["on_hand"])

    @http.post("/v1/orders", status_code=201)
    def place(body: dict) -> None:
        (line,) = body["lines"]
        checkout.place(body["order_id"], body["currency"], **line)

    @http.post("/v1/payments")
    def pay(body: dict) -> dict[str, str]:
        checkout.pay(body["payment_attempt_id"], body["order_id"], body["method"]["token"])
        return {"status": "APPROVED"}

    http.post("/v1/orders/{id}/complete")(checkout.complete)
    _serve(http, port)


def checkout_worker() -> None:
    checkout = TextbookCheckout(URL)
    while True:
        if checkout.follow_outbox(POLL_SIZE) < POLL_SIZE:
            time.sleep(CHECKOUT_POLL_SECONDS)


def _serve(http: FastAPI, port: str) -> None:
    http.get("/healthz")(lambda: None)
    uvicorn.run(http, host="127.0.0.1", port=int(port), access_log=False, log_level="warning")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (api, relay, consumer, checkout_api, checkout_worker)}
    parts[sys.argv[1]](*sys.argv[2:])
