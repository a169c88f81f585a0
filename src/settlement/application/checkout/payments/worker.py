"""Calls the gateway, many calls at once, outside any transaction and off every consumer's poll loop."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from typing import Generic

from settlement.application.checkout.payments.answers import apply_replies
from settlement.application.checkout.payments.claiming import Call, GatewayReply, claim, make_call
from settlement.application.checkout.payments.ports import PaymentDependencies, U
from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock
from settlement.application.ports.gateway import Answer, Gateway, GatewayOutcome
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.worker import Wakeup
from settlement.application.transactions import isolating_failures, transact
from settlement.domain.errors import Phrase

log = logging.getLogger(__name__)

# An answer waits this long for those of other calls that are under way, to share their transaction.
GATHER_SECONDS = 0.025


class GatewayWorker(Generic[U]):
    """One makes first calls. Another, `recovering`, takes what is unanswered or whose lease ran out.

    An answer that is lost with this worker is only looked up again.
    """

    def __init__(
        self,
        begin: Callable[[], U],
        deps: PaymentDependencies[U],
        clock: Clock,
        alarms: Alarms,
        executor: Executor,
        wakeup: Wakeup,
        *,
        recovering: bool,
    ) -> None:
        self._begin = begin
        self._deps = deps
        self._clock = clock
        self._alarms = alarms
        self._executor = executor
        self._wakeup = wakeup
        self._drained = False
        self._recovering = recovering
        self._calls: list[Future[GatewayReply]] = []  # until their answers are recorded

    def step(self, patience: float) -> int:
        if patience:
            self._wait(patience)
        if not (gateway := self._deps.gateway):
            self._drained = True
            return 0
        recorded = self._record(gateway)
        return recorded if patience and self._drained else recorded + self._start(gateway)

    def close(self) -> None:
        self._wakeup.close()
        self._executor.shutdown()
        if gateway := self._deps.gateway:
            with suppress(Unavailable):
                self._record(gateway)

    def _room(self) -> int:
        return self._deps.policy.concurrency - len(self._calls)

    def _answered(self) -> list[Future[GatewayReply]]:
        return [call for call in self._calls if call.done()]

    def _wait(self, patience: float) -> None:
        is_idle = not self._answered() and (self._drained or not self._room())
        if self._wakeup.wait(patience if is_idle else 0):
            self._drained = False
        if self._answered():
            wait(self._calls, GATHER_SECONDS)

    def _start(self, gateway: Gateway) -> int:
        if not (room := self._room()):
            return 0
        calls, taken = transact(self._begin, claim, self._deps.policy, gateway, self._recovering, room)
        self._drained = taken < room
        for call in calls:
            future = self._executor.submit(self._call, gateway, call)
            self._calls.append(future)
            future.add_done_callback(lambda _: self._wakeup.interrupt())
        return taken

    def _call(self, gateway: Gateway, call: Call) -> GatewayReply:
        try:
            return make_call(gateway, call, self._clock.now())
        except Exception as error:
            # Only its kind: the text might quote a token.
            reason = Phrase("the call raised {error}", error=type(error).__name__)
            log.error("gateway call failed", extra={"order_id": call.operation.order_id, "reason": reason})
            return GatewayReply(call, Answer(GatewayOutcome.UNKNOWN, reason))

    def _record(self, gateway: Gateway) -> int:
        if not (answered := self._answered()):
            return 0
        troubles: list[str] = []
        reversed_orders: list[str] = []

        def record(replies: Sequence[GatewayReply]) -> None:
            found = transact(self._begin, apply_replies, self._deps, gateway, replies)
            troubles.extend(found.need_person)
            reversed_orders.extend(found.reversed_orders)

        def drop(reply: GatewayReply, error: Exception) -> None:
            order_id, reason = reply.call.operation.order_id, type(error).__name__
            log.error("an answer could not be recorded", extra={"order_id": order_id, "reason": reason})
            troubles.append(f"order {order_id}: the gateway's answer could not be recorded ({reason})")

        isolating_failures([call.result() for call in answered], record, drop)
        for call in answered:
            self._calls.remove(call)
        if troubles:
            text = Phrase(
                "{count:,} payments or refunds need a person, such as {example}",
                code="payment_unresolved",
                count=len(troubles),
                example=troubles[0],
            )
            self._alarms.sound("payment_unresolved", text)
        if reversed_orders:
            what = f"The bank reversed the deposit for order {', '.join(reversed_orders)}."
            self._alarms.sound("deposit_reversed", f"{what} Stop its shipment, or get the goods back.")
        return len(answered)
