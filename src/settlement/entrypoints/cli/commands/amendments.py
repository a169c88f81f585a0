"""Putting recorded sales and refunds right."""

import typer

from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption
from settlement.entrypoints.cli.proposing import Propose, Why, preview_or_propose
from settlement.entrypoints.cli.reading import Reading, reads_table
from settlement.entrypoints.cli.session import Proposals, Settling, Who, injected

commands = typer.Typer()


@commands.command()
@injected
@reads_table
def amend(
    who: Who,
    settling: Settling,
    proposals: Proposals,
    file: options.File,
    reading: Reading,
    propose: Propose = False,
    reason: Why = None,
    confirm_new_ids: options.ConfirmNewIds = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Amend, move, void or reinstate sales and refunds, from an orders file with the right figures.

    The column was_seller_id moves a row from that seller, and void (true) voids it.
    """
    amendment = settling.read_amendment(who, file, reading.options(), confirm_new_ids)
    preview_or_propose(who, proposals, amendment, propose, reason, format)
