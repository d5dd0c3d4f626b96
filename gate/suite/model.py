"""The suite as it is written: one model behind every file format."""

import re
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from gate.checks.effects import Effects
from gate.checks.syntax import VERBS, Checks, Words
from gate.model.errors import suggest
from gate.model.pointer import Pointer
from gate.model.values import Document, Json, as_text, map_text
from gate.parsing.formats import as_data
from gate.parsing.keys import Data, Flag, InputModel, Name, Names, Text, listed, squeezed
from gate.suite.identities import Identity

MOST_TURNS = 200
AS_STORED = "(as stored)"  # stands for the prompt of a scenario that only names a stored session
PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_PLACEHOLDERS = ("prompt", "actor", "session")
_OPTIONS = ("tolerance", "arguments", "at", "message")
_SHORTHANDS = [*(verb for verb in VERBS if verb not in ("sum", "each", "present", "python")), *_OPTIONS]
_TURN_SYNONYMS = {
    "input": "prompt",
    "expected_response": "expected",
    "expected_output": "expected",
    "expects_refusal": "refused",
    "expect_refusal": "refused",
} | {key: key for key in _SHORTHANDS}
_EXPECTATIONS = [
    "expected",
    "expected_response",
    "expected_output",
    "checks",
    *(key for key in _SHORTHANDS if key not in ("at", "message")),
]
OF_A_SCENARIO = ["assertions", "expected_trajectory", "critical", "rubrics", "artifacts"]


def _with_shorthands_as_checks(fields: Document) -> Document:
    """`contains: x` beside the prompt is short for a check, which suits a spreadsheet's columns."""
    given = {key: fields.pop(key) for key in _SHORTHANDS if key in fields}
    options = {key: given.pop(key) for key in _OPTIONS if key in given}
    checks = [
        {verb: value} | {key: option for key, option in options.items() if key in VERBS[verb]}
        for verb, value in given.items()
        if not (verb in ("refused", "rejected") and str(value).lower() in ("false", "no"))
    ]
    if stray := [key for key in options if not any(key in check for check in checks)]:
        raise ValueError(f"{stray[0]} is given without the check that it belongs to")
    return fields | {"checks": [*listed(fields.get("checks", [])), *checks]}


def _turns(value: Json) -> Json:
    return [{"prompt": turn} if isinstance(turn, str) else turn for turn in listed(value)]


def _answer(value: Json) -> Json:
    return as_text(as_data(value)) if isinstance(value, dict | list) else value


class Step(InputModel):
    """One turn of a scenario."""

    synonyms: ClassVar = _TURN_SYNONYMS
    binding: ClassVar = [*_EXPECTATIONS, "new_session"]

    prompt: Words | Annotated[Document, BeforeValidator(as_data)] = Field(description="Text, or a whole payload.")
    expected: Annotated[Text, BeforeValidator(_answer)] | None = Field(None, description="Ground truth for judges.")
    checks: Checks = ()
    new_session: Flag = Field(False, description="Send this turn, and those after it, in a new session.")

    @property
    def text(self) -> str:
        return as_text(self.prompt)

    @classmethod
    def by_field(cls, given: Document) -> Document:
        for key, value in given.items():
            if value is not None and Scenario.field_of(key) in (*OF_A_SCENARIO, "as_", "call"):
                raise ValueError(f"{key!r} belongs to the scenario, not to one of its turns")
        return super().by_field(given)

    @classmethod
    def rearranged(cls, fields: Document, given: Document) -> Document:
        prompt = fields.get("prompt")
        if not prompt or not isinstance(prompt, str | dict) or not str(prompt).strip():
            raise ValueError("the prompt is missing, blank or not text")
        if isinstance(expected := fields.get("expected"), str) and not expected.strip():
            del fields["expected"]
        return _with_shorthands_as_checks(fields)


class Call(InputModel):
    """A tool call that goes straight to the MCP server."""

    tool: Name
    arguments: Annotated[Document, BeforeValidator(as_data)] = {}
    server: Name | None = Field(None, description="Part of the server's ARN or URL, if there are several.")


