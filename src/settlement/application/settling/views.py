"""What the service is asked, and what it answers."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from settlement.application.ports.files import ReadOptions
from settlement.application.ports.ledger import Ledger
from settlement.domain.errors import Conflict, Invalid, Refusal
from settlement.domain.ledger import Account
from settlement.domain.proposals import Effect
from settlement.domain.settling.corrections import CorrectionDifference, FeeDifference
from settlement.domain.settling.promotions import Agreement
from settlement.domain.settling.sales import SaleKey
from settlement.domain.settling.settlements import Settlement
from settlement.domain.settling.split import Split

Advance = Callable[[int], object]
# Given a stage's name and, if known, its size, it yields the function that is told of each step.
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]


def no_progress(stage: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda count: None)


class BatchRefused(Conflict):
    """Some of a batch is refused, so the caller must roll all of it back."""

    def __init__(self, causes: dict[int, Refusal]) -> None:
        self.causes = dict(sorted(causes.items()))  # by position in the batch
        first = next(iter(self.causes.values()))
        super().__init__(first.message, code=None if isinstance(first, Invalid) else first.code)


class OrdersFile(NamedTuple):
    path: Path
    options: ReadOptions
    paid_elsewhere: bool = False
    confirm_new_ids: bool = False
    contracts: Path | None = None  # loaded in the same transaction


class ImportedOrders(NamedTuple):
    rows: int
    new: int


class Stuck(NamedTuple):
    reason: str
    needs_a_person: bool = False


# A sale's or a refund's row; or why it has none; or None while it is on its way.
RowOutcome = Settlement | Stuck | None
OutcomesByLine = list[tuple[int, RowOutcome]]


class Wait(NamedTuple):
    key: SaleKey
    refund_id: str  # empty when the sale itself waits
    reason: str


class LoadedContracts(NamedTuple):
    read: int
    changed: int
    settled: int  # rows that had been waiting for them


class PreviewedCorrection(NamedTuple):
    contracts: tuple[Agreement, ...]  # those that differ from the stored ones
    replaced: tuple[Agreement, ...]
    with_paid_elsewhere: bool
    differences: list[CorrectionDifference]
    left_as_paid_elsewhere: int
    effect: Effect
    fees: list[FeeDifference]


class TermsDraft(NamedTuple):
    """One contract or promotion, as somebody has typed it."""

    kind: str
    table: Mapping[str, object]  # with the keys of a contracts file
    based_on: str = ""  # the version of what they began from
    with_paid_elsewhere: bool = False
    confirm_new_ids: bool = False


class PreviewedTerms(NamedTuple):
    preview: PreviewedCorrection
    untouched: tuple[Agreement, ...]  # what they began from, and do not replace

    @property
    def is_correction(self) -> bool:
        return bool(self.preview.differences or self.preview.left_as_paid_elsewhere)

    @property
    def fingerprint(self) -> str:
        """Without the amounts, which move with every sale. A correction's approver sees those."""
        seen = self.preview.contracts, self.preview.replaced, self.is_correction
        return sha256(repr(seen).encode()).hexdigest()[:16]


class RowFilter(NamedTuple):
    order_id: str | None = None
    seller_id: str | None = None
    first: date | None = None
    last: date | None = None

    def days(self) -> tuple[date, date]:
        if self.first and self.last and self.last < self.first:
            raise Invalid("to", "{last} is before the first day, {first}", last=self.last, first=self.first)
        return self.first or date.min, self.last or date.max


class SellerTotals(NamedTuple):
    period: str
    seller_id: str
    currency: str
    sales: int
    refunds: int
    split: Split


class SellerBalance(NamedTuple):
    """What the platform owes a seller. The ledger holds it as credits; here it is positive."""

    seller_id: str
    currency: str
    payable: int
    reserve: int
    in_transit: int


def seller_balances(ledger: Ledger, seller_id: str) -> list[SellerBalance]:
    owed = {(b.currency, b.account): -b.amount for b in ledger.balances([seller_id])}
    accounts = Account.SELLER_PAYABLE, Account.SELLER_RESERVE, Account.PAYOUTS_IN_TRANSIT
    return [
        SellerBalance(seller_id, currency, *(owed.get((currency, account), 0) for account in accounts))
        for currency in sorted({currency for currency, _ in owed})
    ]
