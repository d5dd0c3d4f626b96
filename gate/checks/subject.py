"""The subject: the conversation, artifacts and sources that checks and rubrics look at."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from gate.checks.outcomes import NothingAtPointer, Undetermined, Unmeasured
from gate.checks.reply_json import body_of, json_with_member, own_json, why_no_json
from gate.model.calls import ToolCall
from gate.model.errors import BadInput, suggest
from gate.model.pointer import expand
from gate.model.results import Judgement, Kind, Status
from gate.model.stand_ins import has_stand_in
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, decoded
from gate.replies.reprs import looks_like_repr, parse_repr, without_classes

PARTS = ("prompt", "reply", "json", "tool_calls", "turns", "artifacts", "sources")  # of a subject's document
FROM_THE_REPLY = "reply"  # in place of an artifact's address
REDACTED = "Part of what this check reads was redacted in the saved trace. Run the scenario again."
ARGUMENTS_UNREAD = (
    "The trace does not record this call's arguments by name. Switch on the framework's capture of tool inputs, "
    "or check the call without its arguments."
)
_REPLY_UNREAD = "The reply could not be read. Set reply-pointer in the suite to the JSON pointer of the answer."


class CallInTurn(NamedTuple):
    """A tool call, and the turn in which it was made."""

    call: ToolCall
    turn: int | None  # None in an abandoned try

    @property
    def when(self) -> str:
        return f"in turn {self.turn}" if self.turn else "in a try that crashed"


@dataclass(frozen=True)
class TrialSubject:
    """What one trial showed, with the reasons why any part of it is not known."""

    turns: tuple[Turn, ...] = ()
    artifacts: Mapping[str, Json] = field(default_factory=dict)
    sources: Mapping[str, Json] = field(default_factory=dict)
    untraced: str | None = None  # why the tool calls and tokens are not all known
    judged_a_refusal: bool | None = None  # what Builtin.Refusal made of the last turn
    unread: str | None = None  # why an artifact or source is not known
    abandoned: tuple[Turn, ...] = ()  # the turns of tries that crashed, with what was sent and called in them
    abandoned_gap: str | None = None  # why the tool calls of those tries are not all known
    given_json: Json = None  # the reply's JSON, where the subject was read from a document that states it

    @classmethod
    def of(cls, document: Json, where: str) -> Self:
        """The subject that a document describes. One turn may be given as just its prompt and reply."""
        if not isinstance(document, dict):
            raise BadInput(f"{where}: its subject should be a mapping with some of {', '.join(PARTS)}.")
        if strays := [key for key in document if key not in PARTS]:
            raise BadInput(f"{where}: {strays[0]!r} is not a part of a subject. {suggest(strays[0], PARTS)}")
        try:
            told = document.get("turns") or ([document] if document.keys() - {"artifacts", "sources"} else [])
            turns = list(map(_turn, told))
            if (json := decoded(document.get("json"))) is not None:
                turns[-1] = turns[-1].replace(body=as_text(json))
            artifacts, sources = dict(document.get("artifacts") or {}), dict(document.get("sources") or {})
            return cls(tuple(turns), artifacts, sources, given_json=json)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise BadInput(f"{where}: its subject is not in the shape that docs/evidence.md describes.") from None

    def with_sources(self, more: Mapping[str, Json]) -> Self:
        return replace(self, sources={**self.sources, **more})

    @property
    def last(self) -> Turn:
        self.require_conversation()
        return self.turns[-1]

    def require_conversation(self) -> None:
        if not self.turns:
            raise Undetermined("There is no conversation to read. Say with `at` where this check should look.")

    def require_readable(self) -> None:
        """Raise Undetermined unless every reply and every call's arguments are known, and nothing is redacted."""
        self.require_arguments("")
        for turn in self.turns:
            self.reply_of(turn)
        if self._is_redacted:
            raise Undetermined(REDACTED)

    @staticmethod
    def reply_of(turn: Turn) -> str:
        """The turn's answer. Raises Undetermined if it could not be read."""
        if turn.reply is None:
            raise Undetermined(_why_unread(turn))
        return turn.reply

    @property
    def calls(self) -> list[CallInTurn]:
        """The tool calls that were seen, in order. Unless `untraced` is None, there may have been others."""
        return [CallInTurn(call, number) for number, turn in enumerate(self.turns, 1) for call in turn.tool_calls]

    @property
    def abandoned_calls(self) -> list[CallInTurn]:
        return [CallInTurn(call, None) for turn in self.abandoned for call in turn.tool_calls]

    @property
    def json(self) -> Json:
        """The last reply's JSON, or else a response that holds more than the reply, or else None."""
        if self.given_json is not None:
            return self.given_json
        own, body = own_json(self.last), body_of(self.last)
        return body if own is None and isinstance(body, dict) and len(body) > 1 else own

    @cached_property
    def document(self) -> Document:
        """The subject as JSON, as a rubric's judge is shown it."""
        return self._as_document(in_full=False)

    @cached_property
    def full_document(self) -> Document:
        """The subject as JSON for checks, which also has all that was `said`, and each call's `outcome`."""
        return self._as_document(in_full=True)

    def _as_document(self, in_full: bool) -> Document:
        given = {"artifacts": dict(self.artifacts), "sources": dict(self.sources)}
        if not self.turns:
            return given
        turns = [_turn_document(turn, in_full) for turn in self.turns]
        last = {key: value for key, value in turns[-1].items() if key != "tool_calls"}
        calls = [call for turn in turns for call in turn["tool_calls"]]
        return last | {"json": self.json, "tool_calls": calls, "turns": turns} | given

    @staticmethod
    def is_traced(pointer: str) -> bool:
        """Whether a pointer leads to something that only the trace can tell."""
        return _overlap(pointer, "/tool_calls") or _overlap(pointer, "/turns/*/tool_calls")

    def seen_at(self, pattern: str) -> list[tuple[str, Json]]:
        """Each pointer that a pattern stands for, with what was seen there, or None."""
        document = self.full_document
        _, part, key, *_ = [*pattern.split("/"), "", ""]
        if part == "json" and self.turns and self.given_json is None:
            document = {"json": json_with_member(self.last, key)}
        return list(expand(document, pattern))

    def values_at(self, pattern: str) -> list[tuple[str, Json]]:
        """Each pointer that a pattern stands for, with its value. Raises unless all of them are known and there."""
        if self.untraced and self.is_traced(pattern):
            raise Unmeasured(self.untraced)
        for place, cause in self._unread_replies():
            if _overlap(pattern, place):
                raise Undetermined(cause)
        if "/arguments" in pattern:
            self.require_arguments(pattern)
        found = self.seen_at(pattern)
        if absent := [pointer for pointer, value in found or [(pattern, None)] if value is None]:
            if self._is_redacted and not pattern.startswith("/sources"):
                raise Undetermined(REDACTED)
            raise NothingAtPointer(f"There is nothing at {absent[0]}.")
        return found

    def _unread_replies(self) -> Iterator[tuple[str, str]]:
        """The places in the document that stand for a reply which could not be read, each with the cause."""
        for index, turn in enumerate(self.turns):
            if turn.reply is None:
                places = [f"/turns/{index}/reply", f"/turns/{index}/said"]
                if index == len(self.turns) - 1:
                    places += ["/reply", "/said"] if own_json(turn) is not None else ["/reply", "/said", "/json"]
                yield from ((place, _why_unread(turn)) for place in places)

    def require_arguments(self, pattern: str) -> None:
        """Raise Undetermined if a pointer covers arguments that are not recorded, or leads into unnamed ones."""
        lists = {f"/turns/{index}/tool_calls": turn.tool_calls for index, turn in enumerate(self.turns)}
        for place, calls in (lists | {"/tool_calls": tuple(made.call for made in self.calls)}).items():
            for index, call in enumerate(calls):
                is_unread = not isinstance(call.arguments, dict) if "/arguments" in pattern else call.arguments is None
                if is_unread and _overlap(pattern, f"{place}/{index}/arguments"):
                    raise Undetermined(ARGUMENTS_UNREAD)

    @cached_property
    def _is_redacted(self) -> bool:
        return any(has_stand_in(turn.model_dump_json()) for turn in self.turns)


