"""A JSON Schema for each topic, generated from the models that read it."""

from typing import Any

from settlement.entrypoints.wire.codec import FOREIGN_EVENTS, JsonCodec

Schema = dict[str, Any]

# Draft 7, with no references: what every registry's compatibility check understands.
DIALECT = "http://json-schema.org/draft-07/schema#"
# Left out, so that rewording a docstring or renaming a class makes no new version.
ANNOTATIONS = {"title", "description", "examples", "discriminator", "$defs"}


def schemas_of(codec: JsonCodec) -> dict[str, Schema]:
    schemas = {}
    for topic in sorted(codec.topics):
        generated = codec.envelope_of(topic).model_json_schema()
        schema = _plain(generated, generated.get("$defs", {}))
        if topic in FOREIGN_EVENTS:
            del schema["additionalProperties"]  # the envelope is the sender's own
        schemas[topic] = {"$schema": DIALECT, "title": topic, **schema}
    return schemas


def _plain(node: Schema, definitions: dict[str, Schema]) -> Schema:
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | {k: v for k, v in node.items() if k != "$ref"}
    schema: Schema = {}
    for keyword, value in node.items():
        if keyword == "properties":
            schema[keyword] = {name: _plain(each, definitions) for name, each in value.items()}
        elif keyword in ("anyOf", "oneOf"):
            schema[keyword] = [_plain(each, definitions) for each in value]
        elif keyword == "prefixItems":
            schema["items"] = [_plain(each, definitions) for each in value]
        elif keyword in ("items", "additionalProperties") and isinstance(value, dict):
            schema[keyword] = _plain(value, definitions)
        elif keyword not in ANNOTATIONS:
            schema[keyword] = value
    if properties := schema.get("properties"):
        # A registry lets an optional field be added only to a closed object. Our readers stay tolerant.
        schema["additionalProperties"] = False
        tags = {name for name, each in properties.items() if "const" in each}
        schema["required"] = sorted({*schema.get("required", ()), *tags})
    return schema
