"""The suite as it is written: one model behind every file format."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from gate.checks.fields import Words
from gate.checks.syntax import Checks
from gate.model.errors import listing, nearest, suggest
from gate.model.pointer import Pointer
from gate.model.values import Document, Json, as_text, map_text
from gate.parsing.formats import DESCRIPTIVE_KEYS, YamlEntry, as_data
from gate.parsing.keys import Data, Flag, InputModel, Name, Names, Text, listed, squeezed
from gate.suite.identities import Identity
from gate.suite.shorthands import SHORTHANDS, refuse_a_check_without_a_value, with_shorthands_as_checks
from gate.suite.stubs import Stubs

MOST_TURNS = 200
USUAL_MAX_TURNS = 10  # as in AWS's format
AS_STORED = "(as stored)"  # stands for the prompt of a scenario that only names a stored session
PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_PLACEHOLDERS = ("prompt", "actor", "session")
_MESSAGE_FIELDS = ("prompt", "message", "query", "input", "question", "text")
_TURN_SYNONYMS = {
    "input": "prompt",
    "expected_response": "expected",
    "expected_output": "expected",
    "expects_refusal": "refused",
    "expect_refusal": "refused",
} | {key: key for key in SHORTHANDS}


class KeyRules(NamedTuple):
    """Which keys to pass over. The loader gives this to the models as `key_rules` in their context."""

    ignored: frozenset[str] = frozenset()
    strict: bool = True  # if not, every unknown key and empty check is passed over too

    @classmethod
    def of(cls, ignore_keys: Iterable[str], *, strict: bool = True) -> Self:
        return cls(frozenset(map(squeezed, ignore_keys)), strict)


class SuitePart(InputModel):
    """A mapping in a suite. Each of its keys is read, is listed as descriptive, or is refused by name."""

    place: ClassVar[str]  # where this part's keys are written
    descriptive: ClassVar[tuple[str, ...]] = DESCRIPTIVE_KEYS

    @classmethod
    def by_field(cls, given: Document, context: Document) -> Document:
        ignored, strict = context.get("key_rules") or KeyRules()
        kept = {key: value for key, value in given.items() if squeezed(key) not in ignored} if ignored else given
        if not strict:
            kept = {key: value for key, value in kept.items() if cls.field_of(key)}
        elif isinstance(given, YamlEntry) and None in kept.values():
            refuse_a_check_without_a_value(key for key, value in kept.items() if value is None)
        return super().by_field(kept, context)

    @classmethod
    def refuse_unknown(cls, keys: list[str]) -> None:
        if not (keys := [key for key in keys if squeezed(key) not in cls._descriptive_spellings()]):
            return
        key, others = keys[0], f" (nor {listing(map(repr, keys[1:]), 10)})" if keys[1:] else ""
        raise ValueError(
            f"{key!r} is not a key {cls.place}{others}, so nothing would act on it. {cls._hint_for(key)}"
            "If it is only for your own use, move it under metadata, or name it in the input ignore-keys"
        )

    @classmethod
    @cache
    def _descriptive_spellings(cls) -> set[str]:
        return set(map(squeezed, cls.descriptive))

    @classmethod
    def _hint_for(cls, key: str) -> str:
        if cls is Suite and Step.field_of(key) in SHORTHANDS:
            return "A check for every scenario goes in the list under checks. "
        if owner := next((part for part in (Scenario, Step, Suite, ActorProfile) if part.field_of(key)), None):
            return f"It is a key {owner.place}. "
        known = [field.alias or name for name, field in cls.model_fields.items()]
        meant = nearest(key, [*known, *cls.synonyms, *cls.descriptive], cutoff=0.7)
        return f"Did you mean {meant}? " if meant else ""


def _turns(value: Json) -> Json:
    return [{"prompt": turn} if isinstance(turn, str) else turn for turn in listed(value)]


def _answer(value: Json) -> Json:
    return as_text(as_data(value)) if isinstance(value, dict | list) else value


class Step(SuitePart):
    """One turn of a scenario."""

    synonyms: ClassVar = _TURN_SYNONYMS
    place: ClassVar = "of a turn"

    prompt: Words | Annotated[Document, BeforeValidator(as_data)] = Field(description="Text, or a whole payload.")
    expected: Annotated[Text, BeforeValidator(_answer)] | None = Field(None, description="Ground truth for judges.")
    checks: Checks = ()
    new_session: Flag = Field(False, description="Send this turn, and those after it, in a new session.")

    @property
    def text(self) -> str:
        return as_text(self.prompt)

    @classmethod
    def rearranged(cls, fields: Document, given: Document) -> Document:
        prompt = fields.get("prompt")
        if not prompt or not isinstance(prompt, str | dict) or not str(prompt).strip():
            raise ValueError("the prompt is missing, blank or not text")
        if isinstance(expected := fields.get("expected"), str) and not expected.strip():
            del fields["expected"]
        return with_shorthands_as_checks(fields)


class DirectCall(InputModel):
    """A tool call that goes straight to the MCP server."""

    tool: Name
    arguments: Annotated[Document, BeforeValidator(as_data)] = {}
    server: Name | None = Field(None, description="Part of the server's ARN or URL, if there are several.")


class ActorProfile(SuitePart):
    """The person whom a model plays, once the scenario's own turns have been sent."""

    synonyms: ClassVar = {"actor_goal": "goal"}
    place: ClassVar = "of actor_profile"
    descriptive: ClassVar = ()  # a description here would be meant for the model

    goal: Words = Field(description="What the user wants, and so when they are done.")
    context: Any = Field(None, description="What the user knows, such as an order number.")
    traits: Any = Field(None, description="How the user behaves and writes.")


