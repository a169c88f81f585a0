"""Changes that need a second person: the only way in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

from settlement.application import second_person
from settlement.application.ports.proposals import Kind
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.proposals.views import Decided, ShownProposal
from settlement.application.service import Service, listed, requires
from settlement.application.transactions import transact
from settlement.domain.access import Permission, Principal
from settlement.domain.approval import ApprovalRule, ApprovalStatus
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import check_reason
from settlement.domain.proposals import Preview, Proposal


@dataclass(frozen=True)
class ProposalService(Service[UnitOfWork]):
    _kinds: Sequence[Kind[Any, Any]]
    _approval_rule: ApprovalRule

    @requires(Permission.ACCOUNT)
    def preview(self, who: Principal, change: object) -> Preview:
        (kind,) = (kind for kind in self._kinds if kind.change_type is type(change))
        with self._begin() as uow:  # never committed
            return second_person.try_out(uow, kind, change, who.name)

    @requires(Permission.ACCOUNT)
    def propose(self, who: Principal, change: object, reason: str, seen: str | None = None) -> Proposal:
        """`seen` is the fingerprint of the preview that the proposer looked at."""
        check_reason(reason)
        preview = self.preview(who, change)
        if seen not in (None, preview.fingerprint):
            raise Conflict(
                "this is no longer what the preview showed; look at it again", code="preview_stale"
            )
        return transact(self._begin, second_person.record, change, preview, who.name, reason)

    @requires(Permission.ACCOUNT, with_code=True)
    def approve(self, who: Principal, id: int, wait: bool = False) -> Decided:
        """With `wait`, a change that is booked in steps is finished here, and not by the scheduler."""
        kind = self._kind_of(id)
        fresh = transact(self._begin, second_person.approve, kind, id, who.name, self._approval_rule)
        with self._snapshot() as uow:
            proposal = second_person.find(uow, id)
            change = uow.proposals.change(id, kind.change_type) if kind.finish else None
        if wait and kind.finish:
            kind.finish(self._begin, change, who.name)
        return Decided(proposal, not fresh, unfinished=fresh and bool(kind.finish) and not wait)

    @requires(Permission.ACCOUNT)
    def reject(self, who: Principal, id: int, reason: str) -> Decided:
        fresh = transact(self._begin, second_person.reject, self._kind_of(id), id, who.name, reason)
        with self._snapshot() as uow:
            return Decided(second_person.find(uow, id), not fresh)

    @requires(Permission.READ)
    def proposal(self, who: Principal, id: int) -> ShownProposal:
        with self._snapshot() as uow:
            return self._shown(uow, who, second_person.find(uow, id))

    @requires(Permission.READ)
    def latest_about(self, who: Principal, subject: str) -> ShownProposal | None:
        with self._snapshot() as uow:
            found = uow.proposals.latest_about(subject)
            return self._shown(uow, who, found) if found else None

    @requires(Permission.READ)
    def proposals(
        self,
        who: Principal,
        after: int = 0,
        limit: int | None = None,
        *,
        status: ApprovalStatus | None = None,
        kind: str | None = None,
        touching: date | None = None,
        newest_first: bool = False,
    ) -> Iterator[Proposal]:
        """From `after` an id. Without a `limit` it runs to the end, on one snapshot."""
        if kind is not None and kind not in (known := sorted(each.name for each in self._kinds)):
            raise Invalid("kind", "must be one of {names}", names=", ".join(known))
        with self._snapshot() as uow:
            page = partial(
                uow.proposals.page, status=status, kind=kind, touching=touching, newest_first=newest_first
            )
            yield from listed(page, lambda row: row.id, after, limit)

    def _shown(self, uow: UnitOfWork, who: Principal, proposal: Proposal) -> ShownProposal:
        allowed = self._approval_rule.allows(proposal.review.proposed_by, who.name)
        return ShownProposal(proposal, uow.proposals.effect(proposal.id), not allowed)

    def _kind_of(self, id: int) -> Kind[Any, Any]:
        with self._snapshot() as uow:
            name = second_person.find(uow, id).kind
        (kind,) = (kind for kind in self._kinds if kind.name == name)
        return kind
