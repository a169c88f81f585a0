"""A marketplace's finance office: the real services on Postgres, with a clock that the test sets."""

import csv
from collections import Counter
from dataclasses import fields
from datetime import date, datetime
from itertools import count

from dependency_injector import providers

from settlement.adapters.memory.operations import ManualClock
from settlement.application.accounting.views import WAIVABLE
from settlement.application.ports.files import ReadOptions
from settlement.application.settling.views import OrdersFile
from settlement.application.transactions import transact
from settlement.domain.access import Principal, Role
from settlement.domain.accounting.months import parse_quarter
from settlement.domain.imports import Withdrawal
from settlement.domain.ledger import Account
from settlement.domain.payouts.sellers import BankAccount, Seller
from settlement.domain.reconciliation.discrepancies import CorrectingAccounts
from settlement.domain.settling.sales import Sale
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.samples import SEOUL

MARCH, APRIL = date(2026, 3, 1), date(2026, 4, 1)
KIM, LEE = Principal("kim", Role.ADMIN), Principal("lee", Role.ADMIN)
OPTIONS = ReadOptions(timezone=SEOUL)
COLUMNS = [f.name for f in fields(Sale) if f.name not in ("origin", "refund_rule")]
COLUMNS += ["refund_id", "return_shipping", "was_seller_id", "void"]

# s-1 has the default terms. s-2 has a reserve and VAT within its fee, and tax is withheld from s-3.
CONTRACTS = """
[[contract]]
name = "standard"
currency = "KRW"
fee_rate = "10%"
vat = "on_top"
categories = { books = { fee_rate = "5%" } }

[[contract]]
name = "reserved"
currency = "KRW"
sellers = ["s-2"]
fee_rate = "7.7%"
vat = "included"
reserve_rate = "20%"
reserve_days = 5
"""


def at(month, day, hour=12):
    return datetime(2026, month, day, hour, tzinfo=SEOUL)


def moved(item, was):
    return vars(item) | {"was_seller_id": was}


def void(item):
    return vars(item) | {"void": "true"}


class Office:
    def __init__(self, app, folder, terms=CONTRACTS):
        self.clock = ManualClock(at(3, 20), SEOUL)
        app.core.clock.override(providers.Object(self.clock))
        self.app, self._folder, self._serials = app, folder, count(1)
        self.settling, self.proposals = app.settling.service(), app.proposals.service()
        self.payouts, self.accounting = app.payouts.service(), app.accounting.service()
        self.operations, self.reconciliation = app.operations.service(), app.reconciliation.service()
        folder.mkdir(exist_ok=True)
        (contracts := folder / "contracts.toml").write_text(terms)
        self.settling.load_contracts(KIM, contracts)
        account = BankAccount("004", "1234567890", "Holder")
        sellers = [
            Seller(seller_id=f"s-{n}", name="Shop", account=account, withholding=n == 3) for n in (1, 2, 3)
        ]
        self.payouts.save_sellers(KIM, sellers)

    def file(self, *rows):
        path = self._folder / f"orders-{next(self._serials)}.csv"
        with path.open("w", newline="") as out:
            writer = csv.DictWriter(out, COLUMNS, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(row if isinstance(row, dict) else vars(row) for row in rows)
        return path

    def deliver(self):
        with inline_runner(self.app, "relay", "settling") as pump:
            pump.drain()

    def report(self, *items):
        """As the API does. Says for each whether it was new."""
        return self.settling.record(KIM, items)

    def load(self, *rows, path=None, **options):
        """Returns the id of the latest import."""
        self.settling.record_orders(KIM, OrdersFile(path or self.file(*rows), OPTIONS, **options))
        return self.value("select max(id) from imports")

    def amendment(self, *rows):
        return self.settling.read_amendment(KIM, self.file(*rows), OPTIONS)

    def decide(self, change):
        proposal = self.proposals.propose(KIM, change, "a slip")
        self.proposals.approve(LEE, proposal.id)
        return proposal

    def amend(self, *rows):
        return self.decide(self.amendment(*rows))

    def withdraw(self, import_id):
        return self.decide(Withdrawal(import_id))

    def import_report(self, *rows):
        """Returns the import's id, as does the next."""
        path = self._table("order_id,kind,amount,fee,currency,occurred_at", rows)
        self.reconciliation.import_report_file(KIM, path, OPTIONS)
        return self.value("select max(id) from imports")

    def import_statement(self, *rows):
        path = self._table("거래일시,적요,입금액,출금액,잔액", rows)
        self.reconciliation.import_statement_file(KIM, path, OPTIONS)
        return self.value("select max(id) from imports")

    def _table(self, header, rows):
        path = self._folder / f"table-{next(self._serials)}.csv"
        path.write_text("\n".join([header, *rows]), encoding="utf-8")
        return path

    def resolve_all(self, debit, credit):
        """Returns the ids of the discrepancies."""
        ids = [id for (id,) in self.rows("select id from discrepancies where status = 'open'")]
        for id in ids:
            self.reconciliation.resolve(KIM, id, "so it seems", CorrectingAccounts(debit, credit))
        return ids

    def balance(self, account):
        balances = self.accounting.trial_balance(KIM, self.clock.today().replace(day=1))
        return sum(each.debit - each.credit for each in balances if each.account == account)

    def approve_run(self):
        (run,) = self.payouts.draft(KIM, self.clock.today()).runs
        self.payouts.approve(LEE, run.run_id)
        return run.run_id

    def pay(self):
        """What each seller is sent, before withholding."""
        sent = self.payouts.send(LEE, self.approve_run()).payouts
        return {payout.seller_id: payout.gross for payout in sent if payout.sent_at}

    def close(self, month=MARCH):
        self.operations.reconcile(KIM)
        self.operations.verify(KIM)
        closing = self.accounting.close_month(KIM, month, WAIVABLE, "a test")
        assert closing.record, closing.blocking_checks

    def check(self):
        assert [result for result in self.operations.verify(KIM) if result.violations] == []
        self.operations.reconcile(KIM)
        assert self.value("select count(*) from findings") == 0

    def sold(self, quarter):
        """The tax report of a quarter of 2026."""
        return list(self.accounting.sales(KIM, *parse_quarter(f"2026-Q{quarter}"), None))

    def owed(self):
        """To each seller, with its reserve."""
        owed = Counter()
        for balance in transact(self.app.core.begin, lambda uow: uow.ledger.balances()):
            if balance.account in (Account.SELLER_PAYABLE, Account.SELLER_RESERVE):
                owed[balance.seller_id] -= balance.amount
        return {seller: amount for seller, amount in owed.items() if amount}

    def rows(self, sql):
        return [tuple(row) for row in transact(self.app.core.begin, lambda uow: uow.tx.rows(sql))]

    def value(self, sql):
        return self.rows(sql)[0][0]
