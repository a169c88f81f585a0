"""The key that account numbers are encrypted with."""

import typer

from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import note
from settlement.entrypoints.cli.session import Operations, Who, injected

commands = typer.Typer()
encryption = options.group("The key that account numbers and resident numbers are encrypted with.")
commands.add_typer(encryption, name="encryption")


@encryption.command()
@injected
def rotate(who: Who, operations: Operations) -> None:
    """Encrypt everything again with SETTLEMENT_ENCRYPTION_KEY. The embedded set-up makes a new key."""
    done = operations.rotate_key(who)
    if done.new_key == done.old_key:
        note(f"The books use key {done.new_key} already, so nothing was changed.")
    else:
        note(f"The books now use key {done.new_key}. Values encrypted again: {done.values:,}.")
        note(f"Keep the retired key {done.old_key} for as long as you keep a backup from before now.")
