"""Adjustments, and the balances brought in when moving in."""

from collections import Counter
from datetime import date
from typing import Annotated

import typer

from settlement.application.adjustments.views import Choice
from settlement.domain.approval import ApprovalStatus
from settlement.domain.ledger import Account
from settlement.domain.money import Money
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.reading import Reading, reads_table
from settlement.entrypoints.cli.session import Adjustments, Who, injected
from settlement.entrypoints.schemas.adjustments import OpeningRow, adjustment_fields, opening_fields

commands = typer.Typer()
adjustments = options.group("Penalties, return shipping and other charges or credits to sellers.")
opening = options.group("Moving in: what was owed and held when these books were opened.")
commands.add_typer(adjustments, name="adjustments")
commands.add_typer(opening, name="opening")

Ids = Annotated[list[str] | None, typer.Argument(parser=options.parse_id, metavar="[ID]...")]
Count = Annotated[
    int | None,
    typer.Option(min=0, help="How many of the load you saw undecided. It is refused if that has changed."),
]
Load = Annotated[int | None, typer.Option("--load", min=1, max=options.MAX_SERIAL, help="All of this load.")]
_COLUMNS = [
    *("adjustment_id", "load", "status", "seller_id", "type", "currency", "seller_amount", "tax"),
    *("order_id", "due_on", "occurred_on", "proposed_by", "decided_by", "reason"),
]
_MORE_COLUMNS = ["direction", "amount", "vat", "vat_rate", "proposed_at", "decided_at"]


@adjustments.command("load")
@injected
@reads_table
def load_file(
    who: Who,
    service: Adjustments,
    file: options.File,
    reading: Reading,
    confirm_new_ids: options.ConfirmNewIds = False,
    day: Annotated[
        date | None,
        options.day_option("--date", "Book the rows that have no occurred_on on this day of an open month."),
    ] = None,
) -> None:
    """Propose the adjustments in a file. Nothing is booked until they are approved."""
    rows, (new, loads) = service.propose_file(who, file, reading.options(), confirm_new_ids, day)
    note(f"{rows:,} adjustments: {new:,} proposed, {rows - new:,} known already.")
    if new:
        note(f"Check them with `settlement adjustments list --load {loads[-1]}`,")
        note(f"and book them with `settlement adjustments approve --load {loads[-1]}`.")


@adjustments.command("list")
@injected
def list_adjustments(
    who: Who,
    service: Adjustments,
    status: ApprovalStatus | None = None,
    seller: options.Seller = None,
    load: Load = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List adjustments. seller_amount is what each adds to the seller's balance."""
    columns = _COLUMNS if format is Format.TABLE else _COLUMNS + _MORE_COLUMNS
    rows = map(adjustment_fields, service.adjustments(who, status=status, seller_id=seller, load=load))
    print_rows(columns, rows, format, ["seller_amount", "tax", "amount"])


@adjustments.command()
@injected
def approve(who: Who, service: Adjustments, ids: Ids = None, load: Load = None, count: Count = None) -> None:
    """Approve and book adjustments that somebody else proposed."""
    note(f"{service.approve(who, Choice(ids or (), load, count)):,} adjustments approved and booked.")


@adjustments.command()
@injected
def reject(
    who: Who,
    service: Adjustments,
    reason: options.Reason,
    ids: Ids = None,
    load: Load = None,
    count: Count = None,
) -> None:
    """Reject adjustments, or withdraw your own. Their ids cannot be used again."""
    note(f"{service.reject(who, Choice(ids or (), load, count), reason):,} adjustments rejected.")


@opening.command("load")
@injected
@reads_table
def load_openings(
    who: Who,
    service: Adjustments,
    file: options.File,
    reading: Reading,
    as_of: Annotated[date, options.day_option("--as-of", "The balances stood at the start of this day.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the totals and record nothing.")] = False,
    confirm_new_ids: options.ConfirmNewIds = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Book opening balances and reserves, and print the file's totals. Repeating it changes nothing."""
    rows, new, waiting, totals = service.load_openings(
        who, file, reading.options(), as_of, confirm_new_ids, dry_run
    )
    columns = ["account", "currency", "amount"]
    lines = (dict(zip(columns, (*place, amount), strict=True)) for place, amount in sorted(totals.items()))
    print_rows(columns, lines, format, ["amount"])
    done = "would be booked (dry run)" if dry_run else "booked"
    note(f"{rows:,} rows: {new:,} {done}, {rows - new - len(waiting):,} known already or zero.")
    for number, count in sorted(Counter(proposed.load for proposed in waiting).items()):
        how = "" if dry_run else f": `settlement adjustments approve --load {number}`"
        note(f"{count:,} are for sellers who already trade, and need a second person's approval{how}.")


@opening.command("list")
@injected
def list_openings(who: Who, service: Adjustments, format: FormatOption = Format.TABLE) -> None:
    """List the opening balances, and whether each reserve is released."""
    print_rows(list(OpeningRow.model_fields), map(opening_fields, service.openings(who)), format, ["amount"])


@opening.command()
@injected
def restate(
    who: Who,
    service: Adjustments,
    account: Annotated[Account, typer.Argument(metavar="bank|gateway_receivable", show_choices=False)],
    amount: Annotated[str, typer.Argument(help="What the opening balance should have been.")],
    currency: Annotated[str, typer.Option()],
    reason: options.Reason,
) -> None:
    """Put right the opening bank balance or gateway receivable, by booking the difference."""
    right = options.parse_money(amount, currency)
    change = service.restate_opening(who, account, right, reason)
    note(f"The opening {account} is {right}, a change of {Money(change, right.currency)}.")
