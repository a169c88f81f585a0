"""A bank with books of its own. Only an idempotency key keeps it from paying twice."""

from dataclasses import dataclass
from datetime import date
from functools import partial

from settlement.application.errors import Unavailable
from settlement.application.ports.rail import ApiRail, TransferOutcome, TransferState


@dataclass
class BankLine:
    reference: str
    seller_id: str
    account_number: str
    amount: int
    day: date
    state: str  # accepted, paid or returned


class Bank(ApiRail):
    name = "simulated"
    batch_size = 2

    def __init__(self, remote, clock, faults):
        self.books = []
        self._remote = remote
        self._clock = clock
        self._faults = faults

    def send(self, transfers):
        def act():
            return _outcomes([self._remote.once(t.reference, partial(self._take, t)) for t in transfers])

        return _answered(self._remote.call(act, moves_money=True))

    def look_up(self, transfers, since):
        wanted = [transfer.reference for transfer in transfers]
        for reference in wanted:
            self._remote.looked_up(reference)
        return _answered(self._remote.call(lambda: _outcomes(x for x in self.books if x.reference in wanted)))

    def _take(self, transfer):
        faults, state = self._faults, "paid"
        if faults.strikes("bank accepts a transfer and pays later", 0.2):
            state = "accepted"
        elif faults.strikes("bank refuses a transfer", 0.1):
            state = "returned"
        reference, seller_id = transfer.reference, transfer.seller_id
        amount, account_number = transfer.amount, transfer.account_number
        self.books.append(BankLine(reference, seller_id, account_number, amount, self._clock.today(), state))
        return self.books[-1]


def finish_some(bank, faults):
    for line in bank.books:
        if line.state == "accepted" and (not faults.on or faults.chance(0.3)):
            line.state = "returned" if faults.strikes("bank refuses a transfer", 0.2) else "paid"


def _outcomes(lines):
    return {line.reference: TransferOutcome(TransferState(line.state)) for line in lines}


def _answered(outcomes):
    if outcomes is None:
        raise Unavailable("the bank timed out")
    return outcomes
