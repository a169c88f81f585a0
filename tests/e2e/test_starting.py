"""A command starts quickly because it loads only what it uses. These count modules, not seconds."""

import pkgutil
import subprocess
import sys

import pytest
import typer

from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork
from settlement.entrypoints.cli import commands
from settlement.entrypoints.cli.contents import PANELS
from settlement.entrypoints.cli.main import load_command
from settlement.entrypoints.container import Container

REPORTING = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from settlement.entrypoints.cli.main import main
main()
"""
SELDOM_NEEDED = {
    *("alembic", "argon2", "babel", "confluent_kafka", "fastapi", "holidays", "httpcore", "httpx", "jinja2"),
    *("starlette", "stripe", "structlog", "uvicorn", "xlrd", "xlsxwriter", "yaml"),
}


def loaded_by(*arguments):
    """The libraries, and our own modules."""
    ended = subprocess.run([sys.executable, "-c", REPORTING, *arguments], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    modules = ended.stderr.splitlines()[-1].split()
    return {name.partition(".")[0] for name in modules}, {n for n in modules if n.startswith("settlement.")}


def test_help_loads_no_command():
    libraries, ours = loaded_by("--help")
    assert libraries & {*SELDOM_NEEDED, "dependency_injector", "psycopg", "pydantic", "sqlalchemy"} == set()
    assert len(ours) <= 15, sorted(ours)


def test_a_balance_loads_only_the_contexts_and_stores_that_it_reads(environment):
    libraries, ours = loaded_by("balance", "s-1")
    assert libraries & {*SELDOM_NEEDED, "prometheus_client"} == set()
    assert {name.split(".")[2] for name in ours if name.endswith(".service")} - {"service"} == {
        "access",
        "settling",
    }
    assert len(ours) <= 200, sorted(ours)


@pytest.mark.parametrize("line", ["migrate", "verify", "payouts list", "periods --format csv"])
def test_a_command_loads_no_library_for_an_adapter_that_it_does_not_use(environment, line):
    libraries, _ = loaded_by(*line.split())
    assert libraries & SELDOM_NEEDED == set()


def test_each_store_and_context_that_is_declared_by_name_is_of_its_annotated_class(app):
    """mypy believes the annotation, and cannot read the name."""
    with app.core.begin() as uow:
        found = {name: type(getattr(uow, name)).__name__ for name in PostgresUnitOfWork.__annotations__}
    assert found == PostgresUnitOfWork.__annotations__

    found = {name: getattr(app, name)().declarative_parent.__name__ for name in Container.__annotations__}
    assert found == Container.__annotations__


def test_a_server_imports_beforehand_what_a_command_puts_off():
    script = (
        "import sys; from settlement.entrypoints.container.preloading import import_everything;"
        "import_everything(); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded >= {"argon2", "holidays", "prometheus_client", "structlog", "xlrd", "xlsxwriter"}
    assert loaded >= {"settlement.adapters.postgres.feed.events", "settlement.entrypoints.container.feed"}


def test_help_lists_every_command_with_its_own_summary():
    defined = {}
    for found in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        if module_commands := getattr(pkgutil.resolve_name(found.name), "commands", None):
            for name, command in typer.main.get_group(module_commands).commands.items():
                assert defined.setdefault(name, command) is command, f"{name} is defined twice"
    listed = [command for panel in PANELS.values() for command in panel]

    assert sorted(command.name for command in listed) == sorted(defined)
    for name, _, summary in listed:
        assert summary == load_command(name).help.partition("\n\n")[0]


def test_a_mistyped_command_gets_a_suggestion(command):
    assert "Did you mean 'balance'" in command("balanse", expect=2).err
