"""JSON Schemas for editors, drawn from the loaders' models.

Pydantic's own schema describes a model once it is loaded. These describe the file as it may be typed.
"""

import json
from collections.abc import Callable, Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from gate.authoring.schema.rules import NULL, flagged, has, rules_of
from gate.authoring.schema.spellings import any_spelling, keys_by_field, misspelt_expectation, unlisted_spelling
from gate.checks.syntax import VERBS, Check
from gate.judges.evidence.rubric import Rubric
from gate.model.values import Document
from gate.parsing.keys import InputModel
from gate.suite.model import Scenario, Step, Suite

# An editor takes an unquoted 1.10 or true for a number or a truth value. The loaders keep it as text.
_TEXT = {"type": ["string", "number", "boolean"]}
_NUMERAL = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*%?\s*$"
_POINTER = "^(/([^/~]|~[01])*)*$"
_NO_SECRETS = "A secret cannot stand in the file. Write {env: NAME} or {secret: ID, key: KEY}."
_SCALARS: dict[Any, Document] = {
    str: _TEXT,
    float: {"type": ["number", "string"], "pattern": _NUMERAL, "patternErrorMessage": "Write a number like 1234.5."},
    int: {"type": ["integer", "string"], "pattern": r"^\s*\d+\s*$"},
    bool: {
        "type": ["boolean", "string", "integer"],
        "pattern": any_spelling(["true", "false", "yes", "no", "y", "n", "on", "off", "0", "1"]),
    },
    NoneType: NULL,
    Any: {},
}
_LIMITS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum", "pattern": "pattern"}


def _either(*schemas: Document) -> Document:
    return {"anyOf": [choice for s in schemas for choice in (s["anyOf"] if s.keys() == {"anyOf"} else [s])]}


def _list_of(schema: Document) -> Document:
    return {"type": "array", "items": schema}


def _one_or_more(schema: Document) -> Document:
    return _either(schema, schema["items"])


# What a validator does to a field's schema, by the validator's name.
_VALIDATORS: dict[str, Callable[[Document], Document]] = {
    "listed": _one_or_more,
    "_one_value_each": _one_or_more,
    "_turns": lambda schema: _one_or_more(schema | {"items": _either(schema["items"], _TEXT)}),
    "names_in": lambda schema: _either(schema, _TEXT),
    "_answer": lambda schema: {},
    "_true": lambda schema: _either(schema, {"type": "string", "pattern": any_spelling(["true", "yes"])}),
    "_grant": lambda schema: _either(schema, {"type": "string", "pattern": any_spelling(schema["enum"])}),
    "_by_reference": lambda schema: {"if": {"type": "object"}, "then": schema, "else": flagged(_NO_SECRETS)},
    "_not_blank": lambda schema: schema | {"pattern": r"\S"},
    "_numeric": lambda schema: _SCALARS[float],
    "_tolerance": lambda schema: _SCALARS[float] | {"minimum": 0},
    "checked": lambda schema: {"type": "string", "pattern": _POINTER, "patternErrorMessage": "Write it like /a/b."},
}


