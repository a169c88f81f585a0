"""A finance office on top of a `World`: Ann drafts and sends, and Bob approves."""

from collections import Counter
from datetime import date

from settlement.adapters.memory.payouts import MemoryRail
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.ledger.invariants import LEDGER_INVARIANTS
from settlement.adapters.postgres.payouts.invariants import PAYOUT_INVARIANTS
from settlement.application.payouts.holds import place_hold, release_hold
from settlement.application.payouts.sellers import save_sellers
from settlement.application.ports.invariants import verify
from settlement.application.ports.rail import SANDBOX_RAILS, BankFile, FileRail
from settlement.domain.ledger import Account
from settlement.domain.payouts.sellers import BankAccount, HoldTarget, Seller
from tests.support.payouts import finance, payout_service
from tests.support.samples import a_contract

DUE = date(2026, 3, 12)  # of a sale made at NOON
ACCOUNT = BankAccount("004", "00123456789012", "김하나")
OTHER_ACCOUNT = BankAccount("088", "110987654321", "김하나")


def a_seller(id="s-1", account=ACCOUNT, **more):
    return Seller(seller_id=id, name=f"Shop {id}", account=account, **more)


class Sheet(FileRail):
    name = "sheet"

    def objection_to(self, transfer):
        return "no such bank" if transfer.bank_code == "XX" else None

    def write(self, order):
        lines = [f"{t.reference},{t.account_number},{t.amount}" for t in order.transfers]
        return BankFile("sheet.csv", "text/csv", "\n".join([order.created_at.isoformat(), *lines]).encode())


def violations_in_memory(tables):
    """What `PAYOUT_INVARIANTS` check in Postgres, worked out afresh from the dictionaries."""
    unclaimed, booked = Counter(), Counter()
    for position, entry in enumerate(tables["entries"].values()):
        if sum(posting.amount for posting in entry.postings):
            yield f"{entry.source_key} does not balance"
        for posting in entry.postings:
            if entry.source_key.startswith("payout/"):
                booked[entry.source_key.split("/")[1], posting.account] += posting.amount
            elif posting.account is Account.SELLER_PAYABLE and position < tables["gathered"].get("count", 0):
                unclaimed[posting.seller_id, entry.currency] -= posting.amount
    for payee, items in [*tables["unclaimed_items"].items(), *tables["claimed_items"].values()]:
        unclaimed[payee.seller_id, payee.currency] -= sum(item.amount for item in items)

    for id, payout in tables["payouts"].items():
        run, claim = tables["payout_runs"][payout.run_id], tables["claimed_items"].get(id)
        if payout.status in ("void", "returned"):
            if claim:
                yield f"payout {id} has kept its items"
        elif not claim or claim[0] != (payout.seller_id, payout.currency, run.sandbox):
            yield f"payout {id} lacks its payee's items"
        elif sum(item.amount for item in claim[1] if item.due_on <= payout.day) != payout.gross:
            yield f"payout {id} differs from its items"
        if run.sandbox and run.rail not in (None, *SANDBOX_RAILS):
            yield f"run {run.run_id} took sandbox sales to a real rail"
        if payout.status in ("sent", "paid"):
            booked[id, Account.SELLER_PAYABLE] -= payout.gross
            booked[id, Account.WITHHOLDING_PAYABLE] += payout.withheld
            booked[id, Account.BANK if payout.status == "paid" else Account.PAYOUTS_IN_TRANSIT] += (
                payout.amount
            )
    yield from (f"{key} is off by {off}" for key, off in [*unclaimed.items(), *booked.items()] if off)


class Office:
    def __init__(self, world):
        self.world = world
        self.bank = MemoryRail()
        self.rails = {"memory": self.bank, "sheet": Sheet()}
        self.service = payout_service(
            world.begin, world.clock, world.alarms, self.rails.__getitem__, self.rails.keys
        )

    def open(self, *sellers, contract=None):
        self.world.agree(contract or a_contract())
        self.save(*(sellers or [a_seller()]))
        self.go_to(DUE)
        return self

    def go_to(self, day):
        self.world.clock.set(self.world.clock.start_of(day).replace(hour=9))

    def told(self, **answers):
        """Stand in for the other contexts."""
        vars(self.service.evidence).update(answers)

    def save(self, *sellers, by="ann"):
        return self.world.do(save_sellers, sellers, by)

    def hold(self, *target):
        self.world.do(place_hold, HoldTarget(*target), "a dispute", "ann")

    def release(self, *target):
        assert self.world.do(release_hold, HoldTarget(*target), "resolved", "ann")

    def draft(self, day=None):
        return self.service.draft(finance("ann"), day or self.world.clock.today())

    def amounts(self, day=None):
        return {payout.seller_id: payout.amount for payout in self.draft(day).payouts}

    def approve(self, run_id, by, version=None):
        return self.service.approve(finance(by), run_id, version)

    def cancel(self, run_id, by, *reason_and_seen):
        return self.service.cancel(finance(by), run_id, *reason_and_seen)

    def approved(self, day=None):
        (run,) = self.draft(day).runs
        self.approve(run.run_id, "bob")
        return run.run_id

    def send(self, run_id, rail="memory"):
        return self.service.send(finance("ann"), run_id, rail)

    def pay(self, day=None, rail="memory"):
        return self.send(self.approved(day), rail).payouts

    def transferred(self):
        return [transfer.amount for transfer in self.bank.transfers.values()]

    def violations(self):
        if not isinstance(self.world.database, Database):
            return list(violations_in_memory(self.world.database.tables))
        verdicts = self.world.do(lambda uow: list(verify(uow, LEDGER_INVARIANTS + PAYOUT_INVARIANTS)))
        return [violation for verdict in verdicts for violation in verdict.violations]
