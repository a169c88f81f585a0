"""Settling a file, listing what is settled and what waits, and the contracts that govern it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from settlement.application.errors import MAX_PROBLEMS_SHOWN, Unavailable
from settlement.application.settling.views import OrdersFile, OutcomesByLine, RowFilter, SellerBalance, Stuck
from settlement.domain.approval import ApprovalStatus
from settlement.domain.errors import Invalid
from settlement.domain.settling.corrections import SUMMED, CorrectionDifference, FeeDifference
from settlement.domain.settling.promotions import Agreement, Promotion
from settlement.domain.settling.sales import SaleKey
from settlement.domain.settling.settlements import Settlement
from settlement.domain.settling.split import PARTS
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows, progress
from settlement.entrypoints.cli.reading import Reading, reads_table
from settlement.entrypoints.cli.session import Settling, Who, injected
from settlement.entrypoints.cli.streams import while_read
from settlement.entrypoints.schemas.settling import (
    PROMOTION_FIELDS,
    SETTLEMENT_FIELDS,
    LookAlikeRow,
    agreement_fields,
    contract_fields,
    correction_fields,
    look_alike_row,
    promotion_fields,
    settlement_fields,
)
from settlement.entrypoints.workers.backlog import backlog_runner

MAX_CONTRACTS_SHOWN = 20

commands = typer.Typer()
contracts = options.group("The terms on which sellers are settled.")
corrections = options.group("Corrections that were proposed with `contracts correct`.")
waiting = options.group("Sales that have no contract, and refunds that cannot be applied yet.")
commands.add_typer(contracts, name="contracts")
contracts.add_typer(corrections, name="corrections")
commands.add_typer(waiting, name="waiting")


@commands.command()
@injected
@reads_table
def settle(
    who: Who,
    settling: Settling,
    file: options.File,
    reading: Reading,
    contracts: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Load this contracts file with it.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the rows and record nothing.")] = False,
    paid_elsewhere: Annotated[
        bool, typer.Option("--paid-elsewhere", help="These sales can be refunded, but are never paid again.")
    ] = False,
    confirm_new_ids: options.ConfirmNewIds = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Record an orders file, settle it and print its rows. Repeating it changes nothing."""
    orders = OrdersFile(file, reading.options(), paid_elsewhere, confirm_new_ids, contracts)
    workers = partial(backlog_runner, "relay", "settling")
    with settling.settle_orders(who, orders, workers, progress, dry_run) as ((rows, new), outcomes):
        try:
            stuck = _print_outcomes(outcomes, rows, format)
        except Unavailable as stall:
            if dry_run:
                raise
            advice = "the file is recorded: run this again, or `settlement reconcile` to settle it directly"
            raise Unavailable(f"{stall}; {advice}") from stall
    done = "would be recorded (dry run)" if dry_run else "recorded"
    note(f"{rows:,} rows: {new:,} {done}, {rows - new:,} known already.")
    if any(outcome.needs_a_person for outcome in stuck):
        raise typer.Exit(1)


def _print_settlements(rows: Iterable[Settlement], format: Format) -> None:
    columns = (*SETTLEMENT_FIELDS, "fees") if format is Format.JSON else SETTLEMENT_FIELDS
    print_rows(columns, map(settlement_fields, rows), format, PARTS)


def _print_outcomes(outcomes: Iterable[OutcomesByLine], count: int, format: Format) -> set[Stuck]:
    stuck: dict[int, Stuck] = {}

    def settled(advance: Callable[[int], None]) -> Iterator[Settlement]:
        refunds_shown = set()  # one refund may stand in a file twice, with and without its line
        for batch in outcomes:
            for line, row in batch:
                if isinstance(row, Stuck):
                    stuck[line] = row
                elif row and not row.reference:
                    yield row
                elif row and (refund := "\t".join((*row.key, row.reference))) not in refunds_shown:
                    refunds_shown.add(refund)
                    yield row
            advance(len(batch))

    with progress("Settling", count, shown=not sys.stdout.isatty()) as advance:
        _print_settlements(settled(advance), format)
    for line, outcome in list(stuck.items())[:MAX_PROBLEMS_SHOWN]:
        note(f"line {line} is not settled: {outcome.reason}")
    if stuck:
        note(f"{len(stuck):,} rows are not settled. See `settlement waiting list`.")
    return set(stuck.values())


