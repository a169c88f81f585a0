from collections.abc import Collection, Sequence
from datetime import date, datetime

from settlement.adapters.memory.database import MemoryStore
from settlement.application.adjustments.views import Opened, Proposed
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.adjustments.opening import OpeningBalance
from settlement.domain.approval import ApprovalStatus, Review
from settlement.domain.ledger import Account
from settlement.domain.settling.sales import Origin, SaleKey


class MemoryAdjustments(MemoryStore):
    def first_open_day(self) -> date:
        """Months are closed only in Postgres."""
        return date.min

    def next_load(self) -> int:
        return self.tx.database.next_id("adjustment_loads")

    def add(self, adjustments: Sequence[Adjustment], load: int, review: Review) -> None:
        for adjustment in adjustments:
            self.tx.put("adjustments", adjustment.adjustment_id, Proposed(adjustment, load, review))

    def of(self, ids: Collection[str]) -> dict[str, Proposed]:
        return {id: self.tables["adjustments"][id] for id in ids if id in self.tables["adjustments"]}

    def page(
        self,
        after: str,
        limit: int,
        *,
        status: ApprovalStatus | None = None,
        seller_id: str | None = None,
        load: int | None = None,
    ) -> list[Proposed]:
        return [
            proposed
            for id, proposed in sorted(self.tables["adjustments"].items())
            if id > after
            and status in (None, proposed.review.status)
            and seller_id in (None, proposed.adjustment.seller_id)
            and load in (None, proposed.load)
        ][:limit]

    def decide(self, ids: Collection[str], decision: ApprovalStatus, actor: str) -> None:
        for id, proposed in self.of(ids).items():
            review = proposed.review.decided(decision, actor, self.clock.now())
            self.tx.put("adjustments", id, proposed._replace(review=review))

    def known_sellers(self, seller_ids: Collection[str]) -> set[str]:
        with_balances = {seller_id for seller_id, *_ in self.tables["balances"]}
        return {id for id in seller_ids if id in with_balances or id in self.tables["sellers"]}


class MemoryOpenings(MemoryStore):
    def lock(self) -> None:
        """Transactions run one at a time."""

    def add(self, balances: Sequence[OpeningBalance], as_of: date) -> None:
        for balance in balances:
            self.tx.put("openings", balance.source_key, Opened(balance, as_of))
            if balance.account is Account.SELLER_RESERVE:
                self.tx.put("openings_held", balance.source_key, balance.due_on)

    def of_sellers(self, seller_ids: Collection[str]) -> list[Opened]:
        return [
            opened for opened in self.tables["openings"].values() if opened.balance.seller_id in seller_ids
        ]

    def page(self, after: str, limit: int) -> list[Opened]:
        return [opened for key, opened in sorted(self.tables["openings"].items()) if key > after][:limit]

    def opened_on(self) -> date | None:
        booked = (opened.as_of for opened in self.tables["openings"].values())
        return min((*booked, *self.tables["opening_days"]), default=None)

    def keep_day(self, as_of: date) -> None:
        self.tx.put("opening_days", as_of, as_of)

    def refunds_taken_before(self, instant: datetime) -> list[tuple[SaleKey, str]]:
        return sorted(
            (refund.key, refund.refund_id)
            for recorded in self.tables["refunds"].values()
            for refund, voided_at in recorded
            if refund.completed_at < instant
            and not voided_at
            and any(
                row.reference == refund.refund_id for row in self.tables["settlements"].get(refund.key, ())
            )
            and self.tables["sales"][refund.key].origin is Origin.PAID_ELSEWHERE
        )

    def reserves_due(self, day: date, limit: int) -> list[Opened]:
        keys = sorted(key for key, due_on in self.tables["openings_held"].items() if due_on <= day)
        return [self.tables["openings"][key] for key in keys[:limit]]

    def mark_released(self, source_keys: Collection[str]) -> None:
        for key in source_keys:
            self.tx.delete("openings_held", key)
            self.tx.put("openings", key, self.tables["openings"][key]._replace(released=True))
