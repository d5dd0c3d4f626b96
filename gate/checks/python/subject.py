"""What a Python check is given. Each class is a dictionary, whose keys are also typed attributes."""

import pickle
from typing import Any, Generic, TypeVar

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


class Call(dict[str, Any]):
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
    tool_calls = _Key[list[Call]]()


class Subject(SubjectTurn):
    """A conversation. `prompt`, `reply` and `said` are the last turn's, and `tool_calls` those of every turn."""

    json = _Key[Any]()  # the reply as JSON, or None
    turns = _Key[list[SubjectTurn]]()
    artifacts = _Key[dict[str, Any]]()
    sources = _Key[dict[str, Any]]()


def typed_copy(document: Document) -> Subject:
    """A copy, so that one check cannot change what the next one sees."""
    subject = Subject(pickle.loads(pickle.dumps(document)))  # several times as fast as deepcopy
    if "turns" in subject:
        subject["turns"] = list(map(SubjectTurn, subject["turns"]))
        for holder in (subject, *subject.turns):
            holder["tool_calls"] = list(map(Call, holder["tool_calls"]))
    return subject
