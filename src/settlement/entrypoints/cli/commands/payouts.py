from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from settlement.application.accounting.service import AccountingService
from settlement.application.payouts.views import BankFile
from settlement.domain.access import Principal
from settlement.domain.errors import Conflict, Invalid, NotFound
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import Payout, PayoutRun, PayoutStatus, Unmarking
from settlement.domain.payouts.sellers import HoldTarget
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows, printable
from settlement.entrypoints.cli.proposing import Propose, Why, preview_or_propose
from settlement.entrypoints.cli.reading import Reading, reads_table
from settlement.entrypoints.cli.session import Accounting, BusinessClock, Payouts, Proposals, Who, injected
from settlement.entrypoints.cli.whole_files import OWNER_ONLY, whole_file
from settlement.entrypoints.remedies import for_commands
from settlement.entrypoints.schemas.payouts import (
    PAYOUT_COLUMNS,
    RUN_COLUMNS,
    HoldRow,
    LeftOutRow,
    SellerRow,
    hold_fields,
    payout_fields,
    run_fields,
    seller_fields,
)

commands = typer.Typer()
sellers = options.group("Sellers, their bank accounts, and holds on them.")
runs = options.group("Draft, approve and send payout runs, and record what became of them.")
commands.add_typer(sellers, name="sellers")
commands.add_typer(runs, name="payouts")

Order = Annotated[str | None, options.id_option("--order", "Only the seller's sales in this order.")]
Line = Annotated[str | None, options.id_option("--line", "Only this line of the order.")]
HoldId = Annotated[int | None, typer.Option("--hold", help="Its id, so that no newer hold is lifted.")]
Day = Annotated[date | None, options.day_option("--date", "Pay what is due by this day; by default today.")]
RunId = Annotated[
    str, typer.Argument(parser=options.parse_id, metavar="RUN", help="As `payouts runs` lists it.")
]
Version = Annotated[int | None, typer.Option(min=1, help="The version of the run that you reviewed.")]
Seen = Annotated[
    PayoutStatus | None, typer.Option("--status", help="Refuse unless it still has this status.")
]
_RAILS = "Such as bank-xlsx, pain.001.001.09, toss or sandbox; by default SETTLEMENT_PAYOUT_RAIL."


@sellers.command()
@injected
@reads_table
def load(
    who: Who,
    payouts: Payouts,
    file: options.File,
    reading: Reading,
    confirm_new_ids: options.ConfirmNewIds = False,
) -> None:
    """Add or change the sellers in a file, all of them or none.

    Columns: seller_id, name, bank_code, account_number, account_holder; and optionally
    withholding, business_number, minimum_payout, minimum_currency, tax_type, representative,
    address, business_type, business_item, email, industry_code and tax_details_from.
    """
    saved = payouts.load_sellers(who, file, reading.options(), confirm_new_ids)
    note(f"{saved.rows:,} sellers: {saved.added:,} new, {saved.changed:,} changed.")
    if saved.accounts_changed:
        note(f"Changed accounts: {saved.accounts_changed:,}. Any unsent payout to them needs approval again.")
    if saved.without_account:
        note(f"Without an account number: {saved.without_account:,}. They are left out of payout runs.")


@sellers.command("list")
@injected
def list_sellers(
    who: Who, payouts: Payouts, seller: options.Seller = None, format: FormatOption = Format.TABLE
) -> None:
    """List sellers, with their account numbers masked."""
    mode = "json" if format is Format.JSON else "python"
    found = payouts.list_sellers(who, only=seller)
    rows = (SellerRow.model_validate(seller_fields(one)).model_dump(mode=mode) for one in found)
    print_rows(list(SellerRow.model_fields), rows, format)


@sellers.command()
@injected
def hold(
    who: Who,
    payouts: Payouts,
    seller_id: options.IdArgument,
    reason: options.Reason,
    order: Order = None,
    line: Line = None,
) -> None:
    """Keep a seller, or one of its sales, out of every payout that is not sent yet."""
    target = HoldTarget(seller_id, order or "", line or "")
    payouts.place_hold(who, target, reason)
    note(f"On hold: {target}.")


@sellers.command()
@injected
def release(
    who: Who,
    payouts: Payouts,
    seller_id: options.IdArgument,
    reason: options.Reason,
    order: Order = None,
    line: Line = None,
    hold_id: HoldId = None,
) -> None:
    """End a hold. The next draft pays what it kept back."""
    target = HoldTarget(seller_id, order or "", line or "")
    if not payouts.release_hold(who, target, reason, hold_id):
        raise NotFound("there is no hold on exactly {target}", code="hold_not_found", target=target)
    note(f"Released: {target}.")


@sellers.command()
@injected
def holds(who: Who, payouts: Payouts, format: FormatOption = Format.TABLE) -> None:
    """List the holds in force."""
    print_rows(list(HoldRow.model_fields), map(hold_fields, payouts.list_holds(who)), format)


