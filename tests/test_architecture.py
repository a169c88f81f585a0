"""The rules of the layout hold, and each of them can fail."""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from configparser import ConfigParser
from pathlib import Path

import pytest
from dependency_injector import containers, providers

from settlement.entrypoints.container import Container, open_container

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "settlement"
CONTRACTS = ConfigParser()
CONTRACTS.read(ROOT / ".importlinter")
CONTEXTS = [
    "checkout",
    "settling",
    "adjustments",
    "payouts",
    "reconciliation",
    "accounting",
    "feed",
    "access",
    "operations",
]

# The contract that it breaks, the package that it is planted in, and what it imports.
VIOLATIONS = [
    # The first would pass unnoticed without `include_external_packages`.
    ("pure-domain", "domain", "pydantic"),
    ("pure-domain", "domain", "time"),
    ("pure-application", "application", "sqlalchemy"),
    ("pure-application", "application", "socket"),
    ("layers", "domain", "settlement.application.errors"),
    ("layers", "application", "settlement.adapters.kafka"),
    ("layers", "adapters.gateways.toss", "settlement.entrypoints.settings"),
    ("adapters", "adapters.kafka", "settlement.adapters.postgres"),
    ("gateways", "adapters.gateways.toss", "settlement.adapters.gateways.stripe"),
    ("rails", "adapters.rails.toss", "settlement.adapters.rails.sheets"),
    ("container", "entrypoints", "settlement.adapters.postgres"),
    ("container", "entrypoints.api.routes", "settlement.adapters.postgres.unit_of_work"),
    ("services", "entrypoints.api.routes", "settlement.application.transactions"),
    ("services", "entrypoints.cli.commands", "settlement.application.ports.unit_of_work"),
    ("services", "entrypoints.console.routes", "settlement.application.settling.ports"),
    ("services", "entrypoints.schemas", "settlement.application.settling.recording"),
    ("injection", "entrypoints.api.routes", "settlement.entrypoints.container"),
    ("injection", "entrypoints.cli.commands", "settlement.entrypoints.container.core"),
    ("checkout", "application.checkout.orders", "settlement.application.checkout.payments"),
    ("checkout", "application.checkout.payments", "settlement.application.checkout.inventory"),
    *(
        ("contexts", f"application.{context}", f"settlement.application.{CONTEXTS[number - 1]}")
        for number, context in enumerate(CONTEXTS)
    ),
]


