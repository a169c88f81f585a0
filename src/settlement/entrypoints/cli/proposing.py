"""For a command whose change needs a second person: it previews by default, and records with `--propose`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from settlement.application.proposals.service import ProposalService
from settlement.domain.access import Principal
from settlement.domain.errors import Invalid
from settlement.entrypoints.cli.output import Format, note, print_rows
from settlement.entrypoints.schemas.proposals import answer_fields

Propose = Annotated[
    bool, typer.Option("--propose", help="Record it for a second person to approve. Otherwise only preview.")
]
Why = Annotated[str | None, typer.Option("--reason", help="Why, with --propose. It goes into the audit log.")]


def preview_or_propose(
    who: Principal,
    proposals: ProposalService,
    change: object,
    propose: bool,
    reason: str | None,
    format: Format,
) -> None:
    if not propose:
        print_change(answer_fields(proposals.preview(who, change)), format)
        return note("This is a preview, and nothing is recorded. To propose it, add --propose --reason WHY.")
    if reason is None:
        raise Invalid("reason", "is needed to propose a change")
    id = proposals.propose(who, change, reason).id
    shown = proposals.proposal(who, id)
    print_change(answer_fields(shown.preview, shown.proposal), format)
    return note(f"Proposal {id} waits. Nothing is booked until `settlement proposals approve {id}`.")


def print_change(fields: Mapping[str, Any], format: Format) -> None:
    """JSON is one row with all of it. CSV has a row for each seller's balance and for each account."""
    if format is Format.JSON:
        print_rows(list(fields), [fields], format)
        return
    for line in (fields["summary"], *fields["details"], *(f"Warning: {w}" for w in fields["warnings"])):
        note(line)
    sellers, accounts = ["seller_id", "currency", "payable", "reserve"], ["account", "currency", "amount"]
    money = ["payable", "reserve", "amount"]
    if format is Format.CSV:
        blank = dict.fromkeys([*sellers, *accounts])
        print_rows(
            list(blank), (blank | row for row in fields["sellers"] + fields["accounts"]), format, money
        )
    elif not fields["sellers"] and not fields["accounts"]:
        note("It changes no balance.")
    else:
        for title, columns, rows in (
            ("Added to sellers' balances:", sellers, fields["sellers"]),
            ("Posted to accounts, with debits positive:", accounts, fields["accounts"]),
        ):
            if rows:
                note(f"\n{title}")
                print_rows(columns, rows, format, money)
        note("")
