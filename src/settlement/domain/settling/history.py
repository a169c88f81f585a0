"""All that is known of one sale, and the rows and entries that follow from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import reduce
from typing import NamedTuple

from settlement.domain.errors import Conflict
from settlement.domain.events import key_of
from settlement.domain.ledger import SELLER_ACCOUNTS, Account, Entry, Posting
from settlement.domain.money import Money
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.sales import Origin, Refund, Sale, SaleKey, SaleOrRefund
from settlement.domain.settling.settlements import Settlement, SettlementKind, postings_for
from settlement.domain.settling.split import NOTHING, Split, left_after_refunds, split_sale


class RecordedRefund(NamedTuple):
    refund: Refund
    voided_at: datetime | None = None


@dataclass(slots=True)
class SaleHistory:
    """Methods that return a row have added it to `rows`; the caller stores it."""

    sale: Sale
    voided_at: datetime | None = None
    refunds: list[RecordedRefund] = field(default_factory=list)
    rows: list[Settlement] = field(default_factory=list)  # by step
    reserve_released: bool = False

    @property
    def terms(self) -> Terms:
        """Frozen when the sale was settled, unless a correction has replaced them."""
        return self.rows[-1].terms

    @property
    def due_on(self) -> date:
        """A sale's later rows count towards payouts from the same day as the sale itself."""
        return self.rows[0].settlement_date

    @property
    def release_on(self) -> date | None:
        """When the reserve is released, or None if it is no longer held."""
        if self.reserve_released or self.sale.origin is Origin.PAID_ELSEWHERE:
            return None
        return self.due_on + timedelta(self.rows[0].terms.reserve_days)

    @property
    def booked(self) -> Split:
        return reduce(Split.plus, (row.split for row in self.rows), NOTHING)

    @property
    def refunded(self) -> int:
        standing = self.references(SettlementKind.REFUND) - self.references(SettlementKind.REFUND_REVERSAL)
        return sum(refund.amount for refund, _ in self.refunds if refund.refund_id in standing)

    @property
    def claimed(self) -> int:
        """What refunds have taken or are about to. One that can never be applied claims nothing."""
        claimed = self.refunded
        for refund in self.unapplied_refunds():
            if refund.currency == self.sale.currency and refund.amount <= self.sale.amount - claimed:
                claimed += refund.amount
        return claimed

    def unapplied_refunds(self) -> list[Refund]:
        """In the order in which they are to be applied."""
        applied = self.references(SettlementKind.REFUND)
        new = [r for r, voided_at in self.refunds if not voided_at and r.refund_id not in applied]
        return sorted(new, key=lambda refund: (refund.completed_at, refund.refund_id))

    def references(self, kind: SettlementKind) -> set[str]:
        return {row.reference for row in self.rows if row.kind is kind}

    def check_refundable(self, refund: Refund, refunded: int) -> None:
        sale, id = self.sale, refund.refund_id
        if self.voided_at:
            raise Conflict("refund {id}: the sale ({sale}) is void", code="sale_void", id=id, sale=sale.key)
        if refund.currency != sale.currency:
            raise Conflict(
                "refund {id} is in {currency}, its sale in {other}",
                code="refund_currency_differs",
                id=id,
                currency=refund.currency,
                other=sale.currency,
            )
        if sale.amount and not refund.amount:
            raise Conflict(
                "refund {id} is of nothing, but its sale ({sale}) is no gift",
                code="refund_of_nothing",
                id=id,
                sale=sale.key,
            )
        if refund.amount > sale.amount - refunded:
            asked, left = (Money(n, sale.currency) for n in (refund.amount, max(sale.amount - refunded, 0)))
            raise Conflict(
                "refund {id} of {asked} is more than the {left} left of {sale}",
                code="refund_exceeds_sale",
                id=id,
                asked=asked,
                left=left,
                sale=sale.key,
            )

    def settle(self, terms: Terms, due: date) -> Settlement:
        """Always the first row, even when it replaces a lost one and later rows exist."""
        sale = self.sale
        split = split_sale(sale, terms)
        row = Settlement(
            sale.key, SettlementKind.SALE, "", 0, sale.currency, split, due, terms, sale.completed_at
        )
        self.rows.insert(0, row)
        return row

    def apply_refund(self, refund: Refund, refunded: int, due: date) -> Settlement:
        """`refunded` is what earlier refunds have taken."""
        self.check_refundable(refund, refunded)
        change = self._change(refunded, refunded + refund.amount)
        return self._add(
            SettlementKind.REFUND, refund.refund_id, change, due, self.terms, refund.completed_at
        )

    def reverse_refund(self, refund: Refund, due: date, at: datetime) -> Settlement:
        change = self._change(self.refunded, self.refunded - refund.amount)
        return self._add(SettlementKind.REFUND_REVERSAL, refund.refund_id, change, due, self.terms, at)

    def restate(self, terms: Terms, reference: str, due: date, at: datetime) -> Settlement | None:
        """Bring the rows to what `terms` give, if they are not there already."""
        change = self.expected(terms).less(self.booked)
        if change == NOTHING and terms == self.terms:
            return None
        return self._add(SettlementKind.CORRECTION, reference, change, due, terms, at)

    def expected(self, terms: Terms) -> Split:
        return NOTHING if self.voided_at else left_after_refunds(self.sale, terms, self.refunded)

    def entry_for(self, row: Settlement) -> Entry | None:
        """None when the row moves no money in these books."""
        if row.kind is SettlementKind.SALE:
            if self.sale.origin is Origin.PAID_ELSEWHERE:
                return None
            source = row.key.ledger_prefix + "settlement"
        else:
            source = row.key.ledger_prefix + key_of(row.kind, row.reference)
        postings = postings_for(self.sale, row.split, self.due_on, self.release_on)
        return Entry(source, row.kind, row.currency, row.occurred_at, postings) if postings else None

    def release_reserve(self, at: datetime) -> Entry | None:
        sale, release_on, held = self.sale, self.release_on, self.booked.reserve
        self.reserve_released = True
        if release_on is None or not held:
            return None
        postings = (
            Posting(Account.SELLER_RESERVE, held, sale.seller_id, release_on),
            Posting(Account.SELLER_PAYABLE, -held, sale.seller_id, release_on),
        )
        return Entry(sale.key.ledger_prefix + "release", "reserve_release", sale.currency, at, postings)

    def ledger_shortfall(self, posted: Mapping[tuple[Account, str, str], int]) -> tuple[Posting, ...]:
        """What must be added to the totals `posted` for this sale, by account, seller and fee."""
        standing = self.expected(self.terms)
        if self.sale.origin is Origin.PAID_ELSEWHERE:
            standing = standing.less(split_sale(self.sale, self.rows[0].terms))
        missing = {place: -amount for place, amount in posted.items()}
        for posting in postings_for(self.sale, standing, self.due_on, self.release_on):
            place = posting.account, posting.seller_id, posting.fee_name
            missing[place] = missing.get(place, 0) + posting.amount
        due = dict.fromkeys(SELLER_ACCOUNTS, self.due_on)
        due[Account.SELLER_RESERVE] = self.release_on or self.due_on
        return tuple(
            Posting(account, amount, seller, due.get(account), fee_name)
            for (account, seller, fee_name), amount in sorted(missing.items())
            if amount
        )

    def _change(self, refunded_before: int, refunded_after: int) -> Split:
        before = left_after_refunds(self.sale, self.terms, refunded_before)
        return left_after_refunds(self.sale, self.terms, refunded_after).less(before)

    def _add(
        self, kind: SettlementKind, reference: str, split: Split, due: date, terms: Terms, at: datetime
    ) -> Settlement:
        step = self.rows[-1].step + 1
        row = Settlement(self.sale.key, kind, reference, step, self.sale.currency, split, due, terms, at)
        self.rows.append(row)
        return row


def not_among(histories: Mapping[SaleKey, SaleHistory], items: Iterable[SaleOrRefund]) -> list[SaleOrRefund]:
    """The sales and refunds that these histories lack, or hold with other figures."""
    refunds = {refund for history in histories.values() for refund, _ in history.refunds}
    return [
        item
        for item in items
        if (history := histories.get(item.key)) is None or (item != history.sale and item not in refunds)
    ]
