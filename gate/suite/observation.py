"""What one run of one scenario showed, live or stored, before anything is judged."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from gate.model.results import Judgement, Kind, Status
from gate.model.turns import Turn
from gate.suite.cases import Case
from gate.suite.model import Step
from gate.traces.session import Session

ANSWERED = "answered"  # the behaviour check that every conversation is under


@dataclass(frozen=True)
class Observation:
    turns: tuple[Turn, ...] = ()
    sessions: tuple[Session, ...] = ()
    judgements: tuple[Judgement, ...] = ()
    notes: tuple[str, ...] = ()
    steps: tuple[Step, ...] | None = None  # the expectations, if they had to be lined up with stored turns
    abandoned: tuple[tuple[Turn, ...], ...] = ()  # what was answered in tries that broke down
    unavailable: str | None = None  # why not even the replies are known
    reread: Callable[[Session], Session] | None = None  # fetches a session's spans once more

    @property
    def gap(self) -> str | None:
        """Why the tool calls are not known, and no judge may see the conversation."""
        gaps = [gap for session in self.sessions for gap in session.gaps]
        return self.unavailable or (f"The trace is not whole: {'; '.join(gaps[:3])}." if gaps else None)

    @property
    def rejected(self) -> bool:
        return any(turn.rejected for turn in self.turns)


def behaviour_failure(reason: str) -> Judgement:
    return Judgement(evaluator=ANSWERED, kind=Kind.BEHAVIOUR, status=Status.FAIL, reason=reason)


@dataclass(frozen=True)
class PlannedTrial:
    case: Case
    repeat: int = 1
    stored: tuple[str, ...] = ()  # the stored sessions that stand for this trial


class Observer(Protocol):
    """Where conversations come from."""

    jobs: list[PlannedTrial]

    def observe(self, job: PlannedTrial) -> AbstractContextManager[Observation]: ...

    def so_far(self, job: PlannedTrial) -> Observation:
        """What is known of a job that was cut short."""

    def close(self) -> None: ...
