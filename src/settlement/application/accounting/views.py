"""What the accounting service answers with. Amounts are minor units."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Literal, NamedTuple

from settlement.domain.accounting.cover import Cover
from settlement.domain.accounting.evidence import OutsideRecords
from settlement.domain.accounting.explanations import CalculationStep
from settlement.domain.accounting.filings import FilingKind, SetAside
from settlement.domain.accounting.health import OperatingState
from settlement.domain.checks import CheckResult, Verdict
from settlement.domain.ledger import Posting
from settlement.domain.proposals import Proposal

WAIVABLE = ("verify_holds", "gateway_evidence", "bank_evidence")


class Section(NamedTuple):
    kind: str  # `contract`, `waiting`, `payout`, or the kind of a settlement row
    seller_id: str
    line_id: str | None
    reference: str | None
    currency: str
    steps: Sequence[CalculationStep]
    dates: Sequence[CalculationStep] = ()


class BookedEntry(NamedTuple):
    source_key: str
    kind: str
    currency: str
    occurred_on: date
    period: date
    postings: Sequence[Posting]


class Happening(NamedTuple):
    at: datetime
    type: str
    subject: str
    actor: str | None
    detail: str | None


class ClaimedItem(NamedTuple):
    """Something that a payout pays or deducts."""

    source_key: str
    kind: str
    order_id: str | None
    due_on: date
    currency: str
    amount: int


class ListedItem(NamedTuple):
    kind: str
    order_id: str | None
    due_on: date
    amount: int
    so_far: int  # with all the items before it


class Explanation(NamedTuple):
    kind: Literal["order", "payout"]
    id: str
    sections: Sequence[Section]
    entries: Sequence[BookedEntry]
    events: Sequence[Happening]
    items: Sequence[ClaimedItem] = ()
    items_left_out: int = 0


class QuarterSales(NamedTuple):
    """What the seller sold, less the seller's own discounts and less refunds."""

    quarter: str
    seller_id: str
    currency: str
    payment_method: str  # empty where the sale named none
    seller_name: str | None
    business_number: str | None
    sales: int
    refunds: int
    taxable: int
    exempt: int
    total: int
    platform_discount: int  # the part of the total that the platform paid, and not the buyer
    amends: str | None = None  # the closed month or quarter that these figures came too late for
    month: str | None = None  # if the report is of one month


class WithholdingTotal(NamedTuple):
    """A returned transfer is taken off in the month in which it came back."""

    month: str
    seller_id: str
    currency: str
    seller_name: str | None
    business_number: str | None
    payouts: int
    returns: int
    base: int
    income_tax: int
    local_tax: int
    withheld: int


class FilingCheck(NamedTuple):
    kind: FilingKind
    period: str
    rows: int
    amount: int  # in won, as is the tax
    tax: int
    apart: Sequence[SetAside]
    lacking: Sequence[SetAside]


class AccountBalance(NamedTuple):
    """In `opening` and `change` a debit is positive. The closing balance is on its own side."""

    currency: str
    account: str
    opening: int
    change: int
    debit: int
    credit: int


class JournalLine(NamedTuple):
    voucher: str  # the lines of one voucher balance
    booked_on: date
    occurred_on: date
    kind: str
    currency: str
    account: str
    account_code: str | None  # the accounting package's own
    seller_id: str | None
    debit: int
    credit: int
    fee_name: str | None  # on fee revenue and its VAT, for any fee but the commission


class Waiver(NamedTuple):
    name: str  # of the check that was not proved
    missing: str
    reason: str


class CloseRecord(NamedTuple):
    month: str
    closed_at: datetime
    closed_by: str
    evidence_checked: bool  # false for a close made before any was asked for
    waived: Sequence[Waiver]


class Closing(NamedTuple):
    checks: list[CheckResult]  # none if it was closed already
    waived: Sequence[Waiver]
    record: CloseRecord | None = None  # of this month's close, or of the later one that took it in
    invoices_issued: int = 0
    proposals: Sequence[Proposal] = ()  # waiting ones that concern these months; they block nothing
    put_off: Sequence[str] = ()  # slow checks that were not run

    @property
    def closed(self) -> bool:
        return self.record is not None

    @property
    def blocking_checks(self) -> list[CheckResult]:
        waived = {waiver.name for waiver in self.waived}
        return [c for c in self.checks if c.verdict is not Verdict.HOLDS and c.name not in waived]


class Health(NamedTuple):
    checks: list[CheckResult]
    state: OperatingState
    records: OutsideRecords


class Tasks(NamedTuple):
    runs_to_approve: int
    runs_to_send: int
    payouts_unanswered: int
    proposals: int


class FirstSteps(NamedTuple):
    """What a new marketplace has so far."""

    second_person: bool  # two who may approve
    contracts: bool
    sellers: bool  # with an account
    sales: bool
    payouts: bool  # sent
    gateway_report: bool
    bank_statement: bool
    closed: bool


class DayFigures(NamedTuple):
    day: date
    currency: str
    sales: int = 0  # less refunds and the sellers' own discounts
    fees: int = 0
    payouts: int = 0


class Overview(NamedTuple):
    now: datetime
    days: tuple[date, date]  # the first and the last that `figures` may have
    figures: list[DayFigures]
    health: Health
    covers: list[Cover]
    tasks: Tasks
    first_steps: FirstSteps


class WaitingRow(NamedTuple):
    order_id: str
    seller_id: str
    line_id: str
    refund_id: str
    reason: str
    since: datetime


class Hit(NamedTuple):
    matched: str  # what kind of id it was
    page: str
    id: str
    name: str | None = None  # a seller's
