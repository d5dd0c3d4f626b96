"""What checks and rubrics look at."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from gate.checks.syntax import Check
from gate.model.calls import ToolCall
from gate.model.errors import BadInput, suggest
from gate.model.results import Judgement, Kind, Status
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, decoded

PARTS = ("prompt", "reply", "json", "tool_calls", "turns", "artifacts", "sources")  # of a subject's document
FROM_THE_REPLY = "reply"  # in place of an artifact's address
_JSON_BLOCK = re.compile(
    r"^ {0,3}```(?:json)?[ \t\r]*\n(\s*[{\[].*?)^ {0,3}```", re.DOTALL | re.MULTILINE | re.IGNORECASE
)


class Finding(NamedTuple):
    status: Status
    reason: str = ""


class CannotTell(Exception):
    """What a check needs is not known. The message holds no conversation text."""


def unless(problem: str | None) -> Finding:
    return Finding(Status.FAIL, problem) if problem else Finding(Status.PASS)


@dataclass(frozen=True)
class Subject:
    turns: tuple[Turn, ...] = ()
    artifacts: Mapping[str, Json] = field(default_factory=dict)
    sources: Mapping[str, Json] = field(default_factory=dict)
    untraced: str | None = None  # why the tool calls and tokens are not known
    judged_a_refusal: bool | None = None  # what Builtin.Refusal made of the last turn
    unread: str | None = None  # why an artifact or source is not known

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

    def withheld_from(self, check: Check) -> str | None:
        """Why a check cannot be decided, if it may read what could not be fetched."""
        if not self.unread:
            return None
        reads = any(not p or p.startswith(("/artifacts", "/sources", "/*")) for p in pointers_of(check))
        return self.unread if reads or check.python else None

    @property
    def last(self) -> Turn:
        if not self.turns:
            raise CannotTell("There is no conversation to read. Say with `at` where this check should look.")
        return self.turns[-1]

    @property
    def tool_calls(self) -> list[ToolCall]:
        if self.untraced:
            raise CannotTell(self.untraced)
        return [call for turn in self.turns for call in turn.tool_calls] if self.last else []

    @staticmethod
    def reply_of(turn: Turn) -> str:
        if turn.reply is None:
            raise CannotTell("The reply could not be read: reply-pointer leads nowhere in it.")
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


def pointers_of(check: Check) -> list[str]:
    given = (check.at, check.present, check.sum, check.total, check.each, check.among)
    return [pointer for pointer in given if pointer is not None and pointer[:1] in ("", "/")]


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
    return Judgement(evaluator=f"artifact {name}", kind=Kind.CODE, label="artifact", **unless(problem)._asdict())
