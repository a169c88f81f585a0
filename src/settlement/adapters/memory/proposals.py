from datetime import date
from typing import TypeVar

from settlement.adapters.memory.database import MemoryStore
from settlement.domain.approval import ApprovalStatus
from settlement.domain.proposals import Effect, Proposal

C = TypeVar("C")


class MemoryProposals(MemoryStore):
    def lock(self) -> None:
        """Transactions run one at a time."""

    def posted(self) -> tuple[Effect, date | None]:
        entries = self.tx.added_to("entries")
        days = (self.clock.day_of(entry.occurred_at) for entry in entries)
        return Effect.of_entries(entries), min(days, default=None)

    def next_id(self) -> int:
        return len(self.tables["proposals"]) + 1

    def add(self, proposal: Proposal, change: object, effect: Effect) -> None:
        self.tx.put("proposals", proposal.id, proposal)
        self.tx.put("proposed_changes", proposal.id, change)
        self.tx.put("proposed_effects", proposal.id, effect)

    def decide(self, proposal: Proposal) -> None:
        self.tx.put("proposals", proposal.id, proposal)

    def get(self, id: int) -> Proposal | None:
        return self.tables["proposals"].get(id)

    def change(self, id: int, change_type: type[C]) -> C:
        change: C = self.tables["proposed_changes"][id]
        return change

    def effect(self, id: int) -> Effect:
        effect: Effect = self.tables["proposed_effects"][id]
        return effect

    def waiting_with(self, kind: str, change: object) -> Proposal | None:
        waiting = self.page(0, self.next_id(), status=ApprovalStatus.PROPOSED, kind=kind, newest_first=True)
        return next((each for each in waiting if self.tables["proposed_changes"][each.id] == change), None)

    def latest_about(self, subject: str) -> Proposal | None:
        every = self.page(0, self.next_id(), newest_first=True)
        return next((each for each in every if each.description.subject == subject), None)

    def page(
        self,
        after: int,
        limit: int,
        *,
        status: ApprovalStatus | None = None,
        kind: str | None = None,
        touching: date | None = None,
        newest_first: bool = False,
    ) -> list[Proposal]:
        return [
            proposal
            for id, proposal in sorted(self.tables["proposals"].items(), reverse=newest_first)
            if (not after or (id < after if newest_first else id > after))
            and status in (None, proposal.review.status)
            and kind in (None, proposal.kind)
            and (touching is None or proposal.description.since <= touching)
        ][:limit]