class Scenario(SuitePart):
    """One conversation or direct tool call, and what is expected of it."""

    synonyms: ClassVar = _TURN_SYNONYMS | {
        "scenario_id": "id",
        "example_id": "id",
        "name": "name",
        "prompt": "prompt",
        "expected": "expected",
        "tag": "tags",
        "rubric": "rubrics",
    }
    place: ClassVar = "of a scenario"

    id: Name | None = None
    turns: Annotated[tuple[Step, ...], BeforeValidator(_turns)] = Field((), max_length=MOST_TURNS)
    actor_profile: ActorProfile | None = Field(None, description="A simulated user, who takes over after the turns.")
    max_turns: int = Field(
        USUAL_MAX_TURNS, ge=1, le=MOST_TURNS, description="With a simulated user: the most turns, fixed ones included."
    )
    assertions: Annotated[tuple[Words, ...], BeforeValidator(listed)] = Field((), max_length=100)
    expected_trajectory: Names | None = None
    checks: Checks = ()
    critical: Flag = Field(False, description="This scenario must reach each threshold on its own.")
    tags: Names = ()
    session_id: Name | None = Field(None, description="The stored session that these expectations are for.")
    as_: dict[Name, Checks] = Field({}, alias="as", description="Identities to run as, each with its own checks.")
    call: DirectCall | None = None
    stubs: Stubs = Field({}, description="Answers for tools, in place of running them.")
    rubrics: Annotated[tuple[Name, ...], BeforeValidator(listed)] = ()
    artifacts: dict[Name, str] = Field(
        {}, description="JSON for rubrics to judge: a file, an s3:// address or `reply`."
    )
    metadata: Data = None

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
            keys = [key for key, value in given.items() if value is not None]
            raise ValueError(f"it has no prompt. The keys that have a value are: {', '.join(keys) or 'none'}")
        return with_shorthands_as_checks(fields)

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

    @model_validator(mode="after")
    def _leaves_room_for_its_user(self) -> Self:
        if not self.actor_profile and "max_turns" in self.model_fields_set:
            raise ValueError("max_turns limits a simulated user, and there is none. Add actor_profile, or remove it")
        if self.actor_profile and not (self.turns or self.session_id):
            raise ValueError("a simulated user needs an opening message. Give it as input")
        if self.actor_profile and len(self.turns) > self.max_turns:
            raise ValueError(f"max_turns is {self.max_turns}, and counts the {len(self.turns)} fixed turns. Raise it")
        return self


class Suite(SuitePart):
    """The scenarios, and the settings that hold for all of them."""

    synonyms: ClassVar = {"prompts": "scenarios", "cases": "scenarios", "rubric": "rubrics"}
    place: ClassVar = "at the top of the file"
    descriptive: ClassVar = (*DESCRIPTIVE_KEYS, "name", "version", "$schema")

    scenarios: tuple[Scenario, ...] = ()
    checks: Checks = Field((), description="Checks for every scenario.")
    rubrics: Annotated[tuple[Name, ...], BeforeValidator(listed)] = Field((), description="Rubrics for every scenario.")
    identities: dict[Name, Identity] = {}
    payload: Data = Field(
        {"prompt": "{{prompt}}"}, description="The request, with {{prompt}}, {{actor}} and {{session}}."
    )
    reply_pointer: Pointer | None = Field(None, description="Where the text is, in a JSON reply or a streamed event.")
    side_effects: Names = Field((), description="The tools that change something.")
    stubs: Stubs = Field({}, description="Answers for tools in every scenario, unless it has its own for that tool.")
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

    def payload_after(self, opening: Step) -> Json:
        """The payload for a simulated user's messages, or None if an opening in a shape of its own leaves that open."""
        if isinstance(opening.prompt, str) or "payload" in self.model_fields_set:
            return self.payload
        fields = [name for name in _MESSAGE_FIELDS if isinstance(opening.prompt.get(name), str)]
        return opening.prompt | {fields[0]: "{{prompt}}"} if len(fields) == 1 else None

    def request(self, step: Step, *, actor: str, session: str) -> Json:
        """The JSON to send to the agent for a turn."""
        values = {"actor": actor, "session": session}
        if isinstance(step.prompt, str):
            return filled(self.payload, values | {"prompt": step.prompt})
        return filled(step.prompt, values)


def filled(template: Json, values: dict[str, str]) -> Json:
    """The template with these values in place of their placeholders."""
    return map_text(template, lambda text: PLACEHOLDER.sub(lambda hit: values.get(hit[1], hit[0]), text))
