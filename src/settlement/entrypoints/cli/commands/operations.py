"""Proving the books, dead letters, replay, and the schemas of the database and the events."""

import sys
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from settlement.application.operations.service import OperationsService
from settlement.domain.access import Principal
from settlement.domain.errors import Invalid
from settlement.domain.events import SETTLEMENT_REQUESTED
from settlement.domain.ledger import NO_SELLER, Account, LetterCorrection
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.options import MAX_SERIAL
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows, printable, progress
from settlement.entrypoints.cli.session import Operations, Who, injected
from settlement.entrypoints.cli.whole_files import whole_file

commands = typer.Typer()
reconcile = typer.Typer()  # reconciliation.py adds its subcommands, and names it
letters = options.group("Messages that could not be published or handled.")
schemas = options.group("The JSON Schema of each topic.")
commands.add_typer(letters, name="dead-letters")
commands.add_typer(schemas, name="schemas")

_CORRECTION = "A correcting entry, for money that moved all the same"


@reconcile.callback(invoke_without_command=True)
def reconcile_own_books(
    context: typer.Context,
    day: Annotated[
        date | None, options.day_option("--date", "By default, all since the last nightly run.")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Recompute sales, repair what is missing or wrong, and print the findings. Exits 1 if there are any."""
    if not context.invoked_subcommand:
        _reconcile(day=day, format=format)


@injected
def _reconcile(who: Who, operations: Operations, day: date | None, format: Format) -> None:
    run = operations.reconcile(who, day)
    if run.tally.findings or format is not Format.TABLE:
        _print_findings(who, operations, run.id, format)
    note(str(run))
    if run.tally.findings:
        raise typer.Exit(1)


@commands.command()
@injected
def findings(
    who: Who, operations: Operations, run: options.Serial, format: FormatOption = Format.TABLE
) -> None:
    """List what a reconciliation run found."""
    _print_findings(who, operations, run, format)


def _print_findings(who: Principal, operations: OperationsService, run_id: int, format: Format) -> None:
    _, found = operations.nightly_run(who, run_id, MAX_SERIAL)
    print_rows(
        ["kind", "order_id", "subject", "detail", "repaired"], (each._asdict() for each in found), format
    )


@commands.command()
@injected
def verify(
    who: Who,
    operations: Operations,
    anchor: Annotated[
        str | None,
        typer.Option(metavar="HEAD", help="A head that an earlier run printed. The chain must hold it."),
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Check every invariant and the audit hash chain. Exits 0 only if all hold."""
    with progress("Verifying"):
        results, head = operations.verify_chain(who, anchor)
    rows = [
        {"holds": not result.violations, "invariant": result.name, "violation": violation}
        for result in results
        for violation in result.violations or [""]
    ]
    print_rows(["holds", "invariant", "violation"], rows, format)
    if any(result.violations for result in results):
        raise typer.Exit(1)
    if head:
        note(f"All hold. Keep the chain's head somewhere else, for --anchor: {head}")


@letters.command("list")
@injected
def list_letters(who: Who, operations: Operations, format: FormatOption = Format.TABLE) -> None:
    """List the open ones."""
    rows = (letter._asdict() for letter in operations.every_dead_letter(who))
    print_rows(["id", "source", "topic", "key", "parked_at", "reason"], rows, format)


@letters.command()
@injected
def show(who: Who, operations: Operations, id: options.Serial) -> None:
    """Print a letter's message. Into a file or a pipe, it is the exact bytes."""
    value = operations.dead_letter(who, id).value
    if sys.stdout.isatty():
        print(printable(value.decode(errors="backslashreplace")))
    else:
        sys.stdout.buffer.write(value)


@letters.command()
@injected
def retry(
    who: Who,
    operations: Operations,
    ids: Annotated[list[int], typer.Argument(min=0, max=MAX_SERIAL)],
    confirm_new_ids: options.ConfirmNewIds = False,
) -> None:
    """Handle letters again, or hand them back to the relay. One that fails again stays open."""
    for id in ids:
        operations.retry(who, id, confirm_new_ids)
        note(f"Dead letter {id} is retried.")


@letters.command()
@injected
def discard(
    who: Who,
    operations: Operations,
    id: options.Serial,
    reason: options.Reason,
    reverse: Annotated[bool, typer.Option("--reverse", help="Reverse what it has booked meanwhile.")] = False,
    debit: Annotated[Account | None, typer.Option(metavar="ACCOUNT", rich_help_panel=_CORRECTION)] = None,
    credit: Annotated[Account | None, typer.Option(metavar="ACCOUNT", rich_help_panel=_CORRECTION)] = None,
    amount: Annotated[str | None, typer.Option(help="In major units.", rich_help_panel=_CORRECTION)] = None,
    currency: Annotated[str | None, typer.Option(rich_help_panel=_CORRECTION)] = None,
    seller: Annotated[
        str | None, typer.Option(help="For seller_payable.", rich_help_panel=_CORRECTION)
    ] = None,
) -> None:
    """Give up on a letter. The sale or refund that it asks to settle becomes void."""
    correction = None
    if debit and credit and amount and currency:
        correction = LetterCorrection(
            debit, credit, options.parse_money(amount, currency), seller or NO_SELLER
        )
    elif debit or credit or amount or currency or seller:
        raise Invalid("correction", "needs all of --debit, --credit, --amount and --currency")
    operations.discard(who, id, reason, reverse, correction)
    note(f"Dead letter {id} is discarded.")


@commands.command()
@injected
def replay(
    who: Who,
    operations: Operations,
    topic: Annotated[str, typer.Argument()] = SETTLEMENT_REQUESTED,
    since: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat, metavar="TIME", help="ISO 8601; by default in business time."
        ),
    ] = None,
    offset: Annotated[
        int, typer.Option(min=0, max=MAX_SERIAL, help="Without Kafka, an outbox row's id.")
    ] = 0,
    partition: Annotated[int | None, typer.Option(min=0, help="Only this partition.")] = None,
) -> None:
    """Read a topic again, from a time, an offset or the start. What was handled before changes nothing."""
    if since and offset:
        raise Invalid("--since", "cannot go with --offset")
    total = 0
    with progress("Replaying") as advance:
        for count in operations.replay(who, topic, since, offset, partition):
            advance(count)
            total += count
    note(f"{total:,} messages of {topic} were read again.")


