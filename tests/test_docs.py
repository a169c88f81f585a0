"""The manual names every command and every setting, and none that the program lacks."""

import re
from pathlib import Path

from settlement.entrypoints.cli.contents import MODULE_OF
from settlement.entrypoints.cli.main import load_command
from settlement.entrypoints.container.plugins import all_settings

DOCS = Path(__file__).resolve().parents[1] / "docs"


def commands_of(command, *words):
    if not hasattr(command, "commands") or command.invoke_without_command:
        yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands_of(inner, *words, name)


def commands_in(row):
    """In "`keys create`, `list`", the second belongs to the first one's group."""
    first, *others = (
        tuple(name.split()) for name in re.findall(r"`([a-z][a-z-]*(?: [a-z][a-z-]*)*)", row.split("|")[1])
    )
    return {first, *(words if len(words) > 1 else (*first[:-1], *words) for words in others)}


def test_the_command_line_page_lists_every_command():
    table = (DOCS / "cli.md").read_text().partition("## Every command")[2]
    listed = {words for row in table.splitlines() if row.startswith("| `") for words in commands_in(row)}
    assert listed == {words for name in MODULE_OF for words in commands_of(load_command(name), name)}


def test_every_setting_is_documented_and_no_other():
    known = {name.upper() for kind in all_settings() for name in kind.model_fields}
    text = "".join(page.read_text() for page in DOCS.glob("*.md"))
    in_full = set(re.findall(r"SETTLEMENT_([A-Z][A-Z_]+)", text))
    assert in_full - known == set()
    assert known - in_full - set(re.findall(r"`([A-Z_]+)`", text)) == set()
