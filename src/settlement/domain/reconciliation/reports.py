"""What follows from a gateway's report by itself: its totals, its balance and its entries."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import lcm
from typing import NamedTuple, Self

from settlement.domain.errors import Phrase
from settlement.domain.events import key_of
from settlement.domain.ledger import Account, Entry, Posting, without_zeros
from settlement.domain.money import Money, decimals_of
from settlement.domain.reconciliation.coverage import Span
from settlement.domain.reconciliation.discrepancies import (
    DiscrepancyKind,
    DiscrepancySubject,
    Evidence,
    Mismatch,
)
from settlement.domain.reconciliation.gateway_accounts import FIRST_ID
from settlement.domain.reconciliation.gateway_lines import NOT_OF_AN_ORDER, LineKind

FEE_NOT_AGREED = Phrase("The gateway kept another fee than the agreed one.")
FEE_RESTATED = Phrase("The gateway gave another fee for this line before, and that one is booked.")


class LineSums(NamedTuple):
    """A report's lines of one kind, day and payout."""

    currency: str
    day: date
    kind: LineKind
    payout_id: str
    lines: int
    amount: int
    fee: int
    fee_vat: int

    @property
    def cost(self) -> "DayCost":
        cost = self.fee - self.amount if self.kind is LineKind.FEE else self.fee
        return DayCost(self.day, self.currency, cost, self.fee_vat)


class DayCost(NamedTuple):
    """What a gateway kept on one day."""

    day: date
    currency: str
    cost: int
    vat: int  # the part of it that is stated to be VAT

    @classmethod
    def booked_by(cls, entry: Entry, day: date) -> Self:
        posted = Counter({posting.account: posting.amount for posting in entry.postings})
        return cls(day, entry.currency, -posted[Account.GATEWAY_RECEIVABLE], posted[Account.INPUT_VAT])

    def negated(self) -> "DayCost":
        return self._replace(cost=-self.cost, vat=-self.vat)


class KeyConflict(NamedTuple):
    """A line whose key is already that of a line with other figures."""

    line: int
    reference: str
    order_id: str
    currency: str
    amount: int
    day: date
    first_currency: str
    first_amount: int
    first_day: date
    first_place: str

    @property
    def reason(self) -> Phrase:
        return Phrase(
            "{key!r} is the key of {first} on {first_day} ({place}), so it cannot also be that of {second} on {day}. If this is another gateway's report, name its account",
            key=self.reference,
            first=Money(self.first_amount, self.first_currency),
            first_day=self.first_day,
            place=self.first_place,
            second=Money(self.amount, self.currency),
            day=self.day,
        )

    def mismatch(self, name: str) -> Mismatch:
        return Mismatch(
            key=key_of("conflict", self.reference, self.currency, str(self.amount)),
            kind=DiscrepancyKind.AMOUNT_DIFFERS,
            subject=DiscrepancySubject.REPORT,
            currency=self.currency,
            ours=self.first_amount if self.first_amount != self.amount else 0,
            theirs=self.amount,
            occurred_on=self.day,
            detail=Phrase("The gateway gave other figures under this key before, and those are booked."),
            order_id=self.order_id or None,
            our_evidence=[Evidence(self.reference, self.first_amount, self.first_day, self.first_place)],
            their_evidence=[Evidence(self.reference, self.amount, self.day, f"{name}, line {self.line}")],
        )


class GatewayPayout(NamedTuple):
    key: str
    currency: str
    amount: int  # what reaches the bank
    occurred_at: datetime

    @property
    def entry(self) -> Entry:
        """The gateway has paid us, whether its report or the bank showed it first."""
        postings = Posting(Account.BANK, self.amount), Posting(Account.GATEWAY_RECEIVABLE, -self.amount)
        return Entry(self.key, "gateway_payout", self.currency, self.occurred_at, postings)


class ReportTotals(NamedTuple):
    currency: str
    gross: int  # of all but payouts
    fee: int
    paid_out: int

    @property
    def net(self) -> int:
        return self.gross - self.fee


