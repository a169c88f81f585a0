import typer

from settlement.application.reconciliation.bank import import_statements
from settlement.application.reconciliation.ports import Selection
from settlement.domain.access import Permission
from settlement.domain.money import Money
from settlement.domain.reconciliation.discrepancies import Source
from settlement.domain.reconciliation.statements import Statement
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.commands.reconciliation.printing import DryRun, print_outcome
from settlement.entrypoints.cli.output import Format, FormatOption, note
from settlement.entrypoints.cli.reading import Reading, reads_table
from settlement.entrypoints.cli.session import actor, session
from settlement.entrypoints.container.reconciliation import read_statements


@reads_table
def reconcile_bank(
    file: options.File,
    reading: Reading,
    dry_run: DryRun = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Match a bank statement with deposits and payouts, and print the open discrepancies. Exits 1 if any."""
    with session() as app:
        statements = read_statements(file, reading.options(app))
        who, desk = actor(app, Permission.ACCOUNT), app.reconciliation_desk()
        with app.begin() as uow:  # never committed
            if dry_run:
                lines, added, matching = import_statements(uow, file.name, statements, desk.bank_policy, who)
            else:
                lines, added, matching = desk.take_statements(file.name, statements, who)
            name = f"{file.name} (dry run)" if dry_run else file.name
            note(f"{name}: {lines:,} lines; {added:,} added, {lines - added:,} known already.")
            for statement in statements:
                note(f"  {_summary(statement)}")
            note(f"Lines matched: {matching.matched:,}. Payouts marked paid: {matching.paid:,}.")
            for payout_id in matching.returned:
                note(f"Payout {payout_id} was returned, and is back in its seller's balance.")
            if matching.unrelated:
                note(f"Lines tied to nothing of ours: {matching.unrelated:,} (`discrepancies bank-lines`).")
            found = print_outcome(uow, Selection(source=Source.BANK), matching.changes, format)
    if found:
        raise typer.Exit(1)


def _summary(statement: Statement) -> str:
    days, moved = f"{statement.first_day} to {statement.last_day}", Money(statement.moved, statement.currency)
    if statement.balances is None:
        return f"{days}: lines {moved}; it states no balance to check"
    verdict = "it balances" if statement.balances else "it does not balance"
    return f"{days}: opening {statement.opening}, lines {moved}, closing {statement.closing}; {verdict}"
