"""The one syntax for a check, in scenarios, identities and rubrics. gate.scoring.checks carries them out."""

from decimal import Decimal, InvalidOperation
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gate.model.pointer import Pointer, checked
from gate.model.text import normalised
from gate.model.values import Json
from gate.parsing.formats import read_text
from gate.parsing.keys import Data, InputModel, Name, Text, listed, names_in, squeezed

# Each verb, with the options that go with it.
VERBS: dict[str, set[str]] = {
    **{verb: {"at"} for verb in ("contains", "not_contains", "equals", "matches", "not_matches", "json_schema")},
    "number": {"at", "tolerance"},
    **{verb: {"arguments"} for verb in ("tool_called", "tool_not_called", "tool_allowed")},
    "tool_denied": {"message"},
    "tool_hidden": {"message"},
    "refused": {"message"},
    **{verb: set() for verb in ("rejected", "max_seconds", "max_tokens", "present", "python")},
    "sum": {"total", "tolerance"},
    "each": {"among"},
}
NEEDED_OPTION = {"sum": "total", "each": "among"}
_OPTIONS = set[str]().union(*VERBS.values())
_VERB_SPELLINGS = {squeezed(verb) for verb in VERBS}


def _compiles(pattern: str) -> str:
    import regex

    if "\b" in pattern:
        raise ValueError(
            "holds a backspace, which is what \\b means in double quotes; write \\\\b, or use single quotes"
        )
    pattern = pattern.rstrip("\n")  # a YAML block ends in one
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank, so it would check nothing")
    return text


def _numeric(text: str) -> str:
    text = normalised(text).replace("−", "-")
    try:
        if Decimal(text).is_finite() and abs(Decimal(text).adjusted()) < 400:
            return text.strip()
    except InvalidOperation:
        pass
    raise ValueError(f"{text!r} is not a plain number; write it like 1234.5, with no unit or thousands separator")


def _tolerance(text: str) -> str:
    amount, percent, _ = normalised(text).partition("%") if text.strip().endswith("%") else (text, "", "")
    if Decimal(amount := _numeric(amount)) < 0:
        raise ValueError("cannot be negative")
    return amount + percent


def _true(value: Json) -> Json:
    return True if str(value).strip().lower() in ("true", "yes") else value


Words = Annotated[Text, AfterValidator(_not_blank)]
Pattern = Annotated[Words, AfterValidator(_compiles)]
Numeral = Annotated[str, BeforeValidator(str), AfterValidator(_numeric)]
Yes = Annotated[Literal[True], BeforeValidator(_true)]


class Check(InputModel):
    """One verb, such as `contains`, and its options."""

    contains: Words | None = Field(None, description="The reply holds this text, in any letter case.")
    not_contains: Words | None = Field(None, description="No reply holds this text. Reports redact it.")
    equals: Text | None = Field(None, description="The reply is this text.")
    matches: Pattern | None = Field(None, description="The reply matches this regular expression.")
    not_matches: Pattern | None = Field(None, description="No reply matches this. Reports redact what does.")
    number: Numeral | None = Field(None, description="The reply holds this number, within `tolerance`.")
    json_schema: Data = Field(None, description="The reply is JSON that fits this schema.")
    tool_called: Name | None = Field(None, description="This tool was called, with `arguments` if given.")
    tool_not_called: Name | None = Field(None, description="This tool was never called.")
    tool_allowed: Name | None = Field(None, description="A call to this tool succeeded.")
    tool_denied: Name | None = Field(None, description="This tool is hidden, or every call to it was denied.")
    tool_hidden: Name | None = Field(None, description="The MCP server neither lists nor runs this tool.")
    refused: Yes | None = Field(None, description="The request was rejected, or the agent declined it.")
    rejected: Yes | None = Field(None, description="The request got HTTP 401 or 403.")
    max_seconds: float | None = Field(None, gt=0, description="No turn took longer.")
    max_tokens: int | None = Field(None, gt=0, description="The agent used no more tokens in all.")
    present: Pointer | None = Field(None, description="Something that is not empty stands at this pointer.")
    sum: Pointer | None = Field(None, description="The numbers at this pointer add up to `total`.")
    each: Pointer | None = Field(None, description="Every value at this pointer is one of those at `among`.")
    python: str | None = Field(
        None, description="file.py:function, which is given the subject and returns a truth value."
    )

    name: Name | None = Field(None, description="What reports call this check.")
    description: str | None = Field(None, exclude=True)
    at: Pointer | None = Field(None, description="Read the value at this pointer instead of the reply.")
    tolerance: Annotated[str, BeforeValidator(str), AfterValidator(_tolerance)] | None = Field(
        None, description="0.5, or 2%."
    )
    arguments: Data = Field(None, description="Arguments that the call must have. It may have others.")
    message: Pattern | None = Field(None, description="A regular expression for the wording of a refusal or denial.")
    total: Annotated[str, BeforeValidator(str)] | None = Field(None, description="A number, or a pointer to one.")
    among: Pointer | None = None
    _source: str = PrivateAttr("")

    @cached_property
    def verb(self) -> str:
        return next(verb for verb in VERBS if getattr(self, verb) is not None)

    @property
    def tool(self) -> str | None:
        return str(getattr(self, self.verb)) if self.verb.startswith("tool_") else None

    @property
    def source(self) -> str:
        """The text of the file that holds a `python` check's function."""
        return self._source

    @field_validator("total")
    @classmethod
    def _number_or_pointer(cls, total: str) -> str:
        return checked(total) if total.startswith("/") else _numeric(total)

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

    @model_validator(mode="after")
    def _has_one_verb(self, info: ValidationInfo) -> Self:
        verbs = [verb for verb in VERBS if verb in self.model_fields_set]
        if len(verbs) != 1:
            raise ValueError(f"a check takes exactly one of {', '.join(verbs or VERBS)}, with a value")
        if stray := (self.model_fields_set & _OPTIONS) - VERBS[self.verb]:
            raise ValueError(f"{stray.pop()} does not go with {self.verb}")
        if (needed := NEEDED_OPTION.get(self.verb)) and needed not in self.model_fields_set:
            raise ValueError(f"{self.verb} needs {needed}")
        if self.arguments is not None and not isinstance(self.arguments, dict):
            raise ValueError("arguments should be a mapping, such as {city: Paris}")
        if self.python and not self._source:
            self._source = _source_of(self.python, (info.context or {}).get("folder", Path()))
        return self


def _source_of(reference: str, folder: Path) -> str:
    file, _, function = reference.rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise ValueError(f"python: write {reference!r} as file.py:function")
    source = read_text(folder / file)
    try:
        names = compile(source, file, "exec").co_names
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"python: {file} does not compile: {error}") from None
    if function not in names:
        raise ValueError(f"python: {file} defines no {function}")
    return source


def _tools_apart(key: str, value: Json) -> Json:
    """No tool's name holds a comma, and a check that forbade such a name would never fail."""
    return names_in(value) or value if squeezed(key).startswith("tool") else value


def _one_value_each(checks: Json) -> Json:
    """`contains: [a, b]` is two checks."""
    spread = []
    for check in listed(checks):
        check = {key: _tools_apart(key, value) for key, value in check.items()} if isinstance(check, dict) else check
        members = check.items() if isinstance(check, dict) else ()
        key = next((k for k, v in members if isinstance(v, list) and v and squeezed(k) in _VERB_SPELLINGS), None)
        spread += [check] if key is None else [check | {key: value} for value in check[key]]
    return spread


Checks = Annotated[tuple[Check, ...], BeforeValidator(_one_value_each)]
