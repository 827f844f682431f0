"""The config's JSON Schema, with the short forms that the loader accepts."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from texbench.config.model import Config


class _AsTyped(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        # Scalars stay text as typed, so a label may look like a number or a Boolean to an editor.
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        plain = super().function_before_schema(schema)
        is_list = plain.get("type") == "array" and "items" in plain
        return {"anyOf": [plain["items"], plain]} if is_list else plain


def config_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_AsTyped)
    definitions = schema["$defs"]
    for name, short in {
        "KRange": {"type": "integer"},
        "Patches": {"type": "integer"},
        "Statistics": {"enum": ["none", None]},
        "Expect": {"type": "string"},
    }.items():
        definitions[name] = {"anyOf": [short, definitions[name]]}
    return {"$schema": _AsTyped.schema_dialect, **schema}
