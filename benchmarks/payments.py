"""Approvals a second through a gateway that takes 200 ms: one worker process against a serial loop."""

from dataclasses import replace
from functools import partial
from threading import Event
from time import perf_counter, sleep

from benchmarks.harness import Bench, Result, interleaved, timed
from settlement.application.ports.gateway import Charge, GatewayOutcome, PaymentMethod
from settlement.application.transactions import batches
from settlement.domain.checkout.orders import OrderLine
from settlement.domain.money import Money
from settlement.entrypoints.container import Container
from settlement.entrypoints.workers.catalogue import workers_named
from settlement.entrypoints.workers.runner import running
from tests.support.one_order import place_order, request_payment

PAYMENTS, SERIAL_PAYMENTS = 2000, 10
AMOUNT = 10_000
METHOD = PaymentMethod("approve")
SETTINGS = {"gateway": "sandbox", "sandbox_latency_ms": 200}
GIVE_UP_SECONDS = 120


def run(bench: Bench) -> list[Result]:
    count = bench.scaled(PAYMENTS)
    seed = partial(_request_payments, count)

    def ours() -> float:
        """From requests in the outbox to paid orders, with the relay and consumers in the same process."""
        with bench.container(seed, **SETTINGS) as app:
            workers = workers_named(app, ["relay", "consumer", "payment-calls", "payment-recovery"])
            with running(workers, Event()):
                seconds = timed(partial(_await_paid, app, count))
            charged = sorted((charge.order_id, charge.amount) for charge in app.gateways.sandbox().charges())
            assert charged == sorted((f"o-{n}", AMOUNT) for n in range(count))
            bench.check_books(app)
        return count / seconds

    def serial() -> float:
        """Only the gateway's calls, one after another: no serial loop can be faster."""
        with bench.container(**SETTINGS) as app:
            gateway, started = app.gateways.sandbox(), perf_counter()
            for n in range(SERIAL_PAYMENTS):
                charge = Charge(f"a-{n}", f"o-{n}", Money(AMOUNT, "KRW"))
                assert gateway.charge(charge, METHOD).outcome is GatewayOutcome.APPROVED
            return SERIAL_PAYMENTS / (perf_counter() - started)

    return [
        Result.at_least(
            "Payments approved through a 200 ms gateway", *interleaved(ours, serial, rounds=2), 30
        )
    ]


def _request_payments(count: int, app: Container) -> None:
    orders, payments = app.checkout.orders(), replace(app.checkout.payments(), gateway=app.gateways.sandbox())
    for numbers in batches(range(count), 100):
        with app.core.begin() as uow:
            for n in numbers:
                place_order(
                    uow, orders, f"o-{n}", "KRW", [OrderLine(line_id="1", seller_id="s-1", amount=AMOUNT)]
                )
                request_payment(uow, payments, f"a-{n}", f"o-{n}", METHOD)
            uow.commit()


def _await_paid(app: Container, count: int) -> None:
    deadline = perf_counter() + GIVE_UP_SECONDS
    while perf_counter() < deadline:
        with app.core.begin() as uow:
            if uow.tx.value("select count(*) from orders where status = 'PAID'") == count:
                return
        sleep(0.05)
    raise AssertionError(f"not every order was paid within {GIVE_UP_SECONDS} seconds")
