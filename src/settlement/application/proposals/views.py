"""What the service answers."""

from typing import NamedTuple

from settlement.domain.proposals import Effect, Preview, Proposal


class ShownProposal(NamedTuple):
    proposal: Proposal
    effect: Effect
    needs_another: bool  # whoever asked has proposed it, and may not approve it

    @property
    def preview(self) -> Preview:
        return Preview(self.proposal.kind, self.proposal.description, self.effect)


class Decided(NamedTuple):
    proposal: Proposal
    repeated: bool  # it had this decision already
    unfinished: bool = False  # the scheduler is still to book some of it
