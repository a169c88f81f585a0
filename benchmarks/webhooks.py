"""Delivering to a slow receiver, and settling beside a dead one."""

import time
from contextlib import closing
from datetime import UTC, datetime
from threading import Event

import httpx
from standardwebhooks import Webhook

from benchmarks.consumer import by_our_consumer
from benchmarks.harness import BENCH, Bench, Result, interleaved, timed
from benchmarks.processes import wait_until
from benchmarks.workload import agree_contract, check_settled, record_sales
from settlement.entrypoints.container import Container
from settlement.entrypoints.interpreter import tune_for_batches
from settlement.entrypoints.tools.drill.receiver import Listener
from settlement.entrypoints.tools.drill.site import LOOPBACK
from settlement.entrypoints.workers.runner import running

RECEIVER_SECONDS = 0.05
SERIAL_CALLS = 40

_STEPS = """
insert into saga_steps (batch_id, event_id, occurred_at, order_id, type, data)
select batch, lpad(to_hex(batch * 1000 + n), 32, '0')::uuid, now(), 'w', 'order.placed', '{"order_id": "w"}'
from (select open_batch(now()) as batch from generate_series(1, %(batches)s)) b, generate_series(0, 999) n
"""


def run(bench: Bench) -> list[Result]:
    tune_for_batches()
    return [_to_a_slow_receiver(bench), _beside_a_dead_endpoint(bench)]


def _to_a_slow_receiver(bench: Bench) -> Result:
    count, received = bench.scaled(5000, 1000), {}

    def answer(body: bytes, headers: dict[str, str]) -> int:
        time.sleep(RECEIVER_SECONDS)
        received[headers["webhook-id"]] = body, headers
        return 200

    with (
        bench.container(agree_contract, webhook_private_hosts=LOOPBACK) as app,
        closing(Listener(answer)) as receiver,
    ):
        _, secret = app.feed.service().add_endpoint(BENCH, receiver.url, ["settlement.*"])
        by_our_consumer(app, record_sales(app, range(count)))
        _seal(app)

        def deliver() -> None:
            with running({"webhooks": app.feed.worker()}, Event()):
                wait_until(lambda: len(received) == count, 0.01)

        ours, signer = count / timed(deliver), Webhook(secret)
        events = [(signer.verify(body, headers)["id"], body) for body, headers in received.values()]

        def serially() -> None:
            for id, body in events[:SERIAL_CALLS]:
                signature = signer.sign(id, datetime.now(UTC), body.decode())
                client.post(
                    receiver.url, content=body, headers={"webhook-id": id, "webhook-signature": signature}
                )

        with httpx.Client(trust_env=False) as client:
            serial = SERIAL_CALLS / timed(serially)
    return Result.at_least("webhooks: to a 50 ms receiver, beside a serial loop", ours, serial, 30)


def _beside_a_dead_endpoint(bench: Bench) -> Result:
    """Both sides settle into the same books, with the webhook worker running for only one."""
    batches, count, done = bench.scaled(1000), bench.scaled(15_000, 1000), 0
    with (
        bench.container(agree_contract, webhook_private_hosts=LOOPBACK) as app,
        closing(Listener(lambda body, headers: None)) as receiver,
    ):
        service = app.feed.service()
        endpoint, _ = service.add_endpoint(BENCH, receiver.url, ["*"])
        with app.core.database().transaction() as tx:
            tx.execute(_STEPS, batches=batches)
            tx.execute("analyze saga_steps")
            tx.commit()
        _seal(app)

        def seconds(with_worker: bool) -> float:
            nonlocal done
            messages = record_sales(app, range(done, done := done + count))
            if with_worker:  # it is probed most often just after it has died
                service.retry_endpoint(BENCH, endpoint.id)
            with running({"webhooks": app.feed.worker()} if with_worker else {}, Event()):
                if with_worker:
                    wait_until(lambda: service.endpoints(BENCH)[0].failures > 0)
                return by_our_consumer(app, messages)

        dead, without = interleaved(lambda: seconds(True), lambda: seconds(False))
        check_settled(app, done)
    name = f"webhooks: settling while {batches * 1000:,} events wait for a dead endpoint"
    return Result.at_most(name, dead, without, 1.1)


def _seal(app: Container) -> None:
    while app.ledger.seal_batches():
        pass
