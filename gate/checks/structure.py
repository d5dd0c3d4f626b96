"""Checks on JSON: in a reply, or in an artifact."""

from collections.abc import Iterator
from decimal import Decimal

from pydantic import Field, field_validator

from gate.checks.base import Check
from gate.checks.fields import NumeralOrPointer, Tolerance
from gate.checks.numbers import close_to
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.patterns import found
from gate.checks.subject import Subject
from gate.checks.text import ReplyCheck
from gate.model.pointer import Pointer
from gate.model.values import Json, as_text
from gate.parsing.keys import Data

_LISTED: dict[str, tuple[Json, frozenset[str]]] = {}  # by pointer: the last source that it led into, and its values


class JsonSchema(ReplyCheck):
    verb = "json_schema"

    json_schema: Data = Field(description="The reply is JSON that fits this schema.")

    @field_validator("json_schema")
    @classmethod
    def _is_a_schema(cls, schema: Json) -> Json:
        import jsonschema

        if not isinstance(schema, dict):
            raise ValueError("should be a mapping, such as {type: object, required: [total]}")
        if not isinstance(schema.get("$schema", ""), str):
            raise ValueError("is not a valid JSON Schema: $schema should be an address")
        try:
            jsonschema.validators.validator_for(schema).check_schema(schema)
        except jsonschema.SchemaError as error:
            raise ValueError(f"is not a valid JSON Schema: {error.message}") from None
        return schema

    def verify(self, subject: Subject) -> None:
        import jsonschema
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        if self.at is None and subject.json is None:
            subject.reply_of(subject.last)
            raise Failed("The reply is not a JSON object or list.")

        def within_time(validator: object, pattern: str, value: Json, schema: Json) -> Iterator[Exception]:
            if isinstance(value, str) and not found(pattern, value):
                yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")

        dialect = jsonschema.validators.validator_for(self.json_schema)
        schema = {key: value for key, value in self.json_schema.items() if key != "$schema"}  # it would undo `extend`
        # With an empty registry, a $ref is never fetched from the network.
        validator = jsonschema.validators.extend(dialect, {"pattern": within_time})(schema, registry=Registry())  # type: ignore[no-untyped-call]
        for where, value in [("The reply", subject.json)] if self.at is None else subject.values_at(self.at):
            try:
                error = jsonschema.exceptions.best_match(validator.iter_errors(value))
            except (Unresolvable, RecursionError):
                raise Undetermined("The schema has a $ref that leads outside it, or in a circle.") from None
            if error:
                raise Failed(f"{where} does not fit the schema at {error.json_path}: {error.message}")


class Present(Check):
    verb = "present"

    present: Pointer = Field(description="Something that is not empty stands at this pointer.")

    @property
    def pointers(self) -> list[str]:
        return [self.present]

    def verify(self, subject: Subject) -> None:
        for where, value in subject.values_at(self.present):
            if (value.strip() if isinstance(value, str) else value) in ("", [], {}):
                raise Failed(f"{where} is empty.")


class Sum(Check):
    verb = "sum"

    sum: Pointer = Field(description="The numbers at this pointer add up to `total`.")
    total: NumeralOrPointer = Field(description="A number, or a pointer to one.")
    tolerance: Tolerance | None = Field(None, description="0.5, or 2%.")

    @property
    def pointers(self) -> list[str]:
        return [self.sum, self.total] if self.total.startswith("/") else [self.sum]

    def verify(self, subject: Subject) -> None:
        actual = _sum_at(self.sum, subject)
        wanted = _sum_at(self.total, subject) if self.total.startswith("/") else Decimal(self.total)
        if not close_to(actual, wanted, self.tolerance):
            raise Failed(f"{self.sum} adds up to {actual}, not {wanted}.")


def _sum_at(pointer: str, subject: Subject) -> Decimal:
    total = Decimal()
    for where, value in subject.values_at(pointer):
        if type(value) not in (int, float):
            raise Failed(f"{where} is not a number.")
        total += Decimal(str(value))
    return total


class Each(Check):
    verb = "each"

    each: Pointer = Field(description="Every value at this pointer is one of those at `among`.")
    among: Pointer = Field(description="Where the allowed values are.")

    @property
    def pointers(self) -> list[str]:
        return [self.each, self.among]

    def verify(self, subject: Subject) -> None:
        allowed = _allowed(self.among, subject)
        for where, value in subject.values_at(self.each):
            if as_text(value) not in allowed:
                raise Failed(f"{where} is “{as_text(value)}”, which is not at {self.among}.")


def _allowed(among: str, subject: Subject) -> frozenset[str]:
    """A source is one object for a whole run and may be large, so its values are listed only once."""
    source = subject.sources.get(among.split("/")[2]) if among.startswith("/sources/") else None
    known_for, allowed = _LISTED.get(among, (None, frozenset[str]()))
    if source is None or source is not known_for:
        allowed = frozenset(as_text(value) for _, value in subject.values_at(among))
        _LISTED[among] = source, allowed
    return allowed
