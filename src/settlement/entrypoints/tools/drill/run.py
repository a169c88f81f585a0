"""A drill from start to finish."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import get_args

from settlement.adapters.postgres.embedded import EmbeddedPostgres
from settlement.adapters.postgres.operations.drill_books import DrillBooks
from settlement.application.errors import Unavailable
from settlement.application.ports.event_bus import EventBus
from settlement.application.ports.monitor import Layer
from settlement.entrypoints.tools.drill import scenario
from settlement.entrypoints.tools.drill.client import Client, PaymentWatcher, Steps
from settlement.entrypoints.tools.drill.faults import Fault, InjectedFault, injecting, usual_faults
from settlement.entrypoints.tools.drill.plan import PlannedOrder, plan_orders
from settlement.entrypoints.tools.drill.receiver import UnreliableReceiver
from settlement.entrypoints.tools.drill.scenario import ScenarioRunner, running_callers
from settlement.entrypoints.tools.drill.site import ACTOR, Site, scratch_site
from settlement.entrypoints.tools.drill.supervisor import SupervisedProcess, supervised_processes
from settlement.entrypoints.tools.drill.tally import DrillFindings, Tally, compare

MAX_ORDERS_UNDER_WAY = 500
# A longer drill spaces its faults and payouts out, up to a limit.
FAULTS_WANTED = 140
MIN_FAULT_GAP_SECONDS, MAX_FAULT_GAP_SECONDS = 1.25, 10


def wait_until_drained(books: DrillBooks, bus: EventBus, patience: float) -> list[str]:
    """What is still left once the backlog has not shrunk for `patience` seconds."""
    least, deadline, quiet_looks = None, 0.0, 0
    # A look is several reads, and work can pass from one queue to another between them.
    while quiet_looks < 2:
        left = _left(books, bus)
        quiet_looks = 0 if left else quiet_looks + 1
        if left and (least is None or sum(left.values()) < least):
            least, deadline = sum(left.values()), time.monotonic() + patience
        if left and time.monotonic() > deadline:
            return [f"stuck: {count:,} {what}" for what, count in left.items()]
        time.sleep(0.25 if left else 0)
    return []


def _left(books: DrillBooks, bus: EventBus) -> dict[str, int]:
    try:
        left = books.unfinished() | {"messages not consumed": sum(bus.lag().values())}
        if not any(left.values()):
            left["events that a consumer never had"] = books.unhandled_events()
    except Unavailable as outage:
        left = {f"look that failed ({outage})": 1}
    return {what: count for what, count in left.items() if count}


@dataclass(frozen=True)
class Drill:
    orders: int
    seed: int
    seconds: float  # over which the orders are spread
    kafka: str | None = None
    patience: float = 120  # what has not moved for so many seconds is stuck
    say: Callable[[str], object] = lambda text: None
    advance: Callable[[int], object] = lambda orders: None
    cut_short: Callable[[], bool] = lambda: False  # once true, only what was sent is seen through
    # For a set-up with more servers. `extras` is entered once all is up, and gives the faults to add.
    postgres_in: Callable[[Path], EmbeddedPostgres] = EmbeddedPostgres
    settings: Mapping[str, str] = field(default_factory=dict)
    extras: Callable[[Site, Sequence[SupervisedProcess]], AbstractContextManager[Sequence[Fault]]] = (
        lambda site, processes: nullcontext(())
    )


@dataclass(frozen=True)
class DrillReport:
    orders: int
    injected: Sequence[InjectedFault]
    repeats: Counter[str]  # the callers' retries and duplicates
    absorbed: Mapping[str, int]  # by layer
    findings: DrillFindings
    errors: Counter[str]  # exceptions that a process logged and survived
    seconds: float
    disconnections: int  # of a frozen process, by another
    webhooks: Counter[str]  # the events received, and how often the receiver failed, hung and restarted


def run_drill(drill: Drill) -> DrillReport:
    began, orders = time.monotonic(), plan_orders(drill.orders, drill.seed)
    drill.say("Starting a scratch Postgres, two APIs and three workers.")
    with (
        scratch_site(drill.kafka, drill.postgres_in, drill.settings) as site,
        closing(UnreliableReceiver(site)) as receiver,
        supervised_processes(site.scratch.process_group) as processes,
    ):
        for process in processes:
            if not process.ready.wait(max(drill.patience, 60)):
                raise Unavailable(f"the drill's {process.role.name} did not start: {process.last_line}")
        with (
            drill.extras(site, processes) as extra_faults,
            running_callers() as callers,
            closing(_Trading(drill, site, processes, callers)) as day,
        ):
            stuck = day.trade(orders[:-1], [*usual_faults(site, processes), *extra_faults])
            receiver.calm_down()
            drill.say("The faults have stopped. Waiting for the last payouts.")
            stuck = stuck or day.finish_payouts(orders[-1])
        drill.say("Comparing the books.")
        findings = compare(Tally(day.sent), site.books)
        findings.problems[:0] = [*stuck, *callers.refusals, *(text for m in processes for text in m.deaths)]
        for name, violations in site.app.operations.service().verify(ACTOR):
            findings.problems += [f"verify: {name}: {violation}" for violation in violations]
        findings.problems += receiver.problems(0 if stuck else drill.patience)
    return DrillReport(
        len(day.sent),
        day.injected,
        day.shop.counts + day.approver.counts,
        {layer: sum(process.absorbed[layer] for process in processes) for layer in get_args(Layer)},
        findings,
        sum((process.errors for process in processes), Counter()),
        time.monotonic() - began,
        sum(process.disconnections for process in processes),
        receiver.counts,
    )


class _Trading:
    """Each phase returns what is stuck."""

    def __init__(
        self, drill: Drill, site: Site, processes: Sequence[SupervisedProcess], callers: ScenarioRunner
    ) -> None:
        self.shop = Client(processes, site.key_for("shop"), drill.seed)
        self.approver = Client(processes, site.key_for("approver"), drill.seed)
        self.injected: list[InjectedFault] = []
        self.sent: list[PlannedOrder] = []
        self._drill = drill
        self._site = site
        self._callers = callers
        self._watcher = PaymentWatcher(site.books)

    def trade(self, orders: Sequence[PlannedOrder], faults: Sequence[Fault]) -> list[str]:
        drill, callers, closing_time = self._drill, self._callers, Event()
        if stuck := self._finish(scenario.open_shop(self.shop)):
            return stuck
        drill.say(f"Sending {drill.orders:,} orders over {drill.seconds:,.0f} seconds, with faults.")
        gap = min(max(drill.seconds / FAULTS_WANTED, MIN_FAULT_GAP_SECONDS), MAX_FAULT_GAP_SECONDS)
        callers.start(scenario.repeatedly(self._pay_sellers, 2 * gap, closing_time))
        began = time.monotonic()

        def next_order_at() -> float:
            return drill.seconds * (len(self.sent) + 1) / len(orders)

        def clock() -> float:
            # Faults keep step with orders, or a slow machine would do nothing but restart processes.
            return min(time.monotonic() - began, next_order_at())

        with injecting(faults, gap, clock, drill.seed) as self.injected:
            for order in orders:
                time.sleep(max(next_order_at() - clock(), 0))
                if not callers.wait(lambda: callers.under_way < MAX_ORDERS_UNDER_WAY, drill.patience):
                    return [f"stuck: {callers.under_way:,} callers still waiting"]
                if drill.cut_short():
                    break
                callers.start(self._send(order))
        closing_time.set()
        return self._finish()

    def close(self) -> None:
        self.shop.close()
        self.approver.close()

    def finish_payouts(self, last_order: PlannedOrder) -> list[str]:
        stuck = self._drain() or self._finish(self._send(last_order)) or self._drain()
        deadline = time.monotonic() + self._drill.patience
        while not (stuck := stuck or self._finish(self._pay_sellers())):
            if not (unfinished := self._site.books.unfinished_payouts()):
                return self._drain()
            if time.monotonic() > deadline:
                return [f"stuck: {unfinished:,} payouts unfinished"]
            time.sleep(1)
        return stuck

    def _send(self, order: PlannedOrder) -> Steps[None]:
        self.sent.append(order)
        self._drill.advance(1)
        return scenario.play_order(self.shop, self._watcher, order)

    def _pay_sellers(self) -> Steps[None]:
        return scenario.pay_sellers(self.shop, self.approver, self._site.app.core.clock().today())

    def _finish(self, *last_steps: Steps[None]) -> list[str]:
        for steps in last_steps:
            self._callers.start(steps)
        if self._callers.wait(lambda: not self._callers.under_way, self._drill.patience):
            return []
        return [f"stuck: {self._callers.under_way:,} callers still waiting"]

    def _drain(self) -> list[str]:
        return wait_until_drained(self._site.books, self._site.app.messaging.bus(), self._drill.patience)
