"""Previews and proposals as they are shown. Amounts are in minor units."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from settlement.application.proposals.views import ShownProposal
from settlement.domain.approval import ApprovalStatus
from settlement.domain.ledger import Account
from settlement.domain.proposals import Description, Effect, Preview, Proposal


class EffectOnSeller(BaseModel):
    seller_id: str
    currency: str
    payable: int = Field(description="What it adds to the seller's balance.")
    reserve: int = Field(description="What it adds to the seller's reserve.")


class EffectOnAccount(BaseModel):
    account: Account
    currency: str
    amount: int = Field(description="A debit is positive, and a credit negative.")


class ChangeSummary(BaseModel):
    kind: str
    subject: str = Field(description="As in the audit log, such as `payout/P000012`. May be empty.")
    summary: str


class ChangeEffect(ChangeSummary):
    details: list[str]
    warnings: list[str]
    sellers: list[EffectOnSeller]
    accounts: list[EffectOnAccount]


class ProposalRow(ChangeSummary):
    id: int
    status: ApprovalStatus
    reason: str
    proposed_by: str
    proposed_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    decision_reason: str | None = Field(description="Why it was rejected.")
    replaced_by: int | None


class ProposalDetail(ProposalRow, ChangeEffect):
    pass


class ProposalAnswer(ChangeEffect):
    id: int | None = Field(description="The proposal's. Null for a preview, which records nothing.")
    status: ApprovalStatus | None
    fingerprint: str = Field(description="Send it as `seen` to propose only what this preview shows.")


def proposal_fields(proposal: Proposal) -> dict[str, Any]:
    return {
        "id": proposal.id,
        **_summary(proposal.kind, proposal.description),
        **vars(proposal.review),
        "reason": proposal.reason,
        "decision_reason": proposal.decision_reason or None,
        "replaced_by": proposal.replaced_by,
    }


def detail_fields(shown: ShownProposal) -> dict[str, Any]:
    return proposal_fields(shown.proposal) | _effect(shown.proposal.description, shown.effect)


def answer_fields(preview: Preview, proposal: Proposal | None = None) -> dict[str, Any]:
    return {
        "id": proposal.id if proposal else None,
        "status": proposal.review.status if proposal else None,
        **_summary(preview.kind, preview.description),
        **_effect(preview.description, preview.effect),
        "fingerprint": preview.fingerprint,
    }


def _summary(kind: str, said: Description) -> dict[str, Any]:
    return {"kind": kind, "subject": said.subject, "summary": str(said.summary)}


def _effect(said: Description, effect: Effect) -> dict[str, Any]:
    return {
        "details": list(map(str, said.details)),
        "warnings": list(map(str, said.warnings)),
        "sellers": [each._asdict() for each in effect.sellers],
        "accounts": [each._asdict() for each in effect.accounts],
    }
