from typing import Annotated

import typer

from settlement.application.reconciliation.ports import Selection
from settlement.application.reconciliation.resolving import Correction, find
from settlement.domain.access import Permission
from settlement.domain.errors import Invalid
from settlement.domain.ledger import Account
from settlement.domain.money import Money
from settlement.domain.reconciliation.discrepancies import Source, Status
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.commands.reconciliation.printing import print_discrepancies, print_outcome
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import actor, session

discrepancies = options.group("Where the gateway or the bank disagrees with our books.")

_ENTRY = "A correcting entry, for the size of the difference"
_Account = Annotated[Account | None, typer.Option(metavar="ACCOUNT", rich_help_panel=_ENTRY)]


@discrepancies.command("list")
def list_discrepancies(
    source: Source | None = None,
    order: Annotated[str | None, options.id_option("--order", "Only this order.")] = None,
    seller: options.Seller = None,
    closed_too: Annotated[bool, typer.Option("--all", help="The closed ones too.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the open ones."""
    with session() as app, app.snapshot() as uow:
        print_discrepancies(
            uow, Selection(None if closed_too else Status.OPEN, source, order, seller), format
        )


@discrepancies.command()
def show(id: options.Serial, format: FormatOption = Format.TABLE) -> None:
    """Print the evidence of both sides."""
    with session() as app, app.snapshot() as uow:
        found = find(uow, id)
    note(f"{found.kind}, {Money(found.difference, found.currency)}, {found.status}. {found.detail}")
    if found.closed_by:
        note(f"By {found.closed_by}: {found.reason}")
    sides = {"ours": found.our_evidence, str(found.source): found.their_evidence}
    rows = [{"side": s, "currency": found.currency} | e._asdict() for s, side in sides.items() for e in side]
    print_rows(["side", "what", "amount", "currency", "day", "place"], rows, format, ["amount"])


@discrepancies.command()
def match(
    id: options.Serial,
    to: Annotated[str, options.id_option("--to", "An order, a payout, a deposit's key, or a bank line.")],
    reason: options.Reason,
) -> None:
    """Say what an unmatched line is."""
    with session() as app:
        app.reconciliation_desk().match(id, to, actor(app, Permission.ACCOUNT), reason)
    note(f"Discrepancy {id} is matched with {to}.")


@discrepancies.command()
def resolve(
    id: options.Serial, reason: options.Reason, debit: _Account = None, credit: _Account = None
) -> None:
    """Close one with a reason and, if our books are wrong, a correcting entry."""
    if bool(debit) != bool(credit):
        raise Invalid("correction", "needs both --debit and --credit")
    correction = Correction(debit, credit) if debit and credit else None
    with session() as app:
        app.reconciliation_desk().resolve(id, actor(app, Permission.ACCOUNT), reason, correction)
    note(f"Discrepancy {id} is resolved.")


@discrepancies.command()
def recheck(format: FormatOption = Format.TABLE) -> None:
    """Compare everything again with the reports and statements that we have. Exits 1 if any stay open."""
    with session() as app:
        changes = app.reconciliation_desk().recheck(actor(app, Permission.ACCOUNT), everything=True)
        with app.snapshot() as uow:
            found = print_outcome(uow, Selection(), changes, format)
    if found:
        raise typer.Exit(1)


@discrepancies.command()
def bank_lines(format: FormatOption = Format.TABLE) -> None:
    """List the statement lines that match nothing, such as rent and salaries."""
    with session() as app, app.snapshot() as uow:
        rows = map(vars, uow.bank_statements.open_lines())
        print_rows(["id", "day", "amount", "currency", "text", "place"], rows, format, ["amount"])