@dataclass(frozen=True)
class GatewayFees:
    """What the gateway's contract lets it keep of a charge. Either way of rounding is accepted."""

    rates: Sequence[Fraction]  # one for each payment method; a charge may have any of them
    fixed: Fraction = Fraction(0)  # in major units
    vat_rate: Fraction = Fraction(0)  # on top

    @classmethod
    def agreed(cls, rates: Sequence[Fraction], fixed: Decimal, vat_rate: Fraction) -> Self | None:
        """None if neither a rate nor a fixed fee is known."""
        return cls(rates or [Fraction(0)], Fraction(fixed), vat_rate) if rates or fixed else None

    def nearest_to(self, fee: int, amount: int, currency: str) -> int:
        """The agreed fee of a charge that is nearest to the one kept: that very one, if it is agreed."""
        # In whole numbers, over a common denominator, since a report may have a million charges.
        (whole, rates), (vat, vat_whole) = self._scaled_rates, self.vat_rate.as_integer_ratio()
        fixed = (2 * self.fixed.numerator * 10 ** decimals_of(currency) // self.fixed.denominator + 1) // 2
        exact = min(
            (amount * rate + fixed * whole for rate in rates),
            key=lambda exact: abs(fee * whole * vat_whole - exact * (vat_whole + vat)),
        )
        low, high = exact // whole, -(-exact // whole)
        return min(max(fee, low + low * vat // vat_whole), high - (-high * vat // vat_whole))

    @cached_property
    def _scaled_rates(self) -> tuple[int, list[int]]:
        whole = lcm(*(rate.denominator for rate in self.rates))
        return whole, [int(rate * whole) for rate in self.rates]


class KeptFee(NamedTuple):
    """What the gateway kept of one line."""

    key: str
    order_id: str
    currency: str
    day: date
    line: int
    amount: int
    fee: int

    def against(self, expected: int, report: str, detail: Phrase) -> Mismatch:
        return Mismatch(
            key=self.key,
            kind=DiscrepancyKind.FEE_DIFFERS,
            subject=DiscrepancySubject.FEE,
            currency=self.currency,
            ours=expected,
            theirs=self.fee,
            occurred_on=self.day,
            detail=detail,
            order_id=self.order_id or None,
            our_evidence=[Evidence("fee", -expected, self.day, "expected")],
            their_evidence=[Evidence("fee", -self.fee, self.day, f"{report}, line {self.line}")],
        )


def totals_of(sums: Sequence[LineSums]) -> list[ReportTotals]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for part in sums:
        if part.kind is LineKind.PAYOUT:
            totals[part.currency].update(paid_out=part.fee - part.amount)
        else:
            totals[part.currency].update(gross=part.amount, fee=part.fee)
    return [ReportTotals(c, t["gross"], t["fee"], t["paid_out"]) for c, t in sorted(totals.items())]


def spans_of(sums: Sequence[LineSums], first: date | None, last: date | None) -> list[Span]:
    """The days that a file covers. Fees and payouts are dated later than what they are for."""
    of_orders = [part for part in sums if part.kind not in NOT_OF_AN_ORDER]
    days = [part.day for part in of_orders]
    currencies = sorted({part.currency for part in of_orders})
    return [
        Span(currency, first or min(days), last or max(days), inferred=not (first or last))
        for currency in currencies
    ]


def payout_balances(name: str, account_id: int, sums: Sequence[LineSums]) -> Iterator[Mismatch]:
    """Each payout that a file lists with its lines, against their sum. Where it balances, ours is theirs."""
    payouts: dict[tuple[str, str], list[LineSums]] = defaultdict(list)
    for part in sums:
        if part.payout_id:
            payouts[part.payout_id, part.currency].append(part)
    for (payout_id, currency), carried in payouts.items():
        paid = [part for part in carried if part.kind is LineKind.PAYOUT]
        if 0 < len(paid) < len(carried):
            yield Mismatch(
                key=key_of("report", payout_id, currency, *[str(account_id)] * (account_id != FIRST_ID)),
                kind=DiscrepancyKind.AMOUNT_DIFFERS,
                subject=DiscrepancySubject.REPORT,
                currency=currency,
                ours=sum(part.amount - part.fee for part in carried if part.kind is not LineKind.PAYOUT),
                theirs=sum(part.fee - part.amount for part in paid),
                occurred_on=paid[0].day,
                detail=Phrase(
                    "{report} does not balance: payout {payout} is not the sum of its lines.",
                    report=name,
                    payout=payout_id,
                ),
                their_evidence=[Evidence(p.kind, p.amount - p.fee, p.day, name) for p in carried],
            )


def fee_entries(key: str, costs: Iterable[DayCost], start_of: Callable[[date], datetime]) -> Iterator[Entry]:
    """One for each day and currency, under the key."""
    days: dict[tuple[date, str], Counter[str]] = defaultdict(Counter)
    for part in costs:
        days[part.day, part.currency].update(cost=part.cost, vat=part.vat)
    for (day, currency), kept in sorted(days.items()):
        if postings := without_zeros(
            Posting(Account.GATEWAY_FEE_EXPENSE, kept["cost"] - kept["vat"]),
            Posting(Account.INPUT_VAT, kept["vat"]),
            Posting(Account.GATEWAY_RECEIVABLE, -kept["cost"]),
        ):
            yield Entry(f"{key}/{day}/{currency}", "gateway_fee", currency, start_of(day), postings)


def fees_key(report_id: int) -> str:
    return f"gateway_report/{report_id}/fees"
