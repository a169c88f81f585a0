from collections.abc import Collection, Sequence
from datetime import date

from settlement.adapters.memory.database import Store
from settlement.application.adjustments.ports import Opened
from settlement.domain.ledger import Account
from settlement.domain.opening import OpeningBalance


class MemoryOpenings(Store):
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

    def reserves_due(self, day: date, limit: int) -> list[Opened]:
        keys = sorted(key for key, due_on in self.tables["openings_held"].items() if due_on <= day)
        return [self.tables["openings"][key] for key in keys[:limit]]

    def mark_released(self, source_keys: Collection[str]) -> None:
        for key in source_keys:
            self.tx.delete("openings_held", key)
            self.tx.put("openings", key, self.tables["openings"][key]._replace(released=True))