class _Builder:
    def __init__(self) -> None:
        self.definitions: Document = {}

    def of(self, kind: Any) -> Document:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return self._refined(self.of(arguments[0]), arguments[1:])
        if origin in (Union, UnionType):
            choices = [self.of(choice) for choice in arguments if choice is not NoneType]
            return _either(*choices) if len(choices) > 1 else choices[0]
        if origin in (tuple, list):
            return _list_of(self.of(arguments[0]))
        if origin is dict:
            return {"type": "object", "additionalProperties": self.of(arguments[1])}
        if origin is Literal:
            return {"enum": list(arguments)}
        if kind in _SCALARS:
            return _SCALARS[kind]
        if kind.__name__ not in self.definitions:
            self.definitions[kind.__name__] = self._model(kind)
        return {"$ref": f"#/definitions/{kind.__name__}"}

    def _refined(self, schema: Document, notes: Iterable[Any]) -> Document:
        for note in notes:
            if isinstance(note, BeforeValidator) and note.json_schema_input_type is not PydanticUndefined:
                schema = self.of(note.json_schema_input_type)
            elif isinstance(note, BeforeValidator | AfterValidator):
                schema = _VALIDATORS.get(note.func.__name__, lambda same: same)(schema)
            else:
                schema = schema | _limits(note, schema)
        return schema

    def _model(self, model: type[InputModel]) -> Document:
        properties: Document = {}
        other_spellings: Document = {}
        for name, keys in keys_by_field(model).items():
            properties |= dict.fromkeys(keys, reference := self._field(model, name))
            other_spellings[unlisted_spelling(keys)] = reference
        if model.binding is not None:
            message = "This looks like an expectation, but nothing would check it. Correct it, or move it to metadata."
            other_spellings[misspelt_expectation(model)] = flagged(message)
        return {
            "type": "object",
            "properties": properties,
            "patternProperties": other_spellings,
            "additionalProperties": model.binding is not None,
        } | ({"allOf": rules} if (rules := rules_of(model)) else {})

    def _field(self, model: type[InputModel], name: str) -> Document:
        """A shorthand, such as `contains` beside a prompt, is described by the field that it stands for."""
        name = "id" if name not in model.model_fields and name == "name" else name
        owner = next(owner for owner in (model, Step, Check) if name in owner.model_fields)
        field = owner.model_fields[name]
        described = {"description": field.description} if field.description else {}
        schema = self._value(owner, name, field)
        if owner is not model and name in ("refused", "rejected"):  # a spreadsheet's column may say no
            return _either(_SCALARS[bool], NULL) | described
        self.definitions[key := f"{owner.__name__}.{name}"] = {"if": NULL, "else": schema} | described
        return {"$ref": f"#/definitions/{key}"}

    def _value(self, model: type[InputModel], name: str, field: FieldInfo) -> Document:
        schema = self._refined(self.of(field.annotation), field.metadata)
        if model is Check and name in ("json_schema", "arguments"):
            schema = {"type": "object"}
        if model is Check and name in VERBS:
            return _either(schema, _list_of(schema) | {"minItems": 1})
        if (model, name) == (Scenario, "as_"):
            checks = _either(schema["additionalProperties"], NULL)
            return _either(schema | {"additionalProperties": checks}, _list_of(_TEXT), _TEXT)
        if (model, name) == (Suite, "scenarios"):
            return _list_of(_either(schema["items"], _TEXT, NULL))
        return schema


def _limits(note: Any, schema: Document) -> Document:
    unit = "Length" if schema.get("type") == _TEXT["type"] else "Items"
    keywords = _LIMITS | {"min_length": f"min{unit}", "max_length": f"max{unit}"}
    return {word: value for name, word in keywords.items() if (value := getattr(note, name, None)) is not None}


def _suite(builder: _Builder) -> Document:
    """A list of scenarios, a mapping that holds them, or one scenario alone."""
    suite, scenario = builder.of(Suite), builder.of(Scenario)
    alone = {"type": "object", "allOf": [has(Scenario, "prompt", "turns"), {"not": has(Suite, "scenarios")}]}
    mapping = {"if": alone, "then": scenario, "else": suite}
    return {"if": {"type": "array"}, "then": {"$ref": "#/definitions/Suite.scenarios"}, "else": mapping}


def schema_text(name: str) -> str:
    """`name` is suite or rubric. Draft 7 is the newest that every editor knows."""
    builder = _Builder()
    body = _suite(builder) if name == "suite" else {"allOf": [builder.of(Rubric)]}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": f"From: agentcore-eval schema {name}"}
    return json.dumps(head | body | {"definitions": dict(sorted(builder.definitions.items()))}, indent=1) + "\n"
