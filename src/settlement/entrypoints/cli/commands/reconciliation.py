from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from settlement.application.reconciliation.service import ReconciliationService
from settlement.application.reconciliation.views import ImportedReport, ImportedStatements
from settlement.domain.access import Principal
from settlement.domain.errors import Invalid
from settlement.domain.ledger import Account
from settlement.domain.money import Money
from settlement.domain.reconciliation.discrepancies import (
    CorrectingAccounts,
    Discrepancy,
    DiscrepancyChanges,
    DiscrepancySource,
    DiscrepancyStatus,
    Reopening,
    Selection,
)
from settlement.domain.reconciliation.shadow import Comparison, ShadowDifference
from settlement.domain.reconciliation.statements import BankStatement
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.commands.bank import bank
from settlement.entrypoints.cli.commands.operations import reconcile
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.proposing import Propose, Why, preview_or_propose
from settlement.entrypoints.cli.reading import Reading, reads_table
from settlement.entrypoints.cli.session import Proposals, Reconciliation, Who, injected
from settlement.entrypoints.remedies import for_commands
from settlement.entrypoints.schemas.reconciliation import (
    DISCREPANCY_FIELDS,
    BankAccountRow,
    discrepancy_fields,
    read_shares,
)

commands = typer.Typer()
discrepancies = options.group("Where the gateway or the bank disagrees with our books.")
commands.add_typer(discrepancies, name="discrepancies")
commands.add_typer(bank, name="bank")
commands.add_typer(reconcile, name="reconcile")

MAX_GROUPS_SHOWN = 30
_BRIEF = "id kind order_id subject difference currency ours theirs occurred_on age_days status detail"
_ENTRY = "A correcting entry, for the size of the difference"
_WHICH_GATEWAY = "Your name for the gateway account. Needed if there are several, and the report names none."
_WHICH_BANK = "Needed if there are several, and the file names none."
_OTHER_LAYOUT = "A mapping file for another layout."
_SHARES = (
    "Whom it paid. For a whole run, each seller with its amount. If asked, add the gross: 'ID gross=SUM'."
)
_GatewayAccount = Annotated[str | None, typer.Option("--account", help=_WHICH_GATEWAY)]
_DryRun = Annotated[bool, typer.Option("--dry-run", help="Print what it would find, and record nothing.")]
_Override = Annotated[bool, typer.Option("--override", help="Although a seller may then be paid twice.")]
_Account = Annotated[Account | None, typer.Option(metavar="ACCOUNT", rich_help_panel=_ENTRY)]


@reconcile.command("gateway")
@injected
@reads_table
def reconcile_gateway(
    who: Who,
    service: Reconciliation,
    file: options.File,
    reading: Reading,
    mapping: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help=_OTHER_LAYOUT)] = None,
    first: options.From = None,
    last: options.To = None,
    account: _GatewayAccount = None,
    dry_run: _DryRun = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Match a gateway's report with our orders, and print the open discrepancies. Exits 1 if there are any."""
    read, zoned = reading.options(), bool(reading.timezone)
    with service.dry_run() if dry_run else nullcontext(service) as books:
        imported = books.import_report_file(
            who, file, read, mapping=mapping, zone_given=zoned, first=first, last=last, account=account
        )
        _print_report(file.name + " (dry run)" * dry_run, imported)
        _finish(who, books, DiscrepancySource.GATEWAY, imported.matching.changes, format)


