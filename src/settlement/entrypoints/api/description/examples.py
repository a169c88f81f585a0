"""An example of each request and answer, put together from the values in `examples.toml`."""

import tomllib
from contextlib import suppress
from importlib.resources import files
from typing import Any

from settlement.entrypoints.api.uploads import OCTETS

Node = dict[str, Any]

JSON = "application/json"
_PLAINEST = {"integer": 0, "boolean": False}


class NoExample(LookupError):
    """Its argument is a field for which `examples.toml` has no value."""


class Examples:
    def __init__(self, schemas: Node) -> None:
        self._schemas = schemas
        self._book = tomllib.loads((files(__package__) / "examples.toml").read_text(encoding="utf-8"))

    def add_to(self, operation: Node) -> None:
        """What has no example is left without. A test finds that, and the server goes on."""
        id = operation["operationId"]
        for parameter in operation.get("parameters", ()):
            if parameter["required"]:
                with suppress(NoExample):
                    parameter["example"] = self.of(parameter["schema"], parameter["name"])
        for kind, media in operation.get("requestBody", {}).get("content", {}).items():
            with suppress(LookupError):
                media["example"] = self._book["files"][id] if kind == OCTETS else self.of(media["schema"])
        own = self._book["answers"].get(id)
        for answer in operation["responses"].values():
            for kind, media in answer.get("content", {}).items():
                if kind in (JSON, "text/plain") and media.get("schema"):
                    with suppress(NoExample):
                        media["example"] = self.of(media["schema"], id, own)

    def of(self, schema: Node, name: str = "", given: Any = None) -> Any:
        """For a model, or a list of them, `given` has only the fields that differ from its usual example."""
        if stated := schema.get("examples"):
            return stated[0] if given is None else given
        if reference := schema.get("$ref"):
            return self.of(self._schemas[reference.rpartition("/")[2]], name, given)
        if "anyOf" in schema:
            return self.of(schema["anyOf"][0], name, given)
        if "properties" in schema:
            return self._model(schema, given or {})
        if schema.get("type") == "array" and not isinstance(given, list):
            try:
                return [self.of(schema["items"], name.removesuffix("s"), given)]
            except NoExample:
                if "$ref" in schema["items"]:
                    raise
                return []  # of texts, such as warnings
        return self._plain(schema, name) if given is None else given

    def _model(self, schema: Node, given: Node) -> Node:
        own = self._own(schema["title"]) | given
        is_request = schema.get("additionalProperties") is False
        example = {}
        for name, field in schema["properties"].items():
            optional = name not in schema.get("required", ())
            if name in own or name in own.get("with", ()):
                example[name] = self.of(field, name, own.get(name))
            elif optional and is_request:
                continue
            elif {"type": "null"} in field.get("anyOf", ()):
                example[name] = None
            else:
                example[name] = self.of(field, name, field.get("default"))
        return example

    def _own(self, model: str) -> Node:
        own = dict(self._book["models"].get(model, {}))
        return self._own(own.pop("like")) | own if "like" in own else own

    def _plain(self, schema: Node, name: str) -> Any:
        kind, fields = schema.get("type"), self._book["fields"]
        usual = fields.get(name, fields.get(f"*_{name.rpartition('_')[2]}"))
        if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
            return usual if usual in choices else choices[0]
        if schema.get("format") in self._book["formats"]:
            return self._book["formats"][schema["format"]]
        if kind == "object":
            return {}
        if kind in _PLAINEST:
            fits = type(usual) is type(_PLAINEST[kind])
            return usual if fits else int(schema.get("minimum", 0)) or _PLAINEST[kind]
        if isinstance(usual, str):
            return usual
        raise NoExample(name)
