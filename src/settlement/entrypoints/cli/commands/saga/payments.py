from typing import Annotated, Literal

import typer

from settlement.application.payments.resolving import refund_again, resolve_payment, resolve_refund
from settlement.application.transactions import every_row, transact
from settlement.domain.access import Permission
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import actor, session
from settlement.entrypoints.container.saga import Unresolved

commands = options.group("Payments and refunds whose outcome the gateway has not made clear.")

_SHOWN = "What the gateway's own records show."


@commands.command()
def unresolved(format: FormatOption = Format.TABLE) -> None:
    """List what needs a person or is slow, and orders whose buyer is owed money."""
    with session() as app, app.snapshot() as uow:
        rows = (row._asdict() for row in every_row(uow.saga_reports.unresolved, lambda row: row[:3], None))
        print_rows(Unresolved._fields, rows, format, money=["amount"])


@commands.command()
def resolve(
    attempt: options.IdArgument,
    outcome: Annotated[Literal["approved", "failed"], typer.Argument(help=_SHOWN)],
    reason: options.Reason,
) -> None:
    """Decide a payment attempt. If it is declared failed and proves charged, it is refunded."""
    with session() as app:
        who = actor(app, Permission.OPERATE)
        transact(app.begin, lambda uow: resolve_payment(uow, attempt, outcome == "approved", who, reason))
    note(f"Attempt {attempt} is recorded as {outcome}.")


@commands.command("resolve-refund")
def resolve_a_refund(
    order: options.IdArgument,
    refund: options.IdArgument,
    outcome: Annotated[Literal["succeeded", "failed"], typer.Argument(help=_SHOWN)],
    reason: options.Reason,
) -> None:
    """Decide a refund. One that had succeeded and is declared failed is undone in the books."""
    with session() as app:
        who = actor(app, Permission.OPERATE)
        transact(
            app.begin, lambda uow: resolve_refund(uow, order, refund, outcome == "succeeded", who, reason)
        )
    note(f"Refund {refund} is recorded as {outcome}.")


@commands.command("refund-again")
def return_again(attempt: options.IdArgument, reason: options.Reason) -> None:
    """Return a payment that its order did not take, after its refund has failed."""
    with session() as app:
        who = actor(app, Permission.OPERATE)
        transact(app.begin, lambda uow: refund_again(uow, attempt, who, reason))
    note(f"A refund of attempt {attempt} stands.")
