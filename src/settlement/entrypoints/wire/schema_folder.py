"""Every version of every schema, kept as FOLDER/<topic>/<number>.json."""

import json
from collections.abc import Mapping
from pathlib import Path

from settlement.domain.errors import Invalid
from settlement.entrypoints.wire.compatibility import breaking_changes
from settlement.entrypoints.wire.schemas import Schema


class SchemaFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._versions: dict[str, dict[int, Schema]] = {}
        for file in sorted(path.glob("*/*.json")):
            try:
                self._versions.setdefault(file.parent.name, {})[int(file.stem)] = json.loads(
                    file.read_bytes()
                )
            except ValueError as error:
                raise Invalid(str(file), f"is not a numbered JSON Schema: {error}") from None

    def broken_by(self, schemas: Mapping[str, Schema]) -> list[str]:
        """Against every version, not only the last: a topic may be replayed from its start."""
        return [
            f"{topic} version {number}: {change}"
            for topic, versions in self._versions.items()
            for number, old in versions.items()
            for change in (breaking_changes(old, schemas[topic]) if topic in schemas else ["was removed"])
        ]

    def lacks(self, schemas: Mapping[str, Schema]) -> dict[Path, Schema]:
        """The files to write, for the schemas that differ from their latest version."""
        files = {}
        for topic, schema in schemas.items():
            versions = self._versions.get(topic, {})
            latest = max(versions, default=0)
            if versions.get(latest) != schema:
                files[self._path / topic / f"{latest + 1}.json"] = schema
        return files
