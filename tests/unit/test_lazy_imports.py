import builtins
import sys
from copy import deepcopy
from importlib import import_module

import pytest

from settlement import finish_imports

IMPORTER = """
from settlement import lazy_imports

with lazy_imports(__name__):
    {}
"""


@pytest.fixture
def importing(tmp_path, monkeypatch):
    """Gives a module with this line in its block."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("settlement._waiting", [])
    (tmp_path / "slow_library.py").write_text("LIMIT = 3\ndef double(number): return 2 * number")

    def module_with(line):
        (tmp_path / "its_importer.py").write_text(IMPORTER.format(line))
        return import_module("its_importer")

    yield module_with
    for name in ("slow_library", "its_importer"):
        sys.modules.pop(name, None)


def test_a_function_is_loaded_by_its_first_call_and_then_takes_the_name(importing):
    importer = importing("from slow_library import double as twice")
    kept = deepcopy(importer.twice)
    assert "slow_library" not in sys.modules

    assert kept(number=4) == 8
    assert importer.twice is sys.modules["slow_library"].double


def test_a_module_is_loaded_when_an_attribute_is_read(importing):
    importer = importing("import slow_library")
    assert "slow_library" not in sys.modules
    assert importer.slow_library.LIMIT == 3


def test_finishing_loads_what_the_named_packages_put_off(importing):
    importing("import slow_library")
    finish_imports(["another"])
    assert "slow_library" not in sys.modules
    finish_imports(["its_importer"])
    assert "slow_library" in sys.modules


def test_another_modules_import_during_the_block_is_not_put_off(importing):
    importing("exec('import slow_library', {'__name__': 'another'})")
    assert "slow_library" in sys.modules


def test_imports_are_ordinary_again_after_a_block_that_fails(importing):
    ordinary = builtins.__import__
    with pytest.raises(ZeroDivisionError):
        importing("1 / 0")
    assert builtins.__import__ is ordinary
