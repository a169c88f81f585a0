from collections.abc import Collection, Sequence

from settlement.adapters.memory.database import Store
from settlement.application.adjustments.ports import Proposed
from settlement.domain.adjustments import Adjustment
from settlement.domain.approval import Review, Status


class MemoryAdjustments(Store):
    def lock(self) -> None:
        """Transactions run one at a time."""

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
        status: Status | None = None,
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

    def decide(self, ids: Collection[str], decision: Status, actor: str) -> None:
        for id, proposed in self.of(ids).items():
            review = proposed.review.decided(decision, actor, self.clock.now())
            self.tx.put("adjustments", id, proposed._replace(review=review))

    def known_sellers(self, seller_ids: Collection[str]) -> set[str]:
        with_balances = {seller_id for seller_id, *_ in self.tables["balances"]}
        return {id for id in seller_ids if id in with_balances or id in self.tables["sellers"]}
