"""One seed: a storm of faults, a calm in which everything must come to rest, and then the audit."""

import gc
import logging
from collections import Counter
from datetime import timedelta
from functools import partial
from hashlib import sha256
from itertools import islice
from types import SimpleNamespace
from typing import NamedTuple

from settlement.adapters.memory.database import MemoryDatabase
from settlement.application.checkout.inventory import set_stock
from settlement.application.checkout.payments.notices import take_notices
from settlement.application.operations.nightly import NightlyReconciliation
from settlement.application.payouts.sellers import save_sellers
from settlement.application.settling.contracts import load_contracts
from tests.simulation import market
from tests.simulation.auditor import audit
from tests.simulation.bank import finish_some
from tests.simulation.coverage import paths_taken
from tests.simulation.faults import Faults
from tests.simulation.gateway import decide_some
from tests.simulation.passing_time import Time, a_start
from tests.simulation.processes import Processes, Role
from tests.simulation.records import kept_secrets, loose_ends, read_records
from tests.simulation.shoppers import Shoppers
from tests.simulation.staff import Clerk, Operator
from tests.simulation.system import System
from tests.simulation.tally import Item
from tests.support.world import World

ORDERS = 12
# Small seeds meet the most faults for their time. Only large ones have crowded batches to crash in.
LARGE_EVERY, LARGE_ORDERS = 10, 200
ROUNDS_OF_ARRIVALS, ROUNDS_OF_STORM = 6, 22
CALM_WAIT, MOST_WAITS = timedelta(days=4), 30
MOST_ROUNDS_AT_ONCE = 60
ALL_DUE = timedelta(days=70)
LAST_SALE = 10**6  # for each order: more than any seller can owe, so that every debt is recovered
EXPECTED_ALARMS = {"payment_unresolved", "deposit_reversed"}


def usual_orders(seed):
    """What the command line gives a seed when it is not told."""
    return ORDERS if seed % LARGE_EVERY else LARGE_ORDERS


class Outcome(NamedTuple):
    seed: int
    orders: int
    problems: list[str]
    hits: Counter
    digest: str  # of every message, every movement of money and every fault

    def __str__(self):
        size = f" --orders {self.orders}" * (self.orders != usual_orders(self.seed))
        replay = f"python -m tests.simulation --first {self.seed} --seeds 1{size}"
        return "\n  ".join([f"Seed {self.seed} failed. Replay it with: {replay}", *self.problems[:12]])


def simulate(seed, orders=ORDERS, database=None):
    """In memory, unless given a Postgres `Database`."""
    logging.disable(logging.ERROR)
    gc.disable()  # nearly all that a seed makes lives until its end
    try:
        return Simulation(seed, orders, database).run_and_clear()
    except Exception as error:
        error.add_note(str(Outcome(seed, orders, [], Counter(), "")))
        raise
    finally:
        gc.enable()
        logging.disable(logging.NOTSET)


