"""The chapter in which a buyer pays through the sandbox gateway."""

from settlement.application.orders.ordering import place_order
from settlement.application.payments.requesting import request_payment
from settlement.application.ports.gateway import PaymentMethod
from settlement.application.transactions import transact
from settlement.domain.orders import Line, OrderStatus
from settlement.entrypoints.demo.examples import SELLERS
from settlement.entrypoints.demo.stage import CURRENCY, Stage
from settlement.entrypoints.workers.catalogue import pump_of

ORDER, ATTEMPT = "checkout-1", "attempt-1"
REQUESTS = 3


def retry_a_payment(stage: Stage) -> None:
    app = stage.app
    stage.say(
        f"The shop sends one payment request {REQUESTS} times. The gateway takes the money, but its "
        "answer is lost, so we look the charge up instead of sending it again."
    )
    lines = [Line(line_id="1", seller_id=SELLERS[0], amount=50_000)]
    method = PaymentMethod("approve_then_time_out")
    transact(app.begin, lambda uow: place_order(uow, app.order_desk(), ORDER, CURRENCY, lines))

    def is_paid() -> bool:
        with app.snapshot() as uow:
            return uow.orders.read([ORDER])[ORDER].status is OrderStatus.PAID

    with pump_of(app, "relay", "consumer", "payment-calls", "payment-recovery") as pump:
        for _ in range(REQUESTS):
            transact(app.begin, lambda uow: request_payment(uow, app.payment_desk(), ATTEMPT, ORDER, method))
            pump.drain()
        pump.until(is_paid)
    with app.snapshot() as uow:
        steps = uow.saga_reports.timeline(ORDER)
    stage.show(["step", "what"], ({"step": n, "what": step.type} for n, step in enumerate(steps, 1)))
    charges = [charge.amount for charge in app.sandbox().charges()]
    stage.say(f"\nCharges in the gateway's own books: {len(charges)}, for {sum(charges):,}.")
