"""What the shop and its finance staff do over HTTP, many at once on a few threads."""

import heapq
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from itertools import count
from threading import Condition, Event, Thread

from settlement.entrypoints.tools.drill import plan
from settlement.entrypoints.tools.drill.client import CallRefused, Client, PaymentWatcher, Steps
from settlement.entrypoints.tools.drill.plan import Fate, PlannedOrder

THREADS = 16
CONFLICT = 409
RETURNING_BANK = "999"


class ScenarioRunner:
    def __init__(self) -> None:
        self.under_way = 0
        self.refusals: list[str] = []
        self._due: list[tuple[float, int, Steps[None]]] = []
        self._tickets = count()
        self._changed = Condition()
        self._last_finish = time.monotonic()
        self._failure: Exception | None = None
        self._stopped = False

    def start(self, steps: Steps[None]) -> None:
        with self._changed:
            self.under_way += 1
            self._put(steps, 0)

    def wait(self, done: Callable[[], bool], patience: float) -> bool:
        """False if no caller has finished for `patience` seconds."""
        began = time.monotonic()
        while not self._failure:
            if done():
                return True
            if time.monotonic() > max(began, self._last_finish) + patience:
                return False
            time.sleep(0.02)
        raise self._failure

    def serve(self) -> None:
        while steps := self._next():
            wait = None
            try:
                wait = next(steps, None)
            except CallRefused as refusal:
                self.refusals.append(f"refused: {refusal}")
            except Exception as error:
                self._failure = error
            with self._changed:
                if wait is None:
                    self.under_way -= 1
                    self._last_finish = time.monotonic()
                else:
                    self._put(steps, wait)

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _put(self, steps: Steps[None], wait: float) -> None:
        heapq.heappush(self._due, (time.monotonic() + wait, next(self._tickets), steps))
        self._changed.notify()

    def _next(self) -> Steps[None] | None:
        with self._changed:
            while not self._stopped:
                wait = self._due[0][0] - time.monotonic() if self._due else 1
                if wait <= 0:
                    return heapq.heappop(self._due)[2]
                self._changed.wait(wait)
        return None


@contextmanager
def running_callers() -> Iterator[ScenarioRunner]:
    callers = ScenarioRunner()
    for _ in range(THREADS):
        Thread(target=callers.serve, name="caller", daemon=True).start()
    try:
        yield callers
    finally:
        callers.stop()


def open_shop(shop: Client) -> Steps[None]:
    yield from shop.call("POST", "contracts/file?filename=contracts.toml", plan.CONTRACT.encode())
    for sku in plan.SKUS:
        yield from shop.call("PUT", f"stock/{sku}", {"on_hand": plan.STOCK, "count_id": "opening"})
    for number, seller in enumerate(plan.SELLERS):
        bank = RETURNING_BANK if seller == plan.UNREACHABLE_SELLER else "004"
        account = {"bank_code": bank, "account_number": f"1100000000{number:02}", "account_holder": seller}
        yield from shop.call("PUT", f"sellers/{seller}", {"name": seller, "account": account})


def play_order(shop: Client, watcher: PaymentWatcher, order: PlannedOrder) -> Steps[None]:
    order_id, path = order.order_id, f"orders/{order.order_id}"
    lines = [line._asdict() for line in order.lines]
    yield from shop.call("POST", "orders", {"order_id": order_id, "currency": plan.CURRENCY, "lines": lines})
    payment = {
        "payment_attempt_id": f"pay-{order_id}",
        "order_id": order_id,
        "method": {"token": order.token},
    }
    yield from shop.call("POST", "payments", payment)
    if order_id.endswith("7"):  # the buyer pays in a second tab; the gateway's books will tell
        second = payment | {"payment_attempt_id": f"again-{order_id}"}
        yield from shop.call("POST", "payments", second, also=[CONFLICT])
    if order.fate in (Fate.DECLINED, Fate.LEFT_PAID):
        return
    # Completing would catch up on a lost approval, so wait for the event to do its work.
    yield from watcher.until_decided(order_id)
    if order.fate is Fate.CANCELLED:
        yield from shop.call("POST", f"{path}/cancel", {})
        return
    if order.fate is not Fate.REFUNDED_THEN_COMPLETED:
        yield from shop.call("POST", f"{path}/complete", {})
    for number, amount in enumerate(order.refunds):
        yield amount % 3  # some race the sale, and some come after its payout
        refund = {"refund_id": f"refund-{number}", "lines": [{"line_id": "1", "amount": amount}]}
        yield from shop.call("POST", f"{path}/refunds", refund)
    if order.fate is Fate.REFUNDED_THEN_COMPLETED:
        yield from shop.call("POST", f"{path}/complete", {})


def pay_sellers(drafter: Client, approver: Client, today: date) -> Steps[None]:
    """A draft's answer may be lost, so the runs to finish are taken from the list."""
    yield from drafter.call("POST", "payout-runs", {"date": str(today)})
    for run in (yield from drafter.call("GET", "payout-runs?limit=20"))["data"]:
        path = f"payout-runs/{run['run_id']}"
        if run["status"] == "draft":
            yield from approver.call("POST", f"{path}/approve")
        if run["status"] in ("draft", "approved", "sent"):
            # Refused if refunds have since voided all of it.
            yield from drafter.call("POST", f"{path}/send", {}, also=[CONFLICT])


def repeatedly(steps: Callable[[], Steps[None]], every: float, until: Event) -> Steps[None]:
    while not until.is_set():
        yield from steps()
        for _ in range(round(every * 2)):
            if not until.is_set():
                yield 0.5