def result_as_data(result: str) -> Json:
    """A tool's result as JSON if it spells any. Several frameworks record a returned dictionary as its repr."""
    data = decoded(result)
    return without_classes(parse_repr(result)) or data if isinstance(data, str) and looks_like_repr(result) else data


def unredacted(value: Json) -> Json:
    """The value itself. Raises Undetermined if a stand-in has taken the place of part of it."""
    if has_stand_in(as_text(value)):
        raise Undetermined(REDACTED)
    return value


def _why_unread(turn: Turn) -> str:
    return turn.unread or ("The turn ended in an error, with no reply." if turn.error else _REPLY_UNREAD)


def _overlap(first: str, second: str) -> bool:
    """Whether one pointer can lead to the other, or into it."""
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return all(one == other or "*" in (one, other) for one, other in pairs)


def _turn_document(turn: Turn, in_full: bool) -> Document:
    said = {"said": turn.said or turn.reply} if in_full else {}
    calls = [_call_document(call, in_full) for call in turn.tool_calls]
    return {"prompt": turn.prompt, "reply": turn.reply, **said, "tool_calls": calls}


def _call_document(call: ToolCall, in_full: bool) -> Document:
    document = {"name": call.name, "arguments": call.arguments, "result": decoded(call.result), "failed": call.failed}
    if in_full:
        return document | {"outcome": call.outcome, "result": result_as_data(call.result)}
    return document | {"paused": True} if call.paused else document


def _turn(told: Document) -> Turn:
    calls = (ToolCall(**call | {"result": as_text(call.get("result", ""))}) for call in told.get("tool_calls") or ())
    return Turn(prompt=told.get("prompt") or "", reply=told.get("reply"), tool_calls=tuple(calls))


def artifact_in_reply(subject: TrialSubject) -> tuple[Json, str | None]:
    """The JSON that the last reply is, or holds in its one code block; or else what is wrong."""
    return (None, why_no_json(subject.last)) if subject.json is None else (subject.json, None)


def artifact_judgement(name: str, problem: str | None) -> Judgement:
    """The judgement that an artifact is there, and is JSON."""
    status = Status.FAIL if problem else Status.PASS
    return Judgement(
        evaluator=f"artifact {name}", kind=Kind.CODE, label="artifact", status=status, reason=problem or ""
    )