@commands.command()
@injected
def migrate(operations: Operations) -> None:
    """Bring the database to this release's schema, and create the Kafka topics that are missing."""
    operations.migrate()
    note("The database and the topics are ready.")


@schemas.command()
@injected
def check(
    operations: Operations,
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)] = Path("schemas"),
) -> None:
    """Exit 1 if the events break a version that the folder holds, or differ from its latest."""
    if unwritten := _new_versions(operations, folder):
        note("\n".join(f"{path} is not written yet" for path in unwritten))
        note("The changes are compatible. Run `settlement schemas export`.")
        raise typer.Exit(1)
    note("The folder is up to date, and every version in it can still be read.")


@schemas.command()
@injected
def export(
    operations: Operations, folder: Annotated[Path, typer.Argument(file_okay=False)] = Path("schemas")
) -> None:
    """Add a version for each schema that changed. Exit 1, and write nothing, if a change is breaking."""
    unwritten = _new_versions(operations, folder)
    for path, content in unwritten.items():
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with whole_file(Path(path)) as file:
                file.write(content)
        except OSError as error:
            raise Invalid(path, "cannot be written: {why}", why=error.strerror) from None
    note(f"{len(unwritten)} new versions are in {folder}.")


@schemas.command()
@injected
def register(
    operations: Operations,
    inbound: Annotated[
        bool, typer.Option("--inbound", help="Also the topics that other teams write, and we only read.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Publish the schemas to SETTLEMENT_SCHEMA_REGISTRY_URL. Repeating it changes nothing."""
    ids = operations.register_schemas(inbound)
    print_rows(["subject", "id"], ({"subject": subject, "id": id} for subject, id in ids.items()), format)


def _new_versions(operations: OperationsService, folder: Path) -> dict[str, bytes]:
    changes = operations.schema_changes(str(folder))
    if changes.breaking:
        note("\n".join(["Messages that were already sent could not be read:", *changes.breaking]))
        raise typer.Exit(1)
    return changes.unwritten
