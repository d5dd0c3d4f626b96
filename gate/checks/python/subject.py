"""What a Python check is given. Each class is a dictionary, whose keys are also typed attributes."""

import pickle
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

from gate.model.calls import CallOutcome
from gate.model.values import Document

T = TypeVar("T")


class _Key(Generic[T]):
    """An attribute that reads the key of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Document, owner: type) -> T:
        value: T = instance[self._name]
        return value


class SubjectCall(dict[str, Any]):
    """One tool call."""

    name = _Key[str]()
    arguments = _Key[dict[str, Any]]()
    result = _Key[Any]()  # parsed, if it is JSON
    failed = _Key[bool]()
    outcome = _Key[CallOutcome]()


class SubjectTurn(dict[str, Any]):
    """One prompt, its reply and the tool calls between them."""

    prompt = _Key[str]()
    reply = _Key[str]()
    said = _Key[str]()  # all the assistant's text, of which the reply is the last message
    tool_calls = _Key[list[SubjectCall]]()


class Subject(SubjectTurn):
    """A conversation. `prompt`, `reply` and `said` are the last turn's, and `tool_calls` those of every turn."""

    json = _Key[Any]()  # the reply as JSON, or None
    turns = _Key[list[SubjectTurn]]()
    artifacts = _Key[dict[str, Any]]()
    sources = _Key[dict[str, Any]]()


class UnknownCalls:
    """What stands for the tool calls when they are not known, since an empty list would say that there were none."""

    def __init__(self, on_use: Callable[[], NoReturn]) -> None:
        self._on_use = on_use

    def _use(self, *_: object) -> Any:
        self._on_use()

    __iter__ = __len__ = __getitem__ = __contains__ = __eq__ = __add__ = __radd__ = __repr__ = __getattr__ = _use


def typed_copy(document: Document, unknown: UnknownCalls | None = None) -> Subject:
    """A copy, so that one check cannot change what the next one sees. `unknown` takes the tool calls' place."""
    subject = Subject(pickle.loads(pickle.dumps(document)))  # several times as fast as deepcopy
    if "turns" in subject:
        subject["turns"] = list(map(SubjectTurn, subject["turns"]))
        for holder in (subject, *subject.turns):
            holder["tool_calls"] = list(map(SubjectCall, holder["tool_calls"])) if unknown is None else unknown
    return subject
