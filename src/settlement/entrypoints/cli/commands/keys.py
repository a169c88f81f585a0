from typing import Annotated

import typer

from settlement.application.keys import create_key, revoke_key
from settlement.application.transactions import transact
from settlement.domain.access import Permission, Principal, Role
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import actor, session

commands = typer.Typer()
keys = options.group("API keys.")
commands.add_typer(keys, name="keys", rich_help_panel="Operating")


@keys.command()
def create(
    name: Annotated[str, typer.Option(help="The person or program, as the audit log will name it.")],
    role: Annotated[Role, typer.Option()],
    seller: Annotated[
        str | None, typer.Option(help="Confine it to this seller's statements and balance.")
    ] = None,
) -> None:
    """Print a new key, once. Only its hash is kept."""
    with session() as app:
        who = actor(app, Permission.ADMINISTER)
        print(transact(app.begin, lambda uow: create_key(uow, Principal(name, role, seller), who)))


@keys.command("list")
def list_keys(format: FormatOption = Format.TABLE) -> None:
    """List keys, without their secrets."""
    with session() as app, app.snapshot() as uow:
        rows = [key._asdict() | key.holder._asdict() for key in uow.keys.all()]
    print_rows(["id", *Principal._fields, "created_at", "revoked_at"], rows, format)


@keys.command()
def revoke(id: options.Serial) -> None:
    """Refuse a key from its next request on."""
    with session() as app:
        who = actor(app, Permission.ADMINISTER)
        transact(app.begin, lambda uow: revoke_key(uow, id, who))
    note(f"Key {id} is revoked.")