@runs.command()
@injected
def draft(
    who: Who, payouts: Payouts, clock: BusinessClock, day: Day = None, format: FormatOption = Format.TABLE
) -> None:
    """Draft a run of what is due and is in no other payout. Nothing is booked or sent yet."""
    day = day or clock.today()
    drafted = payouts.draft(who, day)
    _print_payouts(drafted.payouts, format)
    for seller_id, currency, due, reason in drafted.left_out:
        note(f"Left out: {seller_id}, {Money(due, currency)}: {printable(for_commands(reason))}")
    for run in drafted.runs:
        what = _counted([payout for payout in drafted.payouts if payout.run_id == run.run_id])
        what += ", for sandbox sales" * run.sandbox
        note(f"Drafted run {run.run_id}: {what}. Next: settlement payouts approve {run.run_id}")
    if not drafted.runs:
        note(f"Nothing new can be paid by {day}. `settlement payouts runs` lists what is drafted already.")


@runs.command()
@injected
def approve(
    who: Who, payouts: Payouts, accounting: Accounting, run_id: RunId, version: Version = None
) -> None:
    """Approve a run that somebody else drafted.

    One that has changed since needs --version, which `payouts list --run RUN` shows with its payouts.
    """
    approved = payouts.approve(who, run_id, version)
    _note_cover(who, accounting, payouts.run(who, run_id).run)
    if approved:
        note(f"Approved {_counted(approved)}. Next: settlement payouts send {run_id}")
    else:
        note(f"Nothing in run {run_id} awaits approval.")


@runs.command()
@injected
def cancel(
    who: Who,
    payouts: Payouts,
    run_id: RunId,
    reason: options.Reason,
    version: Version = None,
    seen: Seen = None,
) -> None:
    """Void a run that is not sent. The next draft takes up its items."""
    note(f"Voided {_counted(payouts.cancel(who, run_id, reason, version, seen))}.")


@runs.command("runs")
@injected
def list_runs(
    who: Who,
    payouts: Payouts,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many of the latest.")] = 50,
    format: FormatOption = Format.TABLE,
) -> None:
    """List runs, the latest first."""
    rows = map(run_fields, payouts.list_runs(who, None, limit))
    print_rows(RUN_COLUMNS, rows, format, ["amount", "withheld"])


