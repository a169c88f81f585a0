"""The reconciliation service on a Postgres `World`, fed with files that a test writes."""

from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest
from dependency_injector import providers

from settlement.adapters.files.statements import read_statements
from settlement.adapters.postgres.ledger.invariants import LEDGER_INVARIANTS
from settlement.adapters.postgres.reconciliation.invariants import RECONCILIATION_INVARIANTS
from settlement.application.ports.files import ReadOptions
from settlement.application.ports.invariants import verify
from settlement.domain.access import Principal, Role
from settlement.domain.approval import ApprovalRule
from settlement.domain.errors import Invalid
from settlement.domain.reconciliation.discrepancies import Selection
from settlement.entrypoints.container.reconciliation import ReconciliationContainer
from settlement.entrypoints.remedies import for_commands
from settlement.entrypoints.settings import Settings
from tests.support.samples import SEOUL, a_contract

ANN, BOB = Principal("ann", Role.FINANCE), Principal("bob", Role.FINANCE)
OPTIONS = ReadOptions(timezone=SEOUL)
GATEWAY_HEADER = "order_id,kind,amount,fee,currency,occurred_at"
BANK_HEADER = "거래일시,적요,입금액,출금액,잔액"


def march(day, hour=12):
    return datetime(2026, 3, 1, hour, tzinfo=SEOUL) + timedelta(day - 1)


def row(order="o-1", amount=10_000, kind="charge", fee=0, day=10, at=None):
    return f"{order},{kind},{amount},{fee},KRW,{(at or march(day)).isoformat()}"


def history(*lines, opening=1_000_000):
    """Rows of a bank's export from (day in March, text, signed amount), with a running balance."""
    rows = []
    for day, text, amount in lines:
        opening += amount
        rows.append(f"{march(day):%Y.%m.%d},{text},{max(amount, 0)},{max(-amount, 0)},{opening}")
    return rows


class Books:
    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        world.agree(a_contract())
        self.configure()

    def configure(self, **settings):
        container = ReconciliationContainer(config=dict(Settings(**settings)))
        container.core.begin.override(providers.Callable(self.world.begin))
        container.core.snapshot.override(providers.Callable(self.world.begin))
        container.core.clock.override(self.world.clock)
        container.core.alarms.override(self.world.alarms)
        container.core.approval_rule.override(ApprovalRule())
        self.service = container.service()
        self.kinds = container.kinds()

    def on(self, day):
        self.world.clock.set(march(day, 18))

    def file(self, header, rows):
        path = self.folder / "file.csv"
        path.write_text("\n".join([header, *rows]) + "\n")
        return path

    def report(self, *rows, header=GATEWAY_HEADER, **days):
        return self.service.import_report_file(ANN, self.file(header, rows), OPTIONS, **days)

    def statement(self, rows, header=BANK_HEADER, account=None):
        return self.take(self.file(header, rows), account)

    def take(self, path, account=None):
        """If the statement's last day has not come yet, the clock moves on to it."""
        statements, clock = read_statements(path, OPTIONS), self.world.clock
        if (last_day := max(statement.last_day for statement in statements)) > clock.today():
            clock.set(clock.start_of(last_day).replace(hour=18))
        return self.service.import_statements(ANN, "bank.csv", statements, account)

    def open(self):
        return self.world.do(lambda uow: uow.discrepancies.page(Selection(), 0, 10_000))

    def found(self):
        """Each as its kind, its order or else its subject, and its difference."""
        return sorted((d.kind, d.order_id or d.subject, d.difference) for d in self.open())

    def held(self):
        return self.world.do(lambda uow: uow.discrepancies.open_by_seller())

    def broken(self):
        verdicts = self.world.do(lambda uow: list(verify(uow, LEDGER_INVARIANTS + RECONCILIATION_INVARIANTS)))
        return [verdict.name for verdict in verdicts if verdict.violations]


@contextmanager
def refused(words):
    """As a command says it, with the remedy."""
    with pytest.raises(Invalid) as refusal:
        yield
    assert words in for_commands(refusal.value)