@commands.command()
@injected
def settlements(
    who: Who,
    settling: Settling,
    order: Annotated[str | None, options.id_option("--order", "Only this order.")] = None,
    seller: options.Seller = None,
    first: options.From = None,
    last: options.To = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List settlement rows. The days are settlement dates."""
    rows = while_read(settling.settlements(who, RowFilter(order, seller, first, last)))
    _print_settlements(rows, format)


@commands.command()
@injected
def totals(
    who: Who,
    settling: Settling,
    by: Literal["day", "month"] = "day",
    seller: options.Seller = None,
    first: options.From = None,
    last: options.To = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Each seller's totals, by the business day or month in which sales and refunds happened."""
    rows = while_read(settling.totals(who, by, RowFilter(None, seller, first, last)))
    columns = "period", "seller_id", "currency", "sales", "refunds", *PARTS
    print_rows(columns, (row._asdict() | row.split._asdict() for row in rows), format, PARTS)


@commands.command()
@injected
def balance(
    who: Who, settling: Settling, seller: options.IdArgument, format: FormatOption = Format.TABLE
) -> None:
    """What a seller is owed, in each currency."""
    rows = [row._asdict() for row in settling.balances(who, seller)]
    print_rows(SellerBalance._fields, rows, format, ("payable", "reserve", "in_transit"))


@commands.command("look-alikes")
@injected
def look_alikes(who: Who, settling: Settling, format: FormatOption = Format.TABLE) -> None:
    """List stored ids that look alike, such as 732 and 000732. Each pair may be one thing, recorded twice."""
    rows = (look_alike_row(each).model_dump() for each in settling.look_alikes(who))
    if format is not Format.JSON:
        rows = (row | {"ids": " | ".join(row["ids"])} for row in rows)
    print_rows(list(LookAlikeRow.model_fields), rows, format)


@commands.command()
@injected
def holiday(
    who: Who,
    settling: Settling,
    day: Annotated[date, typer.Argument(parser=options.parse_day)],
    reason: options.Reason,
    calendar: str = "KR",
    is_open: Annotated[bool, typer.Option("--open", help="Declare it a business day instead.")] = False,
) -> None:
    """Declare a day a holiday. Sales that are already settled keep their dates."""
    settling.override_calendar(who, calendar, day, is_open, reason)
    note(f"{day} is now a {'business day' if is_open else 'holiday'} in {calendar.upper()}.")


@waiting.command("list")
@injected
def list_waiting(who: Who, settling: Settling, format: FormatOption = Format.TABLE) -> None:
    """List what waits, and why."""
    rows = (
        key._asdict() | {"refund_id": refund_id or None, "since": since, "reason": reason}
        for (key, refund_id, reason), since in settling.waiting(who)
    )
    print_rows([*SaleKey._fields, "refund_id", "since", "reason"], rows, format)


@waiting.command()
@injected
def retry(who: Who, settling: Settling) -> None:
    """Try it all now. The scheduler does so every minute."""
    note(f"{settling.retry_waiting(who):,} rows are now settled.")


@waiting.command()
@injected
def discard(
    who: Who,
    settling: Settling,
    order: options.IdArgument,
    seller: options.IdArgument,
    reason: options.Reason,
    line: Annotated[str | None, options.id_option("--line", "As the list shows it.")] = None,
    refund: Annotated[str | None, options.id_option("--refund", "Without it, the sale itself.")] = None,
) -> None:
    """Make a waiting sale or refund void."""
    settling.discard_waiting(who, SaleKey(order, seller, line or ""), refund or "", reason)
    note("Discarded.")


@contracts.command()
@injected
def load(
    who: Who, settling: Settling, file: options.File, confirm_new_ids: options.ConfirmNewIds = False
) -> None:
    """Add the contracts and promotions in a TOML file, and settle the sales that were waiting for them."""
    read, changed, settled = settling.load_contracts(who, file, confirm_new_ids)
    note(f"{read:,} contracts: {changed:,} new or changed. {settled:,} waiting rows are now settled.")


@contracts.command("list")
@injected
def list_contracts(who: Who, settling: Settling, format: FormatOption = Format.TABLE) -> None:
    """List contracts. JSON shows all of their terms."""
    rows = [contract_fields(contract) for contract in settling.contracts(who)]
    main = ["name", "seller_id", "currency", "effective_from", "fee_rate", "fee_fixed", "vat", "reserve_rate"]
    print_rows(list(rows[0]) if rows and format is Format.JSON else main, rows, format, ["fee_fixed"])


@contracts.command("promotions")
@injected
def list_promotions(who: Who, settling: Settling, format: FormatOption = Format.TABLE) -> None:
    """List promotions, past ones too."""
    rows = [promotion_fields(promotion) for promotion in settling.promotions(who)]
    if format is not Format.JSON:
        rows = [row | {key: " | ".join(row[key]) for key in ("sellers", "categories")} for row in rows]
    print_rows(PROMOTION_FIELDS, rows, format)


@contracts.command()
@injected
def correct(
    who: Who,
    settling: Settling,
    file: options.File,
    propose: Annotated[
        bool, typer.Option("--propose", help="Put it up for a second person's approval.")
    ] = False,
    reason: options.Reason = "",
    with_paid_elsewhere: Annotated[
        bool, typer.Option("--with-paid-elsewhere", help="Book the difference on sales paid elsewhere too.")
    ] = False,
    by_fee: Annotated[
        bool, typer.Option("--by-fee", help="A row for each fee, rebate and monthly fee.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show by seller what would change if the contracts in a file had applied to sales already settled."""
    if propose and not reason.strip():
        raise Invalid("--reason", "is needed with --propose")
    if propose:
        id, preview = settling.propose_correction(who, file, reason, with_paid_elsewhere, progress)
    else:
        id, preview = None, settling.preview_correction(who, file, with_paid_elsewhere, progress)
    _note_changes(preview.contracts, preview.replaced)
    if by_fee:
        print_rows(FeeDifference._fields, (fee._asdict() for fee in preview.fees), format, {"amount", "tax"})
    else:
        _print_differences(preview.differences, format, "would change")
    if any(fee.before_loading for fee in preview.fees):
        note("Monthly fees from before the contract's loading are never booked. Only --by-fee shows them.")
    if left := preview.left_as_paid_elsewhere:
        note(f"{left:,} sales that were paid elsewhere stay as they are; see --with-paid-elsewhere.")
    if id is None:
        note("Nothing is recorded. To go on, add --propose --reason WHY.")
    else:
        note(f"Proposed as correction {id}. To book it: `settlement contracts corrections approve {id}`.")


@corrections.command("list")
@injected
def list_corrections(who: Who, settling: Settling, format: FormatOption = Format.TABLE) -> None:
    """List corrections."""
    rows = map(correction_fields, settling.corrections(who))
    print_rows(["id", "status", "booked", "proposed_by", "proposed_at", "decided_by", "reason"], rows, format)


@corrections.command()
@injected
def show(who: Who, settling: Settling, id: options.Serial, format: FormatOption = Format.TABLE) -> None:
    """Show its terms, and its differences by seller: as previewed or, once approved, as booked."""
    correction, differences = settling.correction(who, id)
    status = correction.review.status
    note(f"Correction {id} is {status}. {correction.review.proposed_by}: {correction.reason}")
    _note_changes(correction.contracts, correction.replaced)
    _print_differences(
        differences, format, "are corrected" if status is ApprovalStatus.APPROVED else "would change"
    )


@corrections.command()
@injected
def approve(who: Who, settling: Settling, id: options.Serial, format: FormatOption = Format.TABLE) -> None:
    """Replace the contracts and book the differences. If it is cut off, run it again."""
    settling.approve_correction(who, id)
    _print_differences(settling.finish_correction(who, id, progress), format, "are corrected")


@corrections.command()
@injected
def reject(who: Who, settling: Settling, id: options.Serial, reason: options.Reason) -> None:
    """Reject a correction, or withdraw your own."""
    settling.reject_correction(who, id, reason)
    note(f"Correction {id} is rejected.")


def _print_differences(differences: Sequence[CorrectionDifference], format: Format, verb: str) -> None:
    print_rows(
        CorrectionDifference._fields, (d._asdict() for d in differences), format, set(SUMMED) - {"sales"}
    )
    sales, sellers = sum(d.sales for d in differences), len({d.seller_id for d in differences})
    note(f"{sales:,} sales of {sellers:,} sellers {verb}.")


def _note_changes(contracts: Sequence[Agreement], replaced: Sequence[Agreement]) -> None:
    earlier = {contract.slot: agreement_fields(contract) for contract in replaced}
    for contract in contracts[:MAX_CONTRACTS_SHOWN]:
        new, old = agreement_fields(contract), earlier.get(contract.slot)
        changes = [f"{key} {old[key]} → {new[key]}" for key in new if old[key] != new[key]] if old else []
        if isinstance(contract, Promotion):
            whose = f"promotion, {contract.currency}, {contract.effective_from} to {contract.until}"
        else:
            whose = f"{contract.seller_id or 'default'}, {contract.currency}, from {new['effective_from'] or 'the beginning'}"
        note(
            f"{contract.name} ({whose}): {'; '.join(changes) or 'new, with fee_rate ' + str(new['fee_rate'])}"
        )
    if len(contracts) > MAX_CONTRACTS_SHOWN:
        note(f"and {len(contracts) - MAX_CONTRACTS_SHOWN:,} more contracts")
