"""The real use cases on either kind of store, with a clock and a bus that the test drives."""

from functools import partial

from settlement.adapters.clock import holidays_of
from settlement.adapters.files.contracts import read_contracts, read_table
from settlement.adapters.files.orders import SpooledRows, digest_of, read_amendments, read_orders
from settlement.adapters.memory import unit_of_work as memory
from settlement.adapters.memory.database import MemoryDatabase
from settlement.adapters.memory.messaging import MemoryEventBus, NoWakeup
from settlement.adapters.memory.operations import ManualClock, MemoryAlarms, MemoryMonitor
from settlement.adapters.memory.unit_of_work import MemoryUnitOfWork
from settlement.adapters.postgres import unit_of_work as postgres
from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork
from settlement.application.messaging.consumer import ConsumerWorker, Inbox
from settlement.application.messaging.relay import Relay
from settlement.application.settling.consumers import INTAKE, SETTLING
from settlement.application.settling.contracts import load_contracts
from settlement.application.settling.recording import record
from settlement.application.settling.service import SettlingService
from settlement.application.transactions import transact
from settlement.domain.approval import ApprovalRule
from settlement.domain.ledger import Account
from settlement.domain.settling.sales import SaleKey
from settlement.entrypoints.container.core import event_codec
from settlement.entrypoints.container.settling import settling_registrations
from tests.support.databases import KEYRING
from tests.support.samples import NOON, SEOUL

CODEC = event_codec()


def settling_service(begin):
    return SettlingService(
        begin,
        begin,
        read_orders,
        read_amendments,
        digest_of,
        SpooledRows,
        read_contracts,
        ApprovalRule(),
        read_table,
        False,
    )


def registrations_of_settling(begin, clock):
    return settling_registrations(settling_service(begin), clock)


class World:
    def __init__(self, database=None):
        """In memory, unless given a Postgres `Database`."""
        self.clock = ManualClock(NOON, SEOUL)
        self.monitor = MemoryMonitor()
        self.alarms = MemoryAlarms()
        self.codec = CODEC
        self.database = database or MemoryDatabase()
        if database:
            around = database, self.clock, lambda: self.monitor, CODEC.encode, holidays_of, KEYRING
            self.begin = partial(PostgresUnitOfWork, postgres.StoreDependencies(*around))
        else:
            around = self.database, self.clock, self.monitor, CODEC.encode, holidays_of
            self.begin = partial(MemoryUnitOfWork, memory.MemoryDependencies(*around))
        self.use_consumers(INTAKE, SETTLING)

    def use_consumers(self, *consumers):
        self.consumers = consumers
        self.bus = MemoryEventBus({consumer.name: consumer.topics for consumer in consumers})
        self.relay = Relay(self.begin, self.bus, NoWakeup())
        self.inboxes = {consumer.name: Inbox(consumer, self.begin, CODEC) for consumer in consumers}
        self.workers = {name: ConsumerWorker(inbox, self.bus) for name, inbox in self.inboxes.items()}

    def do(self, use_case, *arguments, **options):
        """Run `use_case(uow, ...)` in a transaction of its own."""
        return transact(self.begin, lambda uow: use_case(uow, *arguments, **options))

    def deliver(self):
        """Relay and consume until nothing is left."""
        while sum(worker.step(0) for worker in (self.relay, *self.workers.values())):
            pass

    def agree(self, *contracts):
        return self.do(load_contracts, contracts, "tester")

    def record(self, *items):
        return self.do(record, items, "tester")

    def settle(self, *items):
        self.record(*items)
        self.deliver()

    def rows(self, order="o-1", seller="s-1", line="1"):
        return self.do(lambda uow: uow.settlements.of([SaleKey(order, seller, line)]))

    def waits(self):
        return [wait for wait, _ in self.do(lambda uow: uow.waiting.after(None, 1000))]

    def letters(self):
        return self.do(lambda uow: uow.dead_letters.open_letters(0, 1000))

    def balances(self):
        return [balance for balance in self.do(lambda uow: uow.ledger.balances()) if balance.amount]

    def balance(self, account, seller=None):
        """Debits are positive. Without a seller, the whole account."""
        balances = self.do(lambda uow: uow.ledger.balances(None if seller is None else [seller]))
        return sum(balance.amount for balance in balances if balance.account is account)

    def owed(self, seller="s-1"):
        return -self.balance(Account.SELLER_PAYABLE, seller)
