"""The changes that await a second person, and those that were decided."""

from typing import Annotated

import typer

from settlement.domain.approval import ApprovalStatus
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.proposing import print_change
from settlement.entrypoints.cli.session import Proposals, Who, injected
from settlement.entrypoints.schemas.proposals import detail_fields, proposal_fields

commands = typer.Typer()
proposals = options.group("Changes that one person proposes and another approves.")
commands.add_typer(proposals, name="proposals")

_COLUMNS = ["id", "kind", "status", "summary", "proposed_by", "decided_by", "reason"]
_MORE_COLUMNS = ["subject", "proposed_at", "decided_at", "decision_reason", "replaced_by"]


@proposals.command("list")
@injected
def list_proposals(
    who: Who,
    service: Proposals,
    status: ApprovalStatus | None = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List proposals, oldest first."""
    columns = _COLUMNS if format is Format.TABLE else _COLUMNS + _MORE_COLUMNS
    print_rows(columns, map(proposal_fields, service.proposals(who, status=status, kind=kind)), format)


@proposals.command()
@injected
def show(who: Who, service: Proposals, id: options.Serial, format: FormatOption = Format.TABLE) -> None:
    """Show a proposal, with its effect on each seller's balance and on each account."""
    shown = service.proposal(who, id)
    print_change(detail_fields(shown), format)
    proposal, review = shown.proposal, shown.proposal.review
    note(f"Proposed by {review.proposed_by}: {proposal.reason}")
    if proposal.replaced_by:
        note(f"Replaced by proposal {proposal.replaced_by}.")
    elif review.decided_by:
        note(f"{review.status.capitalize()} by {review.decided_by}. {proposal.decision_reason}".strip())


@proposals.command()
@injected
def approve(who: Who, service: Proposals, id: options.Serial) -> None:
    """Approve and book what somebody else proposed. It is refused if things have changed since."""
    proposal, repeated, _ = service.approve(who, id, wait=True)
    done = f"was already approved by {proposal.review.decided_by}" if repeated else "is approved and booked"
    note(f"Proposal {id} {done}: {proposal.description.summary}")


@proposals.command()
@injected
def reject(who: Who, service: Proposals, id: options.Serial, reason: options.Reason) -> None:
    """Reject a proposal, or withdraw your own."""
    proposal, repeated, _ = service.reject(who, id, reason)
    done = f"was already rejected by {proposal.review.decided_by}" if repeated else "is rejected"
    note(f"Proposal {id} {done}. Nothing was booked.")