@reconcile.command()
@injected
def pull(
    who: Who,
    service: Reconciliation,
    first: options.From = None,
    last: options.To = None,
    account: _GatewayAccount = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Fetch the gateway's records through its API, by default yesterday's, and match them."""
    imported = service.pull(who, first, last, account)
    _print_report(imported.gateway, imported)
    _finish(who, service, DiscrepancySource.GATEWAY, imported.matching.changes, format)


@reconcile.command("bank")
@injected
@reads_table
def reconcile_bank(
    who: Who,
    service: Reconciliation,
    file: options.File,
    reading: Reading,
    account: Annotated[str | None, typer.Option(metavar="NAME", help=_WHICH_BANK)] = None,
    first: options.From = None,
    last: options.To = None,
    dry_run: _DryRun = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Match a bank statement with deposits and payouts, and print the open discrepancies. Exits 1 if any."""
    with service.dry_run() if dry_run else nullcontext(service) as books:
        imported = books.import_statement_file(
            who, file, reading.options(), first=first, last=last, account=account
        )
        _print_statements(file.name + " (dry run)" * dry_run, imported)
        _finish(who, books, DiscrepancySource.BANK, imported.matching.changes, format)


@commands.command()
@injected
@reads_table
def compare(
    who: Who,
    service: Reconciliation,
    file: options.File,
    reading: Reading,
    complete: Annotated[
        bool, typer.Option("--complete", help="Also list our sales of the same days that the file lacks.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Compare your present figures with ours, and say why they differ. Exits 1 if they do."""
    with service.compare(who, file, reading.options()) as comparison:
        rows = (_shown(found, format) for found in comparison.differences(complete))
        print_rows(ShadowDifference._fields, rows, format)
        _summarise(comparison)
        if not complete and (left_out := comparison.count_left_out()):
            note(f"Our sales of the same days that the file lacks: {left_out:,}. List them with --complete.")
    if comparison.differing:
        raise typer.Exit(1)


@bank.command("accounts")
@injected
def list_accounts(who: Who, service: Reconciliation, format: FormatOption = Format.TABLE) -> None:
    """List them, each with its latest balance, and whether it counts towards cover."""
    rows = [position._asdict() for position in service.bank_accounts(who)]
    print_rows(list(BankAccountRow.model_fields), rows, format, ["closing"])


@bank.command()
@injected
def mark(
    who: Who,
    service: Reconciliation,
    name: options.IdArgument,
    sellers_money: Annotated[bool, typer.Option("--sellers-money/--other-money", help="What it holds.")],
) -> None:
    """Say whether an account holds sellers' money. Unless you do, only a currency's sole account does."""
    service.mark_account(who, name, sellers_money)
    note(f"The account {'counts' if sellers_money else 'does not count'} towards cover.")


@discrepancies.command("list")
@injected
def list_discrepancies(
    who: Who,
    service: Reconciliation,
    source: DiscrepancySource | None = None,
    order: Annotated[str | None, options.id_option("--order", "Only this order.")] = None,
    seller: options.Seller = None,
    closed_too: Annotated[bool, typer.Option("--all", help="The closed ones too.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the open ones."""
    status = None if closed_too else DiscrepancyStatus.OPEN
    _print_discrepancies(who, service, Selection(status, source, order, seller), format)


@discrepancies.command()
@injected
def show(who: Who, service: Reconciliation, id: options.Serial, format: FormatOption = Format.TABLE) -> None:
    """Print the evidence of both sides."""
    found = service.discrepancy(who, id)
    note(f"{found.kind}, {Money(found.difference, found.currency)}, {found.status}. {found.detail}")
    if found.closed_by:
        note(f"By {found.closed_by}: {found.reason}")
    sides = {"ours": found.our_evidence, str(found.source): found.their_evidence}
    rows = [{"side": s, "currency": found.currency} | e._asdict() for s, side in sides.items() for e in side]
    print_rows(["side", "what", "amount", "currency", "day", "place"], rows, format, ["amount"])


@discrepancies.command()
@injected
def match(
    who: Who,
    service: Reconciliation,
    id: options.Serial,
    to: Annotated[str, options.id_option("--to", "An order, a payout, a deposit's key, or a bank line.")],
    reason: options.Reason,
    override: _Override = False,
) -> None:
    """Say what an unmatched line is."""
    service.match(who, id, to, reason, override)
    note(f"Discrepancy {id} is matched with {to}.")


@discrepancies.command()
@injected
def resolve(
    who: Who,
    service: Reconciliation,
    id: options.Serial,
    reason: options.Reason,
    debit: _Account = None,
    credit: _Account = None,
    override: _Override = False,
) -> None:
    """Close one with a reason and, if our books are wrong, a correcting entry."""
    if bool(debit) != bool(credit):
        raise Invalid("correction", "needs both --debit and --credit")
    correction = CorrectingAccounts(debit, credit) if debit and credit else None
    service.resolve(who, id, reason, correction, override=override)
    note(f"Discrepancy {id} is resolved.")


@discrepancies.command()
@injected
def reopen(
    who: Who,
    proposals: Proposals,
    id: options.Serial,
    propose: Propose = False,
    reason: Why = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Undo a wrong resolution or match, with what it booked. It previews unless you propose it."""
    preview_or_propose(who, proposals, Reopening(id), propose, reason, format)


@discrepancies.command()
@injected
def suggestions(who: Who, service: Reconciliation, format: FormatOption = Format.TABLE) -> None:
    """List the bank lines that look like a transfer, but do not prove it."""
    found = service.suggestions(who)
    _print_suggestions(found, format)
    if likely := [one.id for one in found if one.is_likely]:
        note(f"`discrepancies confirm --all --up-to {max(likely)}` confirms the likely ones above.")


@discrepancies.command()
@injected
def confirm(
    who: Who,
    service: Reconciliation,
    ids: Annotated[list[int] | None, typer.Argument(min=0, max=options.MAX_SERIAL, metavar="ID...")] = None,
    likely: Annotated[bool, typer.Option("--all", help="Every one that nothing speaks against.")] = False,
    up_to: Annotated[
        int | None, typer.Option(metavar="ID", help="With --all: the last that you saw.")
    ] = None,
    override: _Override = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Accept suggestions, which marks their payouts paid or returned. To reject one, resolve it."""
    if bool(ids) == likely:
        raise Invalid("ids", "give the suggestions' ids or --all, one of the two")
    if (likely and override) or (ids and up_to is not None):
        raise Invalid("ids", "--override goes with ids, and --up-to with --all")
    confirmed = service.confirm(who, ids, override) if ids else service.confirm_likely(who, up_to)
    _print_suggestions(confirmed, format)
    note(f"Confirmed: {len(confirmed):,}. Suggestions left: {len(service.suggestions(who)):,}.")


@discrepancies.command()
@injected
def record_payout(
    who: Who,
    service: Reconciliation,
    id: options.Serial,
    seller: Annotated[list[str] | None, typer.Option(metavar="ID[=AMOUNT]", help=_SHARES)] = None,
) -> None:
    """Book a debit as a payout: one that the books lost, or one that they wrongly call returned."""
    service.record_payout(who, id, *read_shares(seller or [], service.discrepancy(who, id).currency))
    note(f"The debit of discrepancy {id} is recorded as paid.")


@discrepancies.command()
@injected
def not_ours(who: Who, service: Reconciliation, id: options.Serial, reason: options.Reason) -> None:
    """Say that a debit with an unknown reference paid none of our sellers. It takes two people."""
    if service.not_ours(who, id, reason).status is DiscrepancyStatus.OPEN:
        note("Noted. Nothing is sent until a second person says so too.")
    else:
        note(f"Discrepancy {id} is resolved.")


@discrepancies.command()
@injected
def recheck(who: Who, service: Reconciliation, format: FormatOption = Format.TABLE) -> None:
    """Compare everything again with the reports and statements that we have. Exits 1 if any stay open."""
    _finish(who, service, None, service.recheck(who, everything=True), format)


@discrepancies.command()
@injected
def bank_lines(who: Who, service: Reconciliation, format: FormatOption = Format.TABLE) -> None:
    """List the statement lines that match nothing, such as rent and salaries."""
    rows = (vars(line) | {"text": line.shown_text} for line in service.unmatched_lines(who))
    print_rows(["id", "day", "amount", "currency", "text", "place"], rows, format, ["amount"])


def _print_discrepancies(
    who: Principal, service: ReconciliationService[Any], selection: Selection, format: Format
) -> None:
    today = service.clock.today()
    rows = (discrepancy_fields(found, today) for found in service.each_discrepancy(who, selection))
    columns = DISCREPANCY_FIELDS if format is Format.JSON else _BRIEF.split()
    print_rows(columns, rows, format, ("difference", "ours", "theirs"))


def _finish(
    who: Principal,
    service: ReconciliationService[Any],
    source: DiscrepancySource | None,
    new: DiscrepancyChanges,
    format: Format,
) -> None:
    """Print the open discrepancies, and exit 1 if there are any."""
    count = service.count_open(who, source)
    if count or format is not Format.TABLE:
        _print_discrepancies(who, service, Selection(source=source), format)
    note(f"Open discrepancies: {count:,} ({new.opened:,} new); {new.cleared:,} cleared by themselves.")
    if count:
        raise typer.Exit(1)


def _print_report(name: str, report: ImportedReport) -> None:
    days = f" for {report.spans[0].first} to {report.spans[0].last}" if report.spans else ""
    note(f"{name}, account {report.account}: {report.lines:,} lines{days}; {_added(report)}")
    for total in report.totals:
        figures = {"gross": total.gross, "fees": total.fee, "net": total.net, "paid out": total.paid_out}
        note("  " + ", ".join(f"{what} {Money(amount, total.currency)}" for what, amount in figures.items()))
    if report.balanced is not None:
        note("Its payouts equal their lines." if report.balanced else "The report does not balance.")
    if awaiting := report.matching.awaiting:
        note(f"Charges that await their sales: {awaiting:,}.")
    if uncovered := report.matching.uncovered:
        note(f"Orders that are not proven yet, being incomplete or outside the reports' days: {uncovered:,}.")


def _print_statements(name: str, imported: ImportedStatements) -> None:
    matching = imported.matching
    note(f"{name}: {imported.lines:,} lines; {_added(imported)}")
    for account, statement in zip(imported.accounts, imported.statements, strict=True):
        note(f"  {account}, {_summary(statement)}")
    for account in imported.new_accounts:
        note(f"The account {account} is new (`bank accounts`).")
    note(f"Lines matched: {matching.matched:,}. Payouts marked paid: {matching.paid:,}.")
    for payout_id in matching.returned:
        note(f"Payout {payout_id} was returned, and is back in its seller's balance.")
    if matching.suggestions:
        note(f"Lines to confirm: {len(matching.suggestions):,} (`discrepancies suggestions`).")
    if matching.unrelated:
        note(f"Lines tied to nothing of ours: {matching.unrelated:,} (`discrepancies bank-lines`).")


def _added(file: ImportedReport | ImportedStatements) -> str:
    return f"{file.added:,} added, {file.lines - file.added:,} known already."


def _summary(statement: BankStatement) -> str:
    days, moved = f"{statement.first_day} to {statement.last_day}", Money(statement.moved, statement.currency)
    if statement.balances is None:
        return f"{days}: lines {moved}; it states no balance to check"
    verdict = "it balances" if statement.balances else "it does not balance"
    return f"{days}: opening {statement.opening}, lines {moved}, closing {statement.closing}; {verdict}"


def _print_suggestions(found: Sequence[Discrepancy], format: Format) -> None:
    def row(one: Discrepancy) -> dict[str, Any]:
        line, sellers = one.their_evidence[0], ", ".join(one.seller_ids)
        of_line = {"day": one.occurred_on, "amount": line.amount, "currency": one.currency, "text": line.what}
        claim = {"suggested": one.suggested, "likely": one.is_likely, "detail": one.detail}
        return {"id": one.id, **of_line, "seller_id": sellers, **claim}

    columns = ["id", "day", "amount", "currency", "text", "seller_id", "suggested", "likely", "detail"]
    print_rows(columns, map(row, found), format, ["amount"])


def _shown(found: ShadowDifference, format: Format) -> dict[str, Any]:
    row = found._replace(setting=found.setting and for_commands(found.setting))._asdict()
    if format is not Format.JSON and isinstance(found.ours, int):
        row |= {name: Money(row[name], found.currency).major for name in ("ours", "theirs", "difference")}
    return row


def _summarise(comparison: Comparison) -> None:
    note(f"Compared: {comparison.compared:,}. Different: {comparison.differing:,}.")
    groups = comparison.largest_groups()
    for group in groups[:MAX_GROUPS_SHOWN]:
        gaps = [
            f"{Money(abs(amount), currency)} {'more' if amount > 0 else 'less'}"
            for currency, amount in group.seller_amount.items()
            if amount
        ]
        paid = f" (you pay sellers {' and '.join(gaps)})" if gaps else ""
        setting = f"\n{'':10}removed by: {for_commands(group.setting)}" if group.setting else ""
        note(f"{group.rows:>8,}  {group.cause}{paid}{setting}")
    if len(groups) > MAX_GROUPS_SHOWN:
        note(f"There are {len(groups) - MAX_GROUPS_SHOWN:,} smaller groups.")
