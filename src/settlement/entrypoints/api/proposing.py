"""For a call whose change needs a second person: it previews by default, and records with `propose=true`."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query

from settlement.application.proposals.service import ProposalService
from settlement.domain.access import Principal
from settlement.domain.errors import Invalid
from settlement.entrypoints.api.dependencies import Proposals, admitted_to
from settlement.entrypoints.schemas.fields import Text
from settlement.entrypoints.schemas.proposals import ProposalAnswer, answer_fields

__all__ = ["ProposalAnswer", "Proposer", "Proposing"]


@dataclass
class _Proposing:
    proposals: Proposals
    propose: Annotated[bool, Query(description="Record it for approval. Otherwise only preview.")] = False
    reason: Annotated[Text | None, Query(description="Needed with `propose`.")] = None
    seen: Annotated[Text | None, Query(description="A preview's `fingerprint`, which must still hold.")] = (
        None
    )

    def __call__(self, who: Principal, change: object) -> ProposalAnswer:
        if not self.propose:
            return ProposalAnswer(**answer_fields(self.proposals.preview(who, change)))
        if self.reason is None:
            raise Invalid("reason", "is needed to propose a change")
        shown = self.proposals.proposal(who, self.proposals.propose(who, change, self.reason, self.seen).id)
        return ProposalAnswer(**answer_fields(shown.preview, shown.proposal))


Proposer = Annotated[Principal, admitted_to(ProposalService.propose)]
Proposing = Annotated[_Proposing, Depends()]