def lint(package):
    return subprocess.run(
        [Path(sys.executable).with_name("lint-imports"), "--no-cache", ROOT / ".importlinter"],
        cwd=package.parent,
        env={**os.environ, "PYTHONPATH": str(package.parent), "COLUMNS": "300"},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """What the linter says under each broken contract, of one copy with every violation in it."""
    copy = tmp_path_factory.mktemp("planted") / "settlement"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for number, (_, package, imported) in enumerate(VIOLATIONS):
        copy.joinpath(*package.split("."), f"planted_{number}.py").write_text(f"import {imported}")
    (copy / "planted.py").touch()
    (copy / "domain" / "planted_hen.py").write_text("import settlement.domain.planted_egg")
    (copy / "domain" / "planted_egg.py").write_text("import settlement.domain.planted_hen")
    result = lint(copy)
    assert result.returncode == 1
    _, *sections = re.split(r"^(.+)\n-{4,}$", result.stdout, flags=re.MULTILINE)
    by_heading = dict(zip(sections[::2], sections[1::2], strict=True))
    return {
        section.rpartition(":")[2]: by_heading.get(CONTRACTS[section]["name"], "")
        for section in CONTRACTS
        if ":contract:" in section
    }


def test_the_source_keeps_every_contract():
    result = lint(PACKAGE)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("violation", VIOLATIONS, ids=" ".join)
def test_a_forbidden_import_fails_the_linter(broken, violation):
    contract, _, imported = violation
    assert f"planted_{VIOLATIONS.index(violation)} -> {imported}" in broken[contract]


def test_a_module_outside_the_layers_fails_the_linter(broken):
    assert "settlement.planted" in broken["layers"]


def test_a_cycle_fails_the_linter(broken):
    assert "planted_hen" in broken["acyclic"]


def test_every_contract_has_a_planted_violation(broken):
    assert [contract for contract, report in broken.items() if "planted" not in report] == []


def folders_hidden_from_the_linter(package):
    folders = {
        package / folder for module in package.rglob("*.py") for folder in module.relative_to(package).parents
    }
    return {folder for folder in folders if not (folder / "__init__.py").exists()}


def test_every_folder_of_code_is_a_package_that_the_linter_sees(tmp_path):
    assert folders_hidden_from_the_linter(PACKAGE) == set()

    (tmp_path / "loose").mkdir()
    (tmp_path / "__init__.py").touch()
    (tmp_path / "loose" / "planted.py").touch()
    assert folders_hidden_from_the_linter(tmp_path) == {tmp_path / "loose"}


@pytest.fixture(scope="module")
def modules():
    """The top-level statements of each module, by its dotted name."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    return {name.removesuffix(".__init__"): ast.parse(path.read_text()).body for name, path in paths.items()}


def planted(modules, name, source):
    return modules | {f"settlement.{name}": ast.parse(source).body}


def imports_in(body):
    """Each module and name of a `from ... import`, those inside functions too."""
    nodes = (node for statement in body for node in ast.walk(statement) if isinstance(node, ast.ImportFrom))
    return [(node.module, alias.name) for node in nodes for alias in node.names]


def class_names_defined_twice(modules):
    names = Counter(node.name for body in modules.values() for node in body if isinstance(node, ast.ClassDef))
    return sorted(name for name, count in names.items() if count > 1)


def test_no_class_name_is_defined_twice(modules):
    assert class_names_defined_twice(modules) == []
    assert class_names_defined_twice(planted(modules, "planted", "class Money: ...")) == ["Money"]


def reexported_by_the_container(modules):
    passed_on = {
        (module, name)
        for module, body in modules.items()
        if module.startswith("settlement.entrypoints.container")
        for _, name in imports_in(body)
    }
    return sorted(passed_on.intersection(each for body in modules.values() for each in imports_in(body)))


def test_the_container_reexports_nothing(modules):
    assert reexported_by_the_container(modules) == []
    with_one = planted(modules, "planted", "from settlement.entrypoints.container.core import Database")
    assert reexported_by_the_container(with_one) == [("settlement.entrypoints.container.core", "Database")]


def commands_that_open_a_session(modules):
    """`session()` yields the container, with no import of it for the linter to see."""
    opener = "settlement.entrypoints.cli.session", "session"
    return sorted(name.rpartition(".")[2] for name, body in modules.items() if opener in imports_in(body))


def test_only_the_commands_that_run_servers_are_handed_the_container(modules):
    assert commands_that_open_a_session(modules) == ["servers"]
    with_one = planted(modules, "planted", "from settlement.entrypoints.cli.session import session")
    assert commands_that_open_a_session(with_one) == ["planted", "servers"]


def readers_of_the_applications_container(modules):
    """Every request carries its application, and so could reach `request.app.state.container`."""
    return sorted(
        name
        for name, body in modules.items()
        for node in ast.walk(ast.Module(body))
        if isinstance(node, ast.Attribute) and node.attr == "container" and isinstance(node.ctx, ast.Load)
    )


def test_no_route_or_page_takes_the_container_from_its_request(modules):
    assert readers_of_the_applications_container(modules) == []
    with_one = planted(modules, "planted", "app = request.app.state.container")
    assert readers_of_the_applications_container(with_one) == ["settlement.planted"]


def unknown_settings(container):
    """The library answers None for a misspelt one."""
    asked = {option.get_name_segments()[0] for option in container.traverse([providers.ConfigurationOption])}
    with open_container() as app:
        return asked - app.config().keys()


def test_the_container_asks_only_for_settings_that_exist():
    class Planted(containers.DeclarativeContainer):
        config = providers.Configuration()
        misspelt = providers.Factory(str, config.time_zone)

    whole = Container()
    for name in whole.providers.keys() - {"config", "registrations"}:
        whole.providers[name]()  # a context is built on first use
    assert set(whole.traverse()) > {whole.payouts.policy}
    assert unknown_settings(whole) == set()
    assert unknown_settings(Planted()) == {"time_zone"}
