"""What doctor has to say about one thing."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from gate.clients.aws import Denied
from gate.model.errors import CallFailed, GateError, Throttled, Transient


class State(StrEnum):
    OK = "ok"
    PROBLEM = "problem"
    UNKNOWN = "could not check"
    NOTE = "note"


class Diagnosis(NamedTuple):
    state: State
    subject: str
    text: str


Diagnoses = Iterator[Diagnosis]


def guarded(subject: str, check: Iterable[Diagnosis]) -> Diagnoses:
    """A check's diagnoses, with any error as one more, so that the other checks still run."""
    try:
        yield from check
    except GateError as error:
        yield failed(subject, error)


def failed(subject: str, error: GateError) -> Diagnosis:
    """The diagnosis for an error. No answer proves nothing, and a denial is reported on its permission's line."""
    unanswered = isinstance(error, CallFailed) or isinstance(error.__context__, Transient | Throttled)
    return Diagnosis(State.UNKNOWN if unanswered or isinstance(error, Denied) else State.PROBLEM, subject, str(error))
