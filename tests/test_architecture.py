"""The import contracts hold, and each of them can fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "settlement"
CONTEXTS = ["orders", "inventory", "payments", "settling", "payouts", "reconciliation", "accounting"]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "settlement", ignore=shutil.ignore_patterns("__pycache__"))


def plant(package, path, source=""):
    module = package / path
    if not module.parent.exists():
        plant_package(module.parent)
    module.write_text(source)


def plant_package(folder):
    folder.mkdir()
    (folder / "__init__.py").touch()


def lint(package, *options):
    command = Path(sys.executable).with_name("lint-imports")
    return subprocess.run(
        [command, "--no-cache", ROOT / ".importlinter", *options],
        cwd=package.parent,
        env={**os.environ, "PYTHONPATH": str(package.parent), "COLUMNS": "300"},
        capture_output=True,
        text=True,
    )


def assert_broken(package, contract, *culprits):
    result = lint(package, "--contract", contract)
    assert result.returncode == 1
    assert "0 kept, 1 broken" in result.stdout
    for culprit in culprits:
        assert culprit in result.stdout


def folders_hidden_from_the_linter(package):
    folders = {
        package / folder for module in package.rglob("*.py") for folder in module.relative_to(package).parents
    }
    return {folder for folder in folders if not (folder / "__init__.py").exists()}


def test_an_untouched_copy_keeps_every_contract(copy):
    result = lint(copy)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("contract", "path", "imported"),
    [
        # The first would pass unnoticed without `include_external_packages`.
        ("pure-domain", "domain/planted.py", "pydantic"),
        ("pure-domain", "domain/planted.py", "time"),
        ("pure-application", "application/planted.py", "sqlalchemy"),
        ("pure-application", "application/planted.py", "socket"),
        ("layers", "domain/planted.py", "settlement.application.errors"),
        ("layers", "application/planted.py", "settlement.adapters.kafka"),
        ("adapters", "adapters/kafka/planted.py", "settlement.adapters.postgres"),
        ("container", "entrypoints/planted.py", "settlement.adapters.postgres"),
    ],
)
def test_a_forbidden_import_fails_the_linter(copy, contract, path, imported):
    plant(copy, path, f"import {imported}")
    assert_broken(copy, contract, f"planted -> {imported}")


def test_no_context_may_import_another(copy):
    neighbours = list(zip(CONTEXTS, CONTEXTS[1:] + CONTEXTS[:1], strict=True))
    for context, other in neighbours:
        plant(copy, f"application/{context}/planted.py", f"import settlement.application.{other}")
    imports = [f"{context}.planted -> settlement.application.{other}" for context, other in neighbours]
    assert_broken(copy, "contexts", *imports)


def test_a_module_outside_the_layers_fails_the_linter(copy):
    plant(copy, "planted.py")
    assert_broken(copy, "layers", "settlement.planted")


def test_a_cycle_fails_the_linter(copy):
    plant(copy, "domain/planted_hen.py", "import settlement.domain.planted_egg")
    plant(copy, "domain/planted_egg.py", "import settlement.domain.planted_hen")
    assert_broken(copy, "acyclic", "planted_hen")


def test_every_folder_of_code_is_a_package_that_the_linter_sees(copy):
    assert folders_hidden_from_the_linter(PACKAGE) == set()

    (copy / "domain" / "loose").mkdir()
    plant(copy, "domain/loose/planted.py", "import pydantic")
    assert folders_hidden_from_the_linter(copy) == {copy / "domain" / "loose"}
