"""The product, wired as its container wires it, between a bus, a gateway and a bank that misbehave."""

from datetime import timedelta
from functools import cache, partial

from settlement.adapters.memory.messaging import NoWakeup
from settlement.application.messaging.consumer import ConsumerWorker, Inbox
from settlement.application.messaging.dead_letters import DeadLetterQueue
from settlement.application.messaging.relay import Relay
from settlement.application.messaging.retention import prune
from settlement.application.scheduling import Every
from settlement.application.transactions import transact
from settlement.domain.approval import ApprovalRule
from settlement.entrypoints.container.registrations import Registrations, joined
from settlement.entrypoints.settings import Settings
from tests.simulation.bank import Bank
from tests.simulation.bus import UnrulyBus
from tests.simulation.gateway import Gateway
from tests.simulation.remote import Remote
from tests.simulation.transactions import FallibleUnitOfWork
from tests.support.payouts import payout_service
from tests.support.shop import InlineExecutor, checkout_container
from tests.support.world import registrations_of_settling

RETENTION = timedelta(days=2)  # short, so that some duplicates outlive the inbox


@cache
def _settings(attempts):
    """Built without reading the environment, which must not change what a seed does."""
    return Settings.model_construct(payment_max_attempts=attempts, order_completion_days=3)


class System:
    def __init__(self, world, faults, processes):
        self.world, self.clock, self.faults = world, world.clock, faults
        self._processes = processes
        self.begin = partial(FallibleUnitOfWork, world.begin, faults, processes.after_commit)
        self.alarms = faults.arm("alarms", world.alarms, outages=False)

        def remote(name, *keys):
            return Remote(name, faults.random.choice(keys), self.clock, faults, processes.pause)

        self.to_gateway = remote("gateway", "kept", "kept", "none", "forgotten")
        self.to_bank = remote("bank", "kept", "kept", "forgotten")
        self.gateway = faults.arm("gateway", Gateway(self.to_gateway, self.clock, faults), outages=False)
        self.bank = faults.arm("bank", Bank(self.to_bank, self.clock, faults), ("send", "look_up"))
        settings = _settings(faults.random.choice((1, 3)))
        executor = _PausingExecutor(processes.pause)
        self._checkout = checkout_container(
            settings, self.begin, self.clock, self.alarms, self.gateway, executor
        )
        self.orders, self.payments = self._checkout.orders(), self._checkout.payments()
        self.payouts = payout_service(self.begin, self.clock, self.alarms, lambda _: self.bank)
        self.parts = self._parts()
        self.bus = faults.arm("bus", UnrulyBus(self.parts.consumers, faults), ("publish", "subscribe"))
        self.dead_letters = DeadLetterQueue(self.begin, world.codec, self.parts.consumers, ApprovalRule())

    def do(self, use_case, *arguments):
        return transact(self.begin, lambda uow: use_case(uow, *arguments))

    def do_and_see(self, see, use_case, *arguments):
        """`see` then learns whether it took effect, even if the answer was lost."""
        never_paused = partial(FallibleUnitOfWork, self.world.begin, self.faults, lambda: None)
        try:
            transact(never_paused, lambda uow: use_case(uow, *arguments))
        finally:
            self.world.do(see)

    def may_yet_send(self):
        return bool(self.to_gateway.under_way) or self._processes.any_paused("payment-")

    def relay(self):
        return Relay(self.begin, self.bus, NoWakeup())

    def member(self, consumer):
        return ConsumerWorker(Inbox(consumer, self.begin, self.world.codec), self.bus)

    def scheduler(self):
        pruning = Every("pruning", timedelta(days=1), partial(prune, self.begin, RETENTION), self.clock)
        return _Scheduler([*self._parts().jobs, pruning])

    def _parts(self):
        return joined(
            registrations_of_settling(self.begin, self.clock),
            self._checkout.registrations(),
            Registrations(jobs=self.payouts.jobs(draft_daily=True)),
        )


class _PausingExecutor(InlineExecutor):
    def __init__(self, pause):
        self._pause = pause

    def submit(self, call, /, *arguments):
        self._pause(0.02)
        return super().submit(call, *arguments)


class _Scheduler:
    """The nightly reconciliation is left out: it would repair what the auditor is there to find."""

    def __init__(self, jobs):
        self._jobs = jobs

    def step(self, patience):
        return sum([job.run_if_due() for job in self._jobs])
