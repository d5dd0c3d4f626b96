"""What checks and rubrics look at."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from gate.checks.outcomes import NothingAtPointer, Undetermined
from gate.model.calls import ToolCall
from gate.model.errors import BadInput, suggest
from gate.model.pointer import expand
from gate.model.results import Judgement, Kind, Status
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, decoded

PARTS = ("prompt", "reply", "json", "tool_calls", "turns", "artifacts", "sources")  # of a subject's document
FROM_THE_REPLY = "reply"  # in place of an artifact's address
_REACHES_TOOL_CALLS = re.compile(r"|/(\*|tool_calls)(/.*)?|/turns(/[^/]*(/(\*|tool_calls)(/.*)?)?)?")
_JSON_BLOCK = re.compile(
    r"^ {0,3}```(?:json)?[ \t\r]*\n(\s*[{\[].*?)^ {0,3}```", re.DOTALL | re.MULTILINE | re.IGNORECASE
)


CannotTell = Undetermined  # temporary


@dataclass(frozen=True)
class Subject:
    turns: tuple[Turn, ...] = ()
    artifacts: Mapping[str, Json] = field(default_factory=dict)
    sources: Mapping[str, Json] = field(default_factory=dict)
    untraced: str | None = None  # why the tool calls and tokens are not known
    judged_a_refusal: bool | None = None  # what Builtin.Refusal made of the last turn
    unread: str | None = None  # why an artifact or source is not known
    abandoned: tuple[Turn, ...] = ()  # the turns of tries that crashed, with what was sent and called in them
    abandoned_gap: str | None = None  # why the tool calls of those tries are not all known

    @classmethod
    def of(cls, document: Json, where: str) -> Self:
        """The subject that a document describes. One turn may be given as just its prompt and reply."""
        if not isinstance(document, dict):
            raise BadInput(f"{where}: its subject should be a mapping with some of {', '.join(PARTS)}.")
        if strays := [key for key in document if key not in PARTS]:
            raise BadInput(f"{where}: {strays[0]!r} is no part of a subject. {suggest(strays[0], PARTS)}")
        try:
            told = document.get("turns") or ([document] if document.keys() - {"artifacts", "sources"} else [])
            turns = list(map(_turn, told))
            if document.get("json") is not None:
                turns[-1] = turns[-1].replace(body=as_text(document["json"]))
            return cls(tuple(turns), dict(document.get("artifacts") or {}), dict(document.get("sources") or {}))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise BadInput(f"{where}: its subject is not in the shape that docs/evidence.md describes.") from None

    def with_sources(self, more: Mapping[str, Json]) -> Self:
        return replace(self, sources={**self.sources, **more})

    def withheld_from(self, check: Any) -> str | None:
        """Temporary: run_check asks this itself."""
        return self.unread if check.needs_artifacts else None

    @staticmethod
    def is_traced(pointer: str) -> bool:
        """Whether a pointer leads to something that only the trace can tell."""
        return bool(_REACHES_TOOL_CALLS.fullmatch(pointer))

    def values_at(self, pattern: str) -> list[tuple[str, Json]]:
        """Each pointer that a pattern stands for, with its value."""
        if self.untraced and self.is_traced(pattern):
            raise Undetermined(self.untraced)
        found = list(expand(self.document, pattern))
        if absent := [pointer for pointer, value in found or [(pattern, None)] if value is None]:
            raise NothingAtPointer(f"There is nothing at {absent[0]}.")
        return found

    @property
    def last(self) -> Turn:
        if not self.turns:
            raise Undetermined("There is no conversation to read. Say with `at` where this check should look.")
        return self.turns[-1]

    @property
    def tool_calls(self) -> list[ToolCall]:
        if self.untraced:
            raise Undetermined(self.untraced)
        return [call for turn in self.turns for call in turn.tool_calls] if self.last else []

    @staticmethod
    def reply_of(turn: Turn) -> str:
        if turn.reply is None:
            raise Undetermined("The reply could not be read: reply-pointer leads nowhere in it.")
        return turn.reply

    @property
    def json(self) -> Json:
        """The last reply as JSON, or else the whole answer that held it, or else None."""
        readings = (decoded(text) for text in (self.last.reply, self.last.body) if text)
        return next((value for value in readings if not isinstance(value, str)), None)

    @cached_property
    def document(self) -> Document:
        """The JSON that pointers refer to."""
        document: Document = {"artifacts": dict(self.artifacts), "sources": dict(self.sources)}
        if not self.turns:
            return document
        turns = [
            {"prompt": t.prompt, "reply": t.reply, "tool_calls": list(map(_call, t.tool_calls))} for t in self.turns
        ]
        calls = [_call(call) for turn in self.turns for call in turn.tool_calls]
        return {
            "prompt": self.last.prompt,
            "reply": self.last.reply,
            "json": self.json,
            "tool_calls": calls,
            "turns": turns,
        } | document


def _call(call: ToolCall) -> Document:
    return {"name": call.name, "arguments": call.arguments, "result": decoded(call.result), "failed": call.failed}


def pointers_of(check: Any) -> list[str]:
    """Temporary: use check.pointers."""
    return list(check.pointers)


def _turn(told: Document) -> Turn:
    calls = (ToolCall(**call | {"result": as_text(call.get("result", ""))}) for call in told.get("tool_calls") or ())
    return Turn(prompt=told.get("prompt") or "", reply=told.get("reply"), tool_calls=tuple(calls))


def artifact_in_reply(subject: Subject) -> tuple[Json, str | None]:
    """The JSON that the last reply is, or holds in its one code block; or else what is wrong."""
    reply = subject.last.reply or ""
    readings = [decoded(reply)] if reply.lstrip()[:1] in ("{", "[") else []
    if not readings or isinstance(readings[0], str):
        readings = [decoded(block) for block in _JSON_BLOCK.findall(reply)] or [subject.json]
    if len(readings) > 1:
        return None, f"The reply holds {len(readings)} blocks of JSON, and should hold one."
    if isinstance(readings[0], dict | list):
        return readings[0], None
    return None, "The reply is not JSON, and holds no code block that is."


def artifact_judgement(name: str, problem: str | None) -> Judgement:
    """That an artifact is there, and is JSON."""
    status = Status.FAIL if problem else Status.PASS
    return Judgement(
        evaluator=f"artifact {name}", kind=Kind.CODE, label="artifact", status=status, reason=problem or ""
    )