class Scenario(InputModel):
    synonyms: ClassVar = _TURN_SYNONYMS | {
        "scenario_id": "id",
        "example_id": "id",
        "name": "name",
        "prompt": "prompt",
        "expected": "expected",
        "tag": "tags",
        "rubric": "rubrics",
    }
    binding: ClassVar = [
        *_EXPECTATIONS,
        *OF_A_SCENARIO,
        "turns",
        "session_id",
        "identity",
        "identities",
        "payload",
        "reply-pointer",
    ]

    id: Name | None = None
    turns: Annotated[tuple[Step, ...], BeforeValidator(_turns)] = Field((), max_length=MOST_TURNS)
    assertions: Annotated[tuple[Words, ...], BeforeValidator(listed)] = Field((), max_length=100)
    expected_trajectory: Names | None = None
    checks: Checks = ()
    expected_effects: Effects = Field((), description="Exactly these successful calls to the suite's side_effects.")
    critical: Flag = Field(False, description="This scenario must reach each threshold on its own.")
    tags: Names = ()
    session_id: Name | None = Field(None, description="The stored session that these expectations are for.")
    as_: dict[Name, Checks] = Field({}, alias="as", description="Identities to run as, each with its own checks.")
    call: Call | None = None
    rubrics: Annotated[tuple[Name, ...], BeforeValidator(listed)] = ()
    artifacts: dict[Name, str] = Field(
        {}, description="JSON for rubrics to judge: a file, an s3:// address or `reply`."
    )
    metadata: Data = None

    @classmethod
    def field_of(cls, key: str) -> str | None:
        return cls.spellings().get(squeezed(key))

    @classmethod
    def rearranged(cls, fields: Document, given: Document) -> Document:
        name = fields.pop("name", None)
        if name and str(name).strip():
            fields.setdefault("id", name)
        turn = {key: fields.pop(key) for key in ("prompt", "expected") if key in fields}
        if turn and "turns" in fields:
            raise ValueError(f"{next(iter(turn))} is given beside turns; move it into the turn that it belongs to")
        if "prompt" not in turn and turn and "session_id" in fields:
            turn["prompt"] = AS_STORED
        if turn:
            fields["turns"] = [turn]
        if not fields.keys() & {"turns", "session_id", "call", "artifacts"}:
            raise ValueError(f"it has no prompt. Its keys are: {', '.join(given) or 'none'}")
        return _with_shorthands_as_checks(fields)

    @field_validator("as_", mode="before")
    @classmethod
    def _identities_alone(cls, value: Json) -> Json:
        pairs = value.items() if isinstance(value, dict) else ((str(name), None) for name in listed(value))
        return {name: checks or [] for name, checks in pairs}

    @model_validator(mode="after")
    def _has_something_to_do(self) -> Self:
        if not (self.turns or self.session_id or self.call or self.artifacts):
            raise ValueError("turns is empty; give it a prompt")
        return self


class Suite(InputModel):
    synonyms: ClassVar = {"prompts": "scenarios", "cases": "scenarios", "rubric": "rubrics"}
    binding: ClassVar = ["identities", "payload", "reply-pointer", "scenarios", "as", *_EXPECTATIONS, *OF_A_SCENARIO]

    scenarios: tuple[Scenario, ...] = ()
    checks: Checks = Field((), description="Checks for every scenario.")
    rubrics: Annotated[tuple[Name, ...], BeforeValidator(listed)] = Field((), description="Rubrics for every scenario.")
    identities: dict[Name, Identity] = {}
    payload: Data = Field(
        {"prompt": "{{prompt}}"}, description="The request, with {{prompt}}, {{actor}} and {{session}}."
    )
    reply_pointer: Pointer | None = Field(None, description="Where the text is, in a JSON reply or a streamed event.")
    side_effects: Names = Field((), description="The tools that change something.")
    rewrites_replies: Flag = Field(
        False, description="The handler rewrites replies, so they may differ from the trace."
    )
    pass_rate: float | None = Field(
        None, ge=0, le=1, description="The share of trials whose checks must all hold. Without it, every one must."
    )
    evaluators: Data = Field(None, description="Another tool's evaluators. They are not run, and the report says so.")

    @field_validator("payload")
    @classmethod
    def _carries_the_prompt(cls, payload: Json) -> Json:
        used = PLACEHOLDER.findall(as_text(payload))
        if unknown := [name for name in used if name not in _PLACEHOLDERS]:
            raise ValueError(f"{{{{{unknown[0]}}}}} is not a placeholder. {suggest(unknown[0], _PLACEHOLDERS)}")
        if "prompt" not in used:
            raise ValueError('never uses the prompt; put "{{prompt}}" where it belongs')
        return payload

    def request(self, step: Step, *, actor: str, session: str) -> Json:
        values = {"actor": actor, "session": session}
        if isinstance(step.prompt, str):
            return filled(self.payload, values | {"prompt": step.prompt})
        return filled(step.prompt, values)


def filled(template: Json, values: dict[str, str]) -> Json:
    return map_text(template, lambda text: PLACEHOLDER.sub(lambda hit: values.get(hit[1], hit[0]), text))