class Simulation:
    def __init__(self, seed, orders=ORDERS, database=None):
        self.seed, self.orders = seed, orders
        self.faults = faults = Faults(seed)
        self.world = world = World(database)
        world.clock.set(a_start(faults.random))
        self.tally = market.new_tally(faults.random, world.clock.today(), orders)
        self.processes = Processes(faults, self._while_paused)
        self.system = system = System(world, faults, self.processes)
        self.time = Time(world.clock, faults, (system.to_gateway, system.to_bank))
        self.shoppers = Shoppers(system, self.tally)
        self._rounds = self._arrived = 0
        self._unsigned = [market.LATE_SIGNER]
        # Where she is away, the product has to find things out by itself.
        self._operators_in = ["olga"] * faults.chance(0.5)
        self.processes.roles = self._roles()

    def run(self):
        self._open()
        self.faults.on = True
        while self._rounds < ROUNDS_OF_STORM:
            self._stormy_round()
        self.faults.on = False
        if self._come_to_rest():
            for seller in self.tally.deals:
                self.shoppers.sell(f"last-{seller}", Item("1", seller, LAST_SALE * self.orders))
            self._work_until_idle()
            self.time.advance(ALL_DUE)
            self._come_to_rest()
        return self._judge()

    def run_and_clear(self):
        """Reference counts free the books in a fraction of the time that the collector would take."""
        outcome = self.run()
        if isinstance(self.world.database, MemoryDatabase):
            self.world.database.tables.clear()
        return outcome

    def _roles(self):
        system, queues = self.system, self.system.bus.real.queues
        to_gateway = None if system.to_gateway.keys == "forgotten" else 0.01
        to_bank = None if system.to_bank.keys == "forgotten" else 0.04

        def doing(work):
            return lambda: SimpleNamespace(step=lambda _: work())

        return [
            Role("webhooks", doing(self._take_webhooks), 0.6, None, system.gateway.webhooks),
            Role("signing", doing(self._sign), 0.15, None, self._unsigned),
            Role("scheduler", system.scheduler, 0.3, to_bank and to_bank / 2, unhurried=True),
            Role(
                "operator",
                partial(Operator, system, self.tally),
                0.25,
                None,
                self._operators_in,
                unhurried=True,
            ),
            Role("relay", system.relay, 0.9, 0.01),
            *(
                Role(c.name, partial(system.member, c), 0.9, 0.01, queues[c.name])
                for c in system.parts.consumers
            ),
            *(Role(name, build, 0.9, to_gateway) for name, build in system.parts.workers.items()),
            Role("clerk", partial(Clerk, system, self.tally), 0.35, to_bank, unhurried=True),
        ]

    def _open(self):
        deals, do = self.tally.deals, self.world.do
        do(save_sellers, [market.seller_of(*each) for each in deals.items()], "ann")
        signed = [each for each in deals.items() if each[0] != market.LATE_SIGNER]
        do(load_contracts, [contract for each in signed for contract in market.contracts_of(*each)], "ann")
        for sku, on_hand in self.tally.stock.items():
            do(set_stock, sku, on_hand, "ann")

    def _sign(self):
        seller = self._unsigned[0]
        self.system.do(load_contracts, market.contracts_of(seller, self.tally.deals[seller]), "ann")
        self._unsigned.clear()
        return 1

    def _take_webhooks(self):
        """The gateway repeats each until it is answered, and sometimes after that."""
        webhooks = self.system.gateway.webhooks
        notice = self.faults.random.choice(webhooks)
        self.system.do(take_notices, self.system.gateway.name, [notice])
        if not self.faults.strikes("webhook repeated", 0.2):
            webhooks.remove(notice)
        return 1

    def _round(self):
        system = self.system
        system.to_gateway.deliver()
        system.to_bank.deliver()
        decide_some(system.gateway, self.faults)
        finish_some(system.bank, self.faults)
        system.bus.misbehave()
        return self.shoppers.step() + self.processes.take_turns()

    def _stormy_round(self):
        self._rounds += 1
        while self._arrived < self.orders * min(self._rounds / ROUNDS_OF_ARRIVALS, 1):
            self._arrived += 1
            self.shoppers.start(f"o-{self._arrived}")
        self._round()
        self.time.tick()

    def _while_paused(self, within):
        time, random, limit = self.time, self.faults.random, self.time.limit
        time.limit = limit or (within and self.world.clock.now() + within)
        time.advance(timedelta(minutes=random.choice((0.2, 6, 16))))
        for _ in range(random.randint(1, 6)):
            if self._rounds < ROUNDS_OF_STORM + 4:
                self._stormy_round()
        if not time.limit and self.faults.strikes("process paused for days", 0.2):
            time.advance(timedelta(days=random.uniform(1, 5)))
            self._round()
        time.limit = limit

    def _work_until_idle(self):
        for _ in range(MOST_ROUNDS_AT_ONCE):
            if not self._round():
                return

    def _come_to_rest(self):
        for _ in range(MOST_WAITS):
            self._work_until_idle()
            if not self._loose_ends(most=1):
                return True
            self.time.advance(CALM_WAIT)
            self._operators_in[:] = ["olga"]
        self.faults.problems += [f"stuck: {each}" for each in self._loose_ends()] or [
            "stuck until the last wait"
        ]
        return False

    def _loose_ends(self, most=None):
        system = self.system
        outside = self.shoppers.stories, system.gateway.undecided, system.gateway.webhooks
        with self.world.begin() as uow:
            ends = list(islice(loose_ends(uow, self.tally), most))
        return ends + ["a shopper or the gateway is waiting"] * any(outside)

    def _judge(self):
        world, system, problems = self.world, self.system, self.faults.problems
        records = world.do(read_records, self.tally, system.bank.books)
        problems += audit(self.tally, system.gateway.books, system.bank.books, records)
        problems += [
            f"alarm {name}: {text}" for name, text in world.alarms.sounded if name not in EXPECTED_ALARMS
        ]
        problems += world.do(kept_secrets, self.tally)
        hits = self.faults.hits + world.do(paths_taken, self.tally, records, world.monitor)
        if not problems and self.seed % 10 == 0:
            # Only now, and it must agree that there is nothing to repair.
            run = NightlyReconciliation(world.begin, system.parts.checks, world.alarms).catch_up("auditor")
            problems += map(str, world.do(lambda uow: uow.nightly_runs.findings_of(run.id, 10)))
            hits["reconciliation after the audit"] += 1
        digest = sha256(b"".join([message.value for message in system.bus.real.log]))
        digest.update(repr((sorted(hits.items()), records.balances, problems)).encode())
        return Outcome(self.seed, self.orders, problems, hits, digest.hexdigest())
