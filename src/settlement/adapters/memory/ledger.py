from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from settlement.adapters.memory.database import MemoryStore
from settlement.application.ports.ledger import GRANTING_ACTIONS, Posted, grant_in
from settlement.domain.approval import Grant
from settlement.domain.ledger import Account, Balance, Entry


def _folder(key: str) -> str:
    """The first two parts of a source key, such as its order, to find entries without a scan."""
    return "/".join(key.split("/", 2)[:2])


class MemoryLedger(MemoryStore):
    def append(self, entries: Sequence[Entry]) -> list[Entry]:
        booked, totals = self.tables["entries"], self.tables["balances"]
        new = []
        for entry in entries:
            if earlier := booked.get(entry.source_key):
                if earlier.figures != entry.figures:
                    raise entry.booked_otherwise()
                continue
            self.tx.put("entries", entry.source_key, entry)
            self.tx.append("entries_by_folder", _folder(entry.source_key), entry)
            for account, amount, seller_id, *_ in entry.postings:
                place = seller_id, entry.currency, account
                self.tx.put("balances", place, totals.get(place, 0) + amount)
            new.append(entry)
        return new

    def balances(self, seller_ids: Collection[str] | None = None) -> list[Balance]:
        return [
            Balance(account, seller_id, currency, amount)
            for (seller_id, currency, account), amount in sorted(self.tables["balances"].items())
            if seller_ids is None or seller_id in seller_ids
        ]

    def posted_under(self, prefixes: Collection[str]) -> dict[str, Posted]:
        posted = {}
        for prefix in prefixes:
            by_folder = self.tables["entries_by_folder"].get(_folder(prefix), ())
            totals: Counter[tuple[Account, str, str]] = Counter()
            for entry in by_folder if prefix.count("/") > 1 else self.tables["entries"].values():
                if entry.source_key.startswith(prefix):
                    for account, amount, seller_id, _, fee_name in entry.postings:
                        totals[account, seller_id, fee_name] += amount
            if totals:
                posted[prefix] = dict(totals)
        return posted


class WrittenRecord(NamedTuple):
    actor: str
    action: str
    subject: str
    reason: str
    details: Mapping[str, object]


class MemoryAuditLog(MemoryStore):
    def write(
        self,
        actor: str,
        action: str,
        subject: str,
        reason: str = "",
        details: Mapping[str, object] | None = None,
    ) -> None:
        record = WrittenRecord(actor, action, subject, reason, details or {})
        self.tx.put("audit", self.tx.database.next_id("audit"), record)
        if action in GRANTING_ACTIONS:
            grant = grant_in(actor, subject, record.details)
            self.tx.put("grants", self.tx.database.next_id("grants"), (self.clock.now(), grant))

    def grants_since(self, instant: datetime) -> list[Grant]:
        return [grant for at, grant in self.tables["grants"].values() if at > instant]


class MemoryKnownIds(MemoryStore):
    def spellings(self, likenesses: Collection[str]) -> dict[str, list[str]]:
        known = self.tables["known_ids"]
        return {likeness: list(known[likeness]) for likeness in likenesses if likeness in known}

    def claim(self, exclusive: Mapping[str, str], shared: Mapping[str, str]) -> dict[str, list[str]]:
        spellings = {**exclusive, **shared}
        taken = self.spellings(spellings)
        for likeness, spelling in spellings.items():
            if likeness not in taken:
                self.tx.append("known_ids", likeness, spelling)
        return taken

    def add_look_alikes(self, spellings: Mapping[str, Sequence[str]]) -> None:
        for likeness, further in spellings.items():
            stored = self.tables["known_ids"][likeness]
            self.tx.put("known_ids", likeness, tuple(dict.fromkeys((*stored, *further))))

    def look_alikes(self, after: str, limit: int) -> dict[str, list[str]]:
        shared = (key for key, ids in self.tables["known_ids"].items() if len(ids) > 1 and key > after)
        return self.spellings(sorted(shared)[:limit])
