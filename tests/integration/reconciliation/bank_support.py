"""Payouts sent as bank files, by an office that heeds what the books know of the bank."""

from dataclasses import replace
from itertools import count

from settlement.application.payouts.outcomes import mark_paid, mark_returned
from settlement.domain.payouts.sellers import BankAccount
from settlement.entrypoints.container.payouts import StoredEvidence
from tests.integration.payouts.support import Office, a_seller
from tests.support.samples import a_sale

RENT, INTEREST = (11, "임대료", -500_000), (20, "이자", 120)
HOLDERS = {"s-1": "김하나", "s-2": "(주)두리상회"}


class Payday:
    """On 12 March, when each seller's sale is due. A payout is 90% of it."""

    def __init__(self, books):
        self.books, self.world, self.orders = books, books.world, count(1)
        self.office = Office(books.world)
        self.office.service = replace(
            self.office.service,
            evidence=StoredEvidence(books.service.gateway_policy, books.service._bank_policy),
        )

    def sell(self, *amounts, holders=HOLDERS, **more):
        self.office.open(
            *(a_seller(id, BankAccount("004", "123456789", name), **more) for id, name in holders.items())
        )
        sales = [a_sale(amount, f"o-{next(self.orders)}", f"s-{n}") for n, amount in enumerate(amounts, 1)]
        self.world.settle(*sales)

    def __call__(self, *amounts, **sellers):
        self.sell(*amounts, **sellers)
        return [payout.payout_id for payout in self.again()]

    def again(self):
        """Sends whatever may be sent today."""
        payouts = []
        for run in self.office.draft().runs:
            self.office.approve(run.run_id, "bob")
            self.run_id = run.run_id
            payouts += self.office.send(run.run_id, "sheet").payouts
        return payouts

    def sent_again(self):
        return [payout.amount for payout in self.again()]

    def mark_paid(self, id):
        self.world.do(mark_paid, [id], "ann")

    def mark_returned(self, id):
        self.world.do(mark_returned, [id], "ann", "the result file says so")

    def statuses(self, ids):
        payouts = self.world.do(lambda uow: uow.payouts.get(ids))
        return [payouts[id].status for id in ids]

    def suggestions(self):
        found = self.world.do(lambda uow: uow.discrepancies.suggestions())
        return [(each.suggested, each.is_likely) for each in found]


def mt940(*lines, opening=1_000_000, day=12, account="110-987-654321"):
    """One day's statement, from (text, signed amount)."""
    entries = [
        f":61:2603{day:02}{'C' if amount > 0 else 'D'}{abs(amount)},NTRFNONREF\n:86:{text}"
        for text, amount in lines
    ]
    closing = opening + sum(amount for _, amount in lines)
    ends = [f":{tag}F:C2603{day:02}KRW{amount}," for tag, amount in ((60, opening), (62, closing))]
    return "\n".join([":20:DAY", f":25:{account}", ":28C:1/1", ends[0], *entries, ends[1], "-"])
