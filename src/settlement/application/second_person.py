"""Previewing, proposing and deciding a change of any kind."""

from dataclasses import replace
from typing import TypeVar

from settlement.application.ports.proposals import Kind
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.approval import ApprovalRule, ApprovalStatus, Review
from settlement.domain.errors import Conflict, NotFound
from settlement.domain.fields import check_reason
from settlement.domain.proposals import Decision, Preview, Proposal

U = TypeVar("U", bound=UnitOfWork)
C = TypeVar("C")


def try_out(uow: U, kind: Kind[U, C], change: C, actor: str) -> Preview:
    """Unless the kind works out its own effect, this makes the change, and the caller must roll it back."""
    said = kind.describe(uow, change)
    if kind.effect:
        return Preview(kind.name, said, kind.effect(uow, change))
    kind.apply(uow, change, Decision(0, actor, "preview", actor))
    effect, first_day = uow.proposals.posted()
    return Preview(kind.name, said.concerning(first_day), effect)


def record(uow: UnitOfWork, change: object, preview: Preview, actor: str, reason: str) -> Proposal:
    """A change that waits already gives its proposal again or, if that has gone stale, replaces it."""
    check_reason(reason)
    uow.proposals.lock()
    earlier = uow.proposals.waiting_with(preview.kind, change)
    if earlier and preview_of(uow, earlier).fingerprint == preview.fingerprint:
        return earlier
    proposal = _add(uow, change, preview, reason, Review(actor, uow.clock.now()))
    details = {"kind": proposal.kind, "subject": proposal.description.subject}
    uow.audit.write(actor, "proposal.proposed", f"proposal/{proposal.id}", reason, details)
    if earlier:
        _replace(uow, earlier, proposal, actor)
    return proposal


def divide(uow: U, whole: Proposal, kind: Kind[U, C], part: C, actor: str) -> Proposal:
    """Give a part of a change a proposal of its own, by the same proposer. `renew` then does so for the rest."""
    assert kind.effect, "trying it out would book it"
    return _add(uow, part, try_out(uow, kind, part, actor), whole.reason, whole.review)


def renew(uow: U, whole: Proposal, kind: Kind[U, C], rest: C, actor: str) -> None:
    """Under a new id, so that nobody approves the rest having seen the whole."""
    _replace(uow, whole, divide(uow, whole, kind, rest, actor), actor)


def approve(uow: U, kind: Kind[U, C], id: int, actor: str, rule: ApprovalRule) -> bool:
    """Make the change, unless it would no longer do what was proposed. False if it was approved before."""
    if not (proposal := _awaiting(uow, id, ApprovalStatus.APPROVED)):
        return False
    review, change = proposal.review, uow.proposals.change(id, kind.change_type)
    details = rule.check(proposal.name, review.proposed_by, actor, uow.audit.grants_since(review.proposed_at))
    if kind.describe(uow, change).version != proposal.description.version:
        raise proposal.stale()
    _decide(uow, proposal, ApprovalStatus.APPROVED, actor, proposal.reason, details)
    kind.apply(uow, change, Decision(id, actor, proposal.reason, review.proposed_by, details))
    if not kind.effect and uow.proposals.posted()[0] != uow.proposals.effect(id):
        raise proposal.stale()
    return True


def reject(uow: U, kind: Kind[U, C], id: int, actor: str, reason: str) -> bool:
    """Whoever proposed it may also withdraw it. False if it was rejected before."""
    check_reason(reason)
    if not (proposal := _awaiting(uow, id, ApprovalStatus.REJECTED)):
        return False
    if kind.reject:
        decision = Decision(id, actor, reason, proposal.review.proposed_by)
        kind.reject(uow, uow.proposals.change(id, kind.change_type), decision)
    _decide(uow, replace(proposal, decision_reason=reason), ApprovalStatus.REJECTED, actor, reason, {})
    return True


def find(uow: UnitOfWork, id: int) -> Proposal:
    if proposal := uow.proposals.get(id):
        return proposal
    raise NotFound("there is no proposal {id}", code="proposal_not_found", id=id)


def about(uow: UnitOfWork, subject: str) -> Proposal:
    """The latest proposal of something that exists only by being proposed."""
    uow.proposals.lock()
    proposal = uow.proposals.latest_about(subject)
    assert proposal, subject
    return proposal


def preview_of(uow: UnitOfWork, proposal: Proposal) -> Preview:
    return Preview(proposal.kind, proposal.description, uow.proposals.effect(proposal.id))


def _awaiting(uow: UnitOfWork, id: int, decision: ApprovalStatus) -> Proposal | None:
    uow.proposals.lock()
    proposal = find(uow, id)
    if proposal.replaced_by:
        raise Conflict(
            "proposal {id} has been replaced by proposal {other}: look at that one",
            code="proposal_replaced",
            id=id,
            other=proposal.replaced_by,
        )
    return proposal if proposal.review.awaits(proposal.name, decision) else None


def _add(uow: UnitOfWork, change: object, preview: Preview, reason: str, review: Review) -> Proposal:
    said = preview.description.concerning(uow.clock.day_of(review.proposed_at))
    proposal = Proposal(uow.proposals.next_id(), preview.kind, said, reason, review)
    uow.proposals.add(proposal, change, preview.effect)
    return proposal


def _replace(uow: UnitOfWork, old: Proposal, new: Proposal, actor: str) -> None:
    _decide(uow, replace(old, replaced_by=new.id), ApprovalStatus.REPLACED, actor, "", {"by": new.id})


def _decide(
    uow: UnitOfWork,
    proposal: Proposal,
    status: ApprovalStatus,
    actor: str,
    reason: str,
    details: dict[str, object],
) -> None:
    uow.proposals.decide(replace(proposal, review=proposal.review.decided(status, actor, uow.clock.now())))
    details = details | {"kind": proposal.kind, "subject": proposal.description.subject}
    uow.audit.write(actor, f"proposal.{status}", f"proposal/{proposal.id}", reason, details)
