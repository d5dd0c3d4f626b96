"""What doctor has to say about one thing."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from gate.clients.aws import Denied
from gate.model.errors import CallFailed, GateError, Throttled, Transient


class DiagnosisState(StrEnum):
    """How one of doctor's checks ended."""

    OK = "ok"
    PROBLEM = "problem"
    UNKNOWN = "could not check"
    NOTE = "note"


class Diagnosis(NamedTuple):
    """One line of doctor's output: what was checked, and the result."""

    state: DiagnosisState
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
    return Diagnosis(
        DiagnosisState.UNKNOWN if unanswered or isinstance(error, Denied) else DiagnosisState.PROBLEM,
        subject,
        str(error),
    )
