import sys
from typing import Annotated

import typer

from settlement.domain.access import Principal, Role
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import Access, Who, injected

commands = typer.Typer()
keys = options.group("API keys.")
commands.add_typer(keys, name="keys")


@keys.command()
@injected
def create(
    who: Who,
    access: Access,
    name: Annotated[str, typer.Option(help="The person or program, as the audit log will name it.")],
    role: Annotated[Role, typer.Option()],
    seller: Annotated[str | None, typer.Option(help="Confine it to what this seller's page shows.")] = None,
) -> None:
    """Print a new key, once. Only its hash is kept."""
    print(access.create_key(who, Principal(name, role, seller)))


@keys.command("list")
@injected
def list_keys(who: Who, access: Access, format: FormatOption = Format.TABLE) -> None:
    """List keys, without their secrets."""
    rows = [key._asdict() | key.holder._asdict() for key in access.keys(who)]
    print_rows(["id", "name", "role", "seller_id", "created_at", "revoked_at"], rows, format)


@keys.command()
@injected
def revoke(who: Who, access: Access, id: options.Serial) -> None:
    """Refuse a key from its next request on."""
    access.revoke_key(who, id)
    note(f"Key {id} is revoked.")


people = options.group("Who may sign in to the console.")
commands.add_typer(people, name="people")

Name = Annotated[str, typer.Argument(help="As the audit log shows it. Give their API keys the same name.")]
RoleOption = Annotated[Role, typer.Option(help="Any but service and shop, which are for programs.")]


@people.command()
@injected
def add(who: Who, access: Access, name: Name, role: RoleOption) -> None:
    """Add a person, or bring back a disabled one. The password is asked for, or read from standard input."""
    access.add_person(who, name, role, _ask_password)
    note(f"{name} can sign in at /console, as {role}.")


@people.command("list")
@injected
def list_people(who: Who, access: Access, format: FormatOption = Format.TABLE) -> None:
    """List people and their roles."""
    rows = [person._asdict() for person in access.people(who)]
    print_rows(["name", "role", "created_at", "disabled_at", "enrolled_at"], rows, format)


@people.command()
@injected
def password(who: Who, access: Access, name: Name) -> None:
    """Set a new password. It ends the person's sessions, and lifts a lock-out."""
    access.set_password(who, name, _ask_password)
    note(f"{name} has a new password.")


@people.command("role")
@injected
def change_role(who: Who, access: Access, name: Name, role: RoleOption) -> None:
    """Give a person another role, from their next page on. Their keys keep their own roles."""
    access.set_role(who, name, role)
    note(f"{name} is now {role}.")


@people.command("reset-factor")
@injected
def reset_factor(who: Who, access: Access, name: Name) -> None:
    """Remove a lost second factor. The person is signed out, and sets up a new one at the next sign-in."""
    done = access.reset_factor(who, name)
    note(
        f"{name} sets up a new second factor at the next sign-in."
        if done
        else f"{name} has no second factor."
    )


@people.command()
@injected
def disable(who: Who, access: Access, name: Name) -> None:
    """Refuse a person from now on: end their sessions, and revoke the API keys of that name."""
    keys = access.disable_person(who, name)
    note(f"{name} is disabled. Keys revoked: {', '.join(map(str, keys)) or 'none'}.")


def _ask_password() -> str:
    """Never an argument, which the shell's history and the list of processes would show."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
