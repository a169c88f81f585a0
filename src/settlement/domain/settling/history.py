"""All that is known of one sale, and the rows and entries that follow from it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import reduce
from itertools import dropwhile
from operator import itemgetter
from typing import NamedTuple

from settlement.domain.errors import Conflict
from settlement.domain.events import key_of
from settlement.domain.ledger import SELLER_ACCOUNTS, Account, Entry, Posting
from settlement.domain.money import Money
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.sales import Origin, Refund, Sale, SaleKey, SaleOrRefund
from settlement.domain.settling.settlements import SALE_KINDS, Settlement, SettlementKind, postings_for
from settlement.domain.settling.split import NOTHING, Split, left_after_refunds, split_sale
from settlement.domain.settling.tenders import (
    AnyRefund,
    RefundFigures,
    check_stated,
    in_turn,
    prepaid_returned,
    standing_after,
    tendering,
)

_OPPOSITE = {
    SettlementKind.SALE: SettlementKind.SALE_REVERSAL,
    SettlementKind.REFUND: SettlementKind.REFUND_REVERSAL,
    SettlementKind.REFUND_REVERSAL: SettlementKind.REFUND,
    SettlementKind.CORRECTION: SettlementKind.CORRECTION,
}


class RecordedRefund(NamedTuple):
    refund: Refund
    voided_at: datetime | None = None


@dataclass(slots=True)
class SaleHistory:
    """Methods that return a row have added it to `rows`; the caller stores it.

    An amendment reverses every row, the sale's own last, and the sale is then settled again. So the rows up to
    a sale's reversal add up to nothing, and only those after it say how the sale stands.
    """

    sale: Sale
    voided_at: datetime | None = None
    refunds: list[RecordedRefund] = field(default_factory=list)
    rows: list[Settlement] = field(default_factory=list)  # by step
    reserve_released: bool = False
    withdrawn: bool = False
    moved_to: str | None = None
    import_id: int | None = None
    earlier: dict[int, Sale] = field(default_factory=dict)  # what was reversed, by the step of its reversal

    @property
    def current(self) -> list[Settlement]:
        """The rows since the sale was last reversed."""
        for place in range(len(self.rows), 0, -1):
            if self.rows[place - 1].kind is SettlementKind.SALE_REVERSAL:
                return self.rows[place:]
        return self.rows

    def versions(self) -> Iterator["SaleHistory"]:
        """The sale as it was for each reversal, and as it stands, each with its own rows."""
        rows = []
        for row in self.rows:
            rows.append(row)
            if row.kind is SettlementKind.SALE_REVERSAL:
                yield SaleHistory(self.earlier[row.step], rows=rows)
                rows = []
        if rows or not (self.rows and self.voided_at):
            yield replace(self, rows=rows)

    @property
    def terms(self) -> Terms:
        """Frozen when the sale was settled, unless a correction has replaced them."""
        return self.rows[-1].terms

    @property
    def due_on(self) -> date:
        """A sale's later rows count towards payouts from the same day as the sale itself."""
        return self._sale_row.settlement_date

    @property
    def release_on(self) -> date | None:
        """When the reserve is released, or None if it is no longer held."""
        if self.reserve_released or self.sale.origin is Origin.PAID_ELSEWHERE:
            return None
        return self.due_on + timedelta(self._sale_row.terms.reserve_days)

    @property
    def booked(self) -> Split:
        return reduce(Split.plus, (row.split for row in self.rows), NOTHING)

    @property
    def standing_refunds(self) -> set[str]:
        """The ids of those that are applied, and not reversed since."""
        kinds = SettlementKind.REFUND, SettlementKind.REFUND_REVERSAL
        latest = {row.reference: row.kind for row in self.rows if row.kind in kinds}
        return {id for id, kind in latest.items() if kind is SettlementKind.REFUND}

    @property
    def refunded(self) -> int:
        standing = self.standing_refunds
        return sum(refund.amount for refund, _ in self.refunds if refund.refund_id in standing)

    def claims(self) -> list[Refund]:
        """The refunds that are applied or about to be. One that can never be applied claims nothing."""
        claims, claimed = self.applied_refunds(), self.refunded
        for refund in self.unapplied_refunds():
            with suppress(Conflict):
                self.check_refundable(refund, claimed, claims)
                claims.append(refund)
                claimed += refund.amount
        return claims

    def applied_refunds(self) -> list[Refund]:
        standing = self.standing_refunds
        return in_turn(refund for refund, _ in self.refunds if refund.refund_id in standing)

    def unapplied_refunds(self) -> list[Refund]:
        """In the order in which they are to be applied."""
        applied = self.standing_refunds
        return in_turn(r for r, voided_at in self.refunds if not voided_at and r.refund_id not in applied)

    def prepaid_parts(self, refunds: Iterable[Refund]) -> dict[Refund, int]:
        """What each returns as prepaid, if just these stand. In turn."""
        course = self._course(refunds)
        parts = zip(course, prepaid_returned(self.sale, course), strict=True)
        return {refund: prepaid for refund, prepaid in parts if isinstance(refund, Refund)}

    def to_rebook(self, parts: Mapping[Refund, int]) -> list[Refund]:
        """The applied refunds that must be reversed and applied again, for the rows to be as `parts` says."""
        if not self.sale.prepaid:
            return []
        rows = self._refund_rows()

        def is_right(refund: Refund) -> bool:
            return refund.refund_id in rows and -rows[refund.refund_id].split.prepaid == parts[refund]

        return [refund for refund in dropwhile(is_right, parts) if refund.refund_id in rows]

    def references(self, kind: SettlementKind) -> set[str]:
        return {row.reference for row in self.current if row.kind is kind}

    def check_refundable(self, refund: Refund, refunded: int, others: Iterable[Refund] = ()) -> None:
        """`refunded` is what the `others` take."""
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
        if not sale.origin.is_ours:  # its order has checked that, and the money has moved
            check_stated(sale, refund, others)

    def settle(self, terms: Terms, due: date) -> Settlement:
        """Always the first of the current rows, even when it replaces a lost one and later rows exist."""
        sale, kind = self.sale, SettlementKind.SALE
        step, turn = (len(self.rows) - len(self.current), self._turn(kind, "")) if self.rows else (0, 0)
        split = split_sale(sale, terms)
        row = Settlement(sale.key, kind, "", step, sale.currency, split, due, terms, sale.completed_at, turn)
        self.rows.insert(step, row)
        return row

    def apply_refund(self, refund: Refund, refunded: int, due: date, prepaid: int = 0) -> Settlement:
        """`refunded` is what earlier refunds have taken, and `prepaid` this one's among `prepaid_parts`."""
        change = self._change(refunded, refunded + refund.amount)
        change = change.plus(tendering(prepaid, refund.return_shipping))
        return self._add(
            SettlementKind.REFUND, refund.refund_id, change, due, self.terms, refund.completed_at
        )

    def reverse_refund(self, refund: Refund, due: date, at: datetime) -> Settlement:
        change = self._change(self.refunded, self.refunded - refund.amount)
        booked = self._refund_rows()[refund.refund_id].split
        change = change.less(tendering(-booked.prepaid, booked.return_shipping))
        return self._add(SettlementKind.REFUND_REVERSAL, refund.refund_id, change, due, self.terms, at)

    def reverse(self) -> Iterator[Settlement]:
        """Undo the current rows one by one, from the last, each on its own dates."""
        rows = self.current
        for before, row in reversed(list(zip([rows[0], *rows], rows, strict=False))):
            kind, split = _OPPOSITE[row.kind], NOTHING.less(row.split)
            reference = f"reversal-of-{row.reference}" if kind is SettlementKind.CORRECTION else row.reference
            yield self._add(kind, reference, split, row.settlement_date, before.terms, row.occurred_at)

    def restate(self, terms: Terms, reference: str, due: date, at: datetime) -> Settlement | None:
        """Bring the rows to what `terms` give, if they are not there already."""
        change = self.expected(terms).less(self.booked)
        if change == NOTHING and (terms == self.terms or not self.current):
            return None
        return self._add(SettlementKind.CORRECTION, reference, change, due, terms, at)

    def expected(self, terms: Terms) -> Split:
        if self.voided_at or (self.rows and not self.current):
            return NOTHING
        return standing_after(self.sale, terms, self.refunded, self._course(self.applied_refunds()))

    def entry_for(self, row: Settlement) -> Entry | None:
        """None when the row moves no money in these books."""
        if self.sale.origin is Origin.PAID_ELSEWHERE and row.kind in SALE_KINDS:
            return None
        if row.kind is SettlementKind.SALE:
            source = _source_key(row, "settlement")
        else:
            turn = f"/{row.turn}" if row.turn else ""
            source = row.key.ledger_prefix + key_of(row.kind, row.reference) + turn
        release_on = self.release_on if row.split.reserve else None
        postings = postings_for(self.sale, row.split, self.due_on, release_on)
        return Entry(source, row.kind, row.currency, row.occurred_at, postings) if postings else None

    def release_reserve(self, start_of: Callable[[date], datetime]) -> Entry | None:
        entry = self._release_entry("release", self.booked.reserve, start_of)
        self.reserve_released = True
        return entry

    def take_back_release(self, start_of: Callable[[date], datetime]) -> Entry | None:
        """Hold the reserve again before the sale is reversed, since the amended sale has its own day of release."""
        released, self.reserve_released = self.reserve_released, False
        return self._release_entry("release_reversal", -self.booked.reserve, start_of) if released else None

    def ledger_shortfall(self, posted: Mapping[tuple[Account, str, str], int]) -> tuple[Posting, ...]:
        """What must be added to the totals `posted` for this sale, by account, seller and fee."""
        standing = self.expected(self.terms)
        if self.sale.origin is Origin.PAID_ELSEWHERE and self.current:
            standing = standing.less(split_sale(self.sale, self._sale_row.terms))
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

    @property
    def _sale_row(self) -> Settlement:
        for row in reversed(self.rows):
            if row.kind is SettlementKind.SALE:
                return row
        return self.rows[0]

    def _course(self, refunds: Iterable[Refund]) -> list[AnyRefund]:
        """In turn. A chargeback that was won held its money meanwhile, so the refunds of that time stay as they were."""
        course: list[tuple[datetime, str, AnyRefund]] = [(r.completed_at, r.refund_id, r) for r in refunds]
        if self.sale.prepaid:
            undone = {
                (r.reference, r.occurred_at) for r in self.rows if r.kind is SettlementKind.REFUND_REVERSAL
            }
            for refund, at in self.refunds:
                if at and refund.prepaid == 0 and (refund.refund_id, at) in undone:
                    course.append((refund.completed_at, refund.refund_id, RefundFigures(refund.amount, 0)))
                    course.append((at, refund.refund_id, RefundFigures(-refund.amount, 0)))
        return [refund for *_, refund in sorted(course, key=itemgetter(0, 1))]

    def _refund_rows(self) -> dict[str, Settlement]:
        standing = self.standing_refunds
        return {
            r.reference: r for r in self.rows if r.kind is SettlementKind.REFUND and r.reference in standing
        }

    def _turn(self, kind: SettlementKind, reference: str) -> int:
        return sum(row.reference == reference and row.kind is kind for row in self.rows)

    def _release_entry(self, name: str, amount: int, start_of: Callable[[date], datetime]) -> Entry | None:
        sale, release_on = self.sale, self.release_on
        if release_on is None or not amount:
            return None
        # Dated before a row that added to it, a late release would show a negative reserve.
        at = max([start_of(release_on), *(row.occurred_at for row in self.current if row.split.reserve > 0)])
        postings = (
            Posting(Account.SELLER_RESERVE, amount, sale.seller_id, release_on),
            Posting(Account.SELLER_PAYABLE, -amount, sale.seller_id, release_on),
        )
        return Entry(_source_key(self._sale_row, name), "reserve_release", sale.currency, at, postings)

    def _change(self, refunded_before: int, refunded_after: int) -> Split:
        before = left_after_refunds(self.sale, self.terms, refunded_before)
        return left_after_refunds(self.sale, self.terms, refunded_after).less(before)

    def _add(
        self, kind: SettlementKind, reference: str, split: Split, due: date, terms: Terms, at: datetime
    ) -> Settlement:
        step, turn = self.rows[-1].step + 1, self._turn(kind, reference)
        row = Settlement(
            self.sale.key, kind, reference, step, self.sale.currency, split, due, terms, at, turn
        )
        self.rows.append(row)
        return row


def _source_key(sale_row: Settlement, name: str) -> str:
    """The place between the name and the turn is a reference's."""
    return sale_row.key.ledger_prefix + (f"{name}//{sale_row.turn}" if sale_row.turn else name)


def not_among(histories: Mapping[SaleKey, SaleHistory], items: Iterable[SaleOrRefund]) -> list[SaleOrRefund]:
    """The sales and refunds that these histories lack, or hold with other figures."""
    refunds = {refund for history in histories.values() for refund, _ in history.refunds}
    return [
        item
        for item in items
        if (history := histories.get(item.key)) is None or (item != history.sale and item not in refunds)
    ]
