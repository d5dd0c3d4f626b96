"""The check that JSON fits a schema. jsonschema is slow to import, so only suites that use this check load it."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from gate.checks.formats import DESCRIPTIVE_FORMATS, FORMATS, is_in_format
from gate.checks.outcomes import Failed, Unmeasured
from gate.checks.patterns import found
from gate.checks.reply_json import body_of, json_described_by, why_no_json
from gate.checks.subject import TrialSubject, unredacted
from gate.checks.text import ReplyCheck
from gate.model.errors import nearest, suggest
from gate.model.values import Document, Json
from gate.parsing.keys import Data

_BESIDE_THE_ANSWER = " To validate the whole response, name the answer's own key in the schema's `properties` too."
_DESCRIPTIVE = {
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs", "definitions"),
    *("title", "description", "default", "example", "examples", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "discriminator"),
}
# Keywords that the library reads as part of another.
_READ_WITH = {
    "if": ("then", "else"),
    "unevaluatedItems": ("minContains", "maxContains"),  # these came with the same draft
    "minimum": ("exclusiveMinimum",),
    "maximum": ("exclusiveMaximum",),
}


def _subschemas(schema: Document) -> Iterator[Document]:
    """The schema and every schema inside it."""
    import jsonschema
    from referencing.jsonschema import specification_with

    dialect = jsonschema.validators.validator_for(schema)
    specification = specification_with(dialect.META_SCHEMA.get("$id") or dialect.META_SCHEMA["id"])
    waiting: list[Json] = [schema]
    while waiting:
        if isinstance(current := waiting.pop(), dict):
            yield current
            waiting += specification.subresources_of(current)
            if isinstance(shared := current.get("$defs"), dict) and "unevaluatedItems" not in dialect.VALIDATORS:
                waiting += shared.values()  # older drafts do not know $defs, but a $ref may lead there


def _valid_schema(schema: Json) -> Json:
    import jsonschema

    if not isinstance(schema, dict):
        raise ValueError("should be a mapping, such as {type: object, required: [total]}")
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("is not a valid JSON Schema: $schema should be an address")
    dialect = jsonschema.validators.validator_for(schema)
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {error.message}") from None
    keywords = {
        *dialect.VALIDATORS,
        *_DESCRIPTIVE,
        *(k for word in dialect.VALIDATORS for k in _READ_WITH.get(word, ())),
    }
    parts = list(_subschemas(schema))
    for part in parts:
        _refuse_what_is_ignored(part, keywords)
    if {"patternProperties", "unevaluatedProperties"} <= {keyword for part in parts for keyword in part}:
        raise ValueError("cannot have both patternProperties and unevaluatedProperties. Use additionalProperties")
    return schema


def _refuse_what_is_ignored(schema: Document, keywords: set[str]) -> None:
    for keyword in schema:
        if keyword not in keywords and not keyword.startswith("x-"):
            meant = nearest(keyword, keywords, cutoff=0.75)
            hint = f"Did you mean {meant}?" if meant else "A field's name belongs under properties."
            raise ValueError(
                f"{keyword!r} is not a keyword of this draft of JSON Schema, so it would check nothing. {hint} "
                "Start a keyword of your own with x-"
            )
    if "format" in schema and schema["format"] not in (*FORMATS, *DESCRIPTIVE_FORMATS):
        name = str(schema["format"])
        raise ValueError(f"the format {name!r} cannot be checked. {suggest(name, FORMATS)} Or use pattern")


def _validator_for(schema: Document) -> Any:
    """A validator that enforces formats, gives regular expressions a time limit, and never uses the network."""
    import jsonschema
    from referencing import Registry

    dialect = jsonschema.validators.validator_for(schema)

    def pattern(validator: Any, expression: str, value: Json, parent: Document) -> Iterator[Exception]:
        if isinstance(value, str) and not found(expression, value):
            yield jsonschema.ValidationError(f"{value!r} does not match {expression!r}")

    def format_(validator: Any, name: str, value: Json, parent: Document) -> Iterator[Exception]:
        if isinstance(value, str) and name in FORMATS and not is_in_format(value, name):
            yield jsonschema.ValidationError(f"{value!r} is not in the format {name}")

    def pattern_properties(validator: Any, schemas: Document, value: Json, parent: Document) -> Iterator[Exception]:
        for key in value if isinstance(value, dict) else ():
            for expression in (expression for expression in schemas if found(expression, key)):
                yield from validator.descend(value[key], schemas[expression], path=key, schema_path=expression)

    def additional_properties(validator: Any, allowed: Json, value: Json, parent: Document) -> Iterator[Exception]:
        if isinstance(value, dict):
            expressions = parent.get("patternProperties", ())
            rest = {key: value[key] for key in value if not any(found(expression, key) for expression in expressions)}
            named = {"properties": parent.get("properties", {})}
            yield from dialect.VALIDATORS["additionalProperties"](validator, allowed, rest, named) or ()

    keywords = {
        "pattern": pattern,
        "format": format_,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
    }
    schema = deepcopy(schema)
    for part in list(_subschemas(schema)):
        part.pop("$schema", None)  # it would bring back the library's own keywords
    return jsonschema.validators.extend(dialect, keywords)(schema, registry=Registry())  # type: ignore[no-untyped-call]


class JsonSchema(ReplyCheck):
    """The agent's own JSON fits a schema."""

    verb = "json_schema"

    json_schema: Annotated[Data, AfterValidator(_valid_schema)] = Field(
        description="The reply is JSON that fits this schema."
    )

    def verify(self, subject: TrialSubject) -> None:
        from jsonschema.exceptions import best_match
        from referencing.exceptions import Unresolvable

        validator = _validator_for(self.json_schema)
        for where, value in self._values(subject):
            try:
                error = best_match(validator.iter_errors(unredacted(value)))
            except (Unresolvable, RecursionError):
                raise Unmeasured("The schema has a $ref that leads outside it, or in a circle.") from None
            if error:
                raise Failed(f"{where} does not fit the schema at {error.json_path}: {error.message}")

    def _values(self, subject: TrialSubject) -> list[tuple[str, Json]]:
        if self.at not in (None, "/json"):
            return subject.values_at(self.at or "")
        required = self.json_schema.get("required")
        keys = [*self.json_schema.get("properties", ()), *(required if isinstance(required, list) else ())]
        if (value := json_described_by(subject.last, keys)) is None:
            unredacted(subject.reply_of(subject.last))
            is_beside = keys and isinstance(body := body_of(subject.last), dict) and body.keys() >= set(keys)
            raise Failed(why_no_json(subject.last) + (_BESIDE_THE_ANSWER if is_beside else ""))
        return [("The reply", value)]