@runs.command("list")
@injected
def list_payouts(
    who: Who,
    payouts: Payouts,
    accounting: Accounting,
    run_id: Annotated[str | None, options.id_option("--run", "Only this run.")] = None,
    seller: options.Seller = None,
    status: PayoutStatus | None = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List payouts."""
    # Read first, so that the version shown is never newer than the payouts.
    run = payouts.run(who, run_id).run if run_id else None
    _print_payouts(payouts.list_payouts(who, run_id, seller, status), format)
    if run and not run.sent_at:
        note(f"This is version {run.version} of run {run_id}.")
        _note_cover(who, accounting, run)


@runs.command("left-out")
@injected
def list_left_out(who: Who, payouts: Payouts, format: FormatOption = Format.TABLE) -> None:
    """Show whom the latest draft left out, and why."""
    rows = [left_out._asdict() for _, left_out in payouts.left_out(who)]
    print_rows(list(LeftOutRow.model_fields), rows, format, ["due"])


@runs.command()
@injected
def send(
    who: Who,
    payouts: Payouts,
    accounting: Accounting,
    clock: BusinessClock,
    run_id: RunId,
    rail: Annotated[str | None, typer.Option(help=_RAILS)] = None,
    output: Annotated[Path, typer.Option(help="The bank file, or a folder for it.")] = Path(),
    format: FormatOption = Format.TABLE,
) -> None:
    """Check an approved run again, freeze it, and write its bank file or call its rail.

    Repeating it pays nobody twice, and gives the same file until the bank has answered.
    Exits 1 if a payout is void or returned.
    """
    if not (output.is_dir() or output.parent.is_dir()):
        raise Invalid("output", "there is no folder {folder}", folder=output.parent)
    _note_cover(who, accounting, payouts.run(who, run_id).run)
    run, of_run, file, repeated, by_file = payouts.send(who, run_id, rail)
    _print_payouts(of_run, format)
    failed = [payout for payout in of_run if payout.status in (PayoutStatus.VOID, PayoutStatus.RETURNED)]
    for payout in failed:
        note(f"{payout.payout_id} to {payout.seller_id} is {payout.status}: {printable(payout.reason)}")
    if repeated and run.sent_at:
        how, when = "exported" if by_file else "sent", run.sent_at.astimezone(clock.zone)
        note(f"Run {run_id} was {how} before, on {when:%Y-%m-%d %H:%M} by {run.sent_by}.")
    if file:
        path, held = _write(file, output), _counted([payout for payout in of_run if payout.sent_at])
        note(f"{path} is the same file: do not upload it twice." if repeated else f"Upload {path}: {held}.")
    elif by_file:
        note("The bank has answered, so the file is not given out again: uploading it would pay twice.")
    elif run.sent_at:
        note(f"Paid by {run.rail}: {_counted([p for p in of_run if p.status is PayoutStatus.PAID])}.")
        if awaited := [p for p in of_run if p.status is PayoutStatus.SENT]:
            note(
                f"Not answered yet: {_counted(awaited)}. The scheduler follows up, and so does this command."
            )
    else:
        note("Nothing was sent. Draft again for what is still due.")
    if failed:
        raise typer.Exit(1)


@runs.command("give-gross")
@injected
def give_gross(
    who: Who,
    payouts: Payouts,
    payout_id: options.IdArgument,
    gross: Annotated[int, typer.Argument(min=1, help="In won, before withholding.")],
    rail: Annotated[str | None, typer.Option(help="By default SETTLEMENT_PAYOUT_RAIL.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Book a provider's transfer that a restore has lost, when sending asks for its gross."""
    _print_payouts([payouts.give_gross(who, payout_id, gross, rail)], format)


@runs.command()
@injected
def paid(
    who: Who,
    payouts: Payouts,
    payout_ids: Annotated[
        list[str] | None, typer.Argument(parser=options.parse_id, metavar="[PAYOUT]...")
    ] = None,
    run_id: Annotated[str | None, options.id_option("--run", "All of this run that await an answer.")] = None,
    awaited: Annotated[
        int | None, typer.Option(min=1, help="With --run, refuse unless this many do.")
    ] = None,
) -> None:
    """Record that the bank made these transfers."""
    if bool(payout_ids) == bool(run_id):
        raise Invalid("payouts", "name either payouts, or a run with --run")
    changed = (
        payouts.mark_run_paid(who, run_id, awaited) if run_id else payouts.mark_paid(who, payout_ids or ())
    )
    note(f"Newly paid: {_counted(changed)}.")


@runs.command()
@injected
def returned(
    who: Who,
    payouts: Payouts,
    payout_ids: Annotated[list[str], typer.Argument(parser=options.parse_id, metavar="PAYOUT...")],
    reason: options.Reason,
    seen: Seen = None,
) -> None:
    """Record that these transfers failed or came back. The next draft pays their sellers again."""
    note(f"Newly returned: {_counted(payouts.mark_returned(who, payout_ids, reason, seen))}.")


@runs.command()
@injected
def unmark(
    who: Who,
    proposals: Proposals,
    payout_id: options.IdArgument,
    propose: Propose = False,
    reason: Why = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Take a payout that was wrongly marked paid or returned back to sent. It needs a second person."""
    preview_or_propose(who, proposals, Unmarking(payout_id), propose, reason, format)


@runs.command()
@injected
@reads_table
def results(
    who: Who, payouts: Payouts, file: options.File, reading: Reading, format: FormatOption = Format.TABLE
) -> None:
    """Load a bank's result file, all of it or none, and print the payouts that it changed."""
    recorded = payouts.load_results(who, file, reading.options())
    _print_payouts(recorded.paid + recorded.returned, format)
    note(f"Newly paid: {_counted(recorded.paid)}. Newly returned: {_counted(recorded.returned)}.")


def _print_payouts(payouts: Iterable[Payout], format: Format) -> None:
    print_rows(PAYOUT_COLUMNS, map(payout_fields, payouts), format, ["amount", "withheld"])


def _note_cover(who: Principal, accounting: AccountingService, run: PayoutRun) -> None:
    """For whoever is about to approve or send the run."""
    if run.awaits_real_money:
        cover = accounting.cover(who, run.currency)
        detail = for_commands(cover.detail) or f"{Money(cover.surplus or 0, run.currency)} more than is owed"
        note(f"Cover in {run.currency}: {cover.verdict.replace('_', ' ')} ({detail}).")


def _counted(payouts: Sequence[Payout]) -> str:
    """Such as "2 payouts of 18,000 KRW"."""
    totals = [
        str(Money(sum(payout.amount for payout in payouts if payout.currency == currency), currency))
        for currency in sorted({payout.currency for payout in payouts})
    ]
    count = "1 payout" if len(payouts) == 1 else f"{len(payouts):,} payouts"
    return f"{count} of {' and '.join(totals)}" if totals else count


def _write(file: BankFile, output: Path) -> Path:
    path = output / file.name if output.is_dir() else output
    again = "The run is frozen: send it again with another --output to get its file"
    try:
        with whole_file(path, OWNER_ONLY, overwrite=False) as opened:
            opened.write(file.content)
    except FileExistsError:
        if path.read_bytes() != file.content:
            raise Conflict(
                "{path} exists, and holds something else. {again}",
                code="output_exists",
                path=path,
                again=again,
            ) from None
    except OSError as error:
        raise Invalid(
            "output",
            "{path} cannot be written ({cause}). {again}",
            path=path,
            cause=error.strerror,
            again=again,
        ) from None
    return path
