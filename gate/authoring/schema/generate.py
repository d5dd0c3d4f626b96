"""JSON Schemas of suites and rubrics, for editors: pydantic's own, widened to the forms that people may type."""

import json
import re
from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from gate.checks.base import Check
from gate.checks.effects import Effect
from gate.checks.syntax import CHECKS
from gate.judges.evidence.rubric import Rubric
from gate.model.values import Document
from gate.parsing.keys import InputModel
from gate.suite.model import Scenario, Step, Suite, SuitePart
from gate.suite.shorthands import SHORTHANDS, YES_OR_NO_VERBS

# An editor takes an unquoted 1.10 or true for a number or a truth value. The loaders keep it as text.
_TEXT = {"type": ["string", "number", "boolean"]}
_NULL = {"type": "null"}
_TRUTH_VALUES = ("true", "false", "yes", "no", "y", "n", "on", "off", "0", "1")
_MAY_BE_TEXT = (Scenario, Step, Effect)


class _AsTyped(GenerateJsonSchema):
    """Pydantic describes values once they are loaded. This describes them as they may be written."""

    def __init__(self) -> None:
        super().__init__(ref_template="#/definitions/{model}")
        self.models: list[type[InputModel]] = []

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Document:
        return _either(self.generate_inner(schema["schema"]), _NULL)  # null means absent

    def nullable_schema(self, schema: Any) -> Document:
        return self.generate_inner(schema["schema"])

    def str_schema(self, schema: Any) -> Document:
        return super().str_schema(schema) | _TEXT

    def int_schema(self, schema: Any) -> Document:
        return super().int_schema(schema) | {"type": ["integer", "string"]}

    def float_schema(self, schema: Any) -> Document:
        return super().float_schema(schema) | {"type": ["number", "string"]}

    def bool_schema(self, schema: Any) -> Document:
        return {"type": ["boolean", "integer", "string"], "pattern": _any_spelling(_TRUTH_VALUES)}

    def function_before_schema(self, schema: Any) -> Document:
        """The loaders' validators take one item for a list, and any spelling of a fixed word."""
        loaded = super().function_before_schema(schema)
        if loaded.get("type") == "array":
            return _either(loaded, loaded["items"])
        if loaded.get("const") is True:
            return _either(loaded, {"type": "string", "pattern": _any_spelling(["true", "yes"])})
        if loaded.get("type") == "string" and "enum" in loaded:
            return _either(loaded, {"type": "string", "pattern": _any_spelling(loaded["enum"])})
        return loaded

    def function_plain_schema(self, schema: Any) -> Document:
        """The one plain validator is the one that chooses a check's class."""
        return self.generate_inner(TypeAdapter(reduce(or_, CHECKS.values())).core_schema)

    def model_schema(self, schema: Any) -> Document:
        model: type[InputModel] = schema["cls"]
        described = super().model_schema(schema)
        properties = described["properties"]
        if issubclass(model, Check):
            one = properties[model.verb]
            several = _either(one, {"type": "array", "items": one, "minItems": 1})
            properties[model.verb] = several | {"description": one.pop("description", model.__doc__)}
        required = [_has(model, field) for field in described.pop("required", ())]
        self.models.append(model)
        return described | {"additionalProperties": False} | ({"allOf": required} if required else {})


def schema_text(name: str) -> str:
    """The schema of a `suite` or a `rubric`, in draft 7, which is the newest that every editor knows."""
    generator = _AsTyped()
    # As the item of a list, the outermost model is put among the definitions too.
    definitions = generator.generate(TypeAdapter(list[Suite] if name == "suite" else list[Rubric]).core_schema)["$defs"]
    for model in set(generator.models):
        _add_other_keys(model, definitions[model.__name__])
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": f"From: agentcore-eval schema {name}"}
    body = _suite_file() if name == "suite" else {"allOf": [_reference(Rubric)]}
    return json.dumps(head | body | {"definitions": definitions}, indent=1) + "\n"


def _suite_file() -> Document:
    """A list of scenarios, a mapping that holds them, or one scenario alone."""
    alone = {"allOf": [_has(Scenario, "prompt", "turns"), {"not": _has(Suite, "scenarios")}]}
    mapping = {"type": "object", "if": alone, "then": _reference(Scenario), "else": _reference(Suite)}
    return {"if": {"type": "array"}, "then": _reference(Suite, "scenarios"), "else": mapping}


def _add_other_keys(model: type[InputModel], schema: Document) -> None:
    """Add the synonyms, shorthands and descriptive keys, which are not fields, and every other spelling of a key."""
    properties = schema["properties"]
    if model is Step:
        properties["expected"] = {"description": Step.model_fields["expected"].description}
    if model is Scenario:
        properties |= {key: _reference(Step, key) for key in ("prompt", "expected")} | {"name": _reference(model, "id")}
        properties["as"] = _identities_to_run_as(properties["as"])
        schema["allOf"] = [_has(model, "prompt", "turns", "session_id", "call", "artifacts")]
    if model in (Step, Scenario):
        properties |= {key: _shorthand(key) for key in SHORTHANDS}
    for key, field in model.synonyms.items():
        properties.setdefault(key, _reference(model, field))
    for key in model.descriptive if issubclass(model, SuitePart) else ():
        properties.setdefault(key, {"description": "For your own use. It is not read."})
    schema["patternProperties"] = {_any_spelling(properties): {}}
    if model in _MAY_BE_TEXT:
        schema["type"] = ["object", "string", "number", "null"]


def _identities_to_run_as(by_name: Document) -> Document:
    checks = {"type": "object", "additionalProperties": _reference(Scenario, "checks")}
    return by_name | _either(checks, {"type": "array", "items": _TEXT}, _TEXT, _NULL)


def _shorthand(key: str) -> Document:
    check = CHECKS.get(key) or next(check for check in CHECKS.values() if key in check.options())
    return _either(_reference(check, key), _TEXT if key in YES_OR_NO_VERBS else _NULL)


def _has(model: type[InputModel], *fields: str) -> Document:
    """A schema for a mapping with any of these fields. `required` would miss their other spellings."""
    keys = [*fields, *(key for key, field in model.synonyms.items() if field in fields and key not in fields)]
    return {"not": {"type": "object", "patternProperties": {_any_spelling(keys): _NULL}}}


def _any_spelling(keys: Iterable[str]) -> str:
    """A pattern for these keys in any letter case, with a space, a hyphen or nothing for each underscore."""
    pattern = "|".join(re.escape(key).replace("_", "[ _-]*") for key in keys)
    return "^(?:" + re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern) + ")$"


def _either(*schemas: Document) -> Document:
    return {"anyOf": [choice for s in schemas for choice in (s["anyOf"] if s.keys() == {"anyOf"} else [s])]}


def _reference(model: type[InputModel], key: str | None = None) -> Document:
    return {"$ref": f"#/definitions/{model.__name__}" + (f"/properties/{key}" if key else "")}
