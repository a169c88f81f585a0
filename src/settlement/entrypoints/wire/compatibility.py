"""Whether a new schema still reads, with the same meaning, every message that an old one allowed."""

import operator
from collections.abc import Iterator

from settlement.entrypoints.wire.schemas import Schema

# For each bound, how the new value must compare with the old.
BOUNDS = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), operator.le),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems"), operator.ge),
}
JUDGED_APART = {"$schema", "title", "default", "enum", "const", "properties", "required"}


def breaking_changes(old: Schema, new: Schema, path: str = "$") -> list[str]:
    """Errs on the safe side: a change to a keyword that it does not know counts as breaking."""
    found = []
    if "default" in old and old["default"] != new.get("default", old["default"]):
        found.append(f"{path}: the default changed from {old['default']!r} to {new['default']!r}")
    for was in _alternatives(old):
        against_each = [list(_differences(was, now, path)) for now in _alternatives(new)]
        closest = min(against_each, key=len)
        found += closest
    return found


def _alternatives(schema: Schema) -> list[Schema]:
    shared = {keyword: value for keyword, value in schema.items() if keyword not in ("anyOf", "oneOf")}
    return [shared | each for each in schema.get("anyOf") or schema.get("oneOf") or [{}]]


def _differences(old: Schema, new: Schema, path: str) -> Iterator[str]:
    for keyword in sorted(new.keys() - JUDGED_APART):
        was, now = old.get(keyword), new[keyword]
        if isinstance(was, dict) and isinstance(now, dict):
            yield from breaking_changes(was, now, f"{path}[]")
        elif was != now and not (keyword in BOUNDS and was is not None and BOUNDS[keyword](now, was)):
            yield f"{path}: {keyword} changed from {was!r} to {now!r}"
    if allowed := _values(new):
        for value in _values(old) or ["any other value"]:
            if value not in allowed:
                yield f"{path}: {value!r} is no longer allowed"
    for name in new.get("required", ()):
        if name not in old.get("required", ()):
            yield f"{path}.{name}: is newly required"
    for name, was in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from breaking_changes(was, new["properties"][name], f"{path}.{name}")
        else:
            yield f"{path}.{name}: was removed"


def _values(schema: Schema) -> list[object]:
    return [schema["const"]] if "const" in schema else schema.get("enum", [])
