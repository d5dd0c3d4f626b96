"""What one run of one scenario showed, live or stored, before anything is judged."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gate.model.results import Judgement, Kind, Status
from gate.model.simulation import Simulation
from gate.model.turns import Turn
from gate.suite.cases import Case
from gate.suite.model import Step
from gate.traces.session import Session

ANSWERED = "answered"  # the behaviour check that every conversation is under


@dataclass(frozen=True)
class Observation:
    """A trial's conversation and sessions, with whatever keeps them from being judged."""

    turns: tuple[Turn, ...] = ()
    sessions: tuple[Session, ...] = ()
    judgements: tuple[Judgement, ...] = ()
    notes: tuple[str, ...] = ()
    steps: tuple[Step, ...] | None = None  # the expectations, if they had to be lined up with the turns played
    abandoned: tuple[tuple[Turn, ...], ...] = ()  # what was answered in tries that broke down
    abandoned_gap: str | None = None  # why the tool calls of those tries are not all known
    untraced: str | None = None  # why no spans were read
    skipped: bool = False  # the run was sure to fail, so the trial was not played
    unavailable: str | None = None  # why not even the replies are known
    simulation: Simulation | None = None  # only with a simulated user
    reread: Callable[[Session], Session] | None = None  # fetches a session's spans once more

    @property
    def gap(self) -> str | None:
        """Why the tool calls are not known, and no judge may see the conversation."""
        gaps = [gap for session in self.sessions for gap in session.gaps]
        return (
            self.unavailable or self.untraced or (f"The trace is incomplete: {'; '.join(gaps[:3])}." if gaps else None)
        )

    @property
    def rejected(self) -> bool:
        return any(turn.rejected for turn in self.turns)


def behaviour_failure(reason: str) -> Judgement:
    """The judgement of a conversation that the agent did not see through."""
    return Judgement(evaluator=ANSWERED, kind=Kind.BEHAVIOUR, status=Status.FAIL, reason=reason)


def broken_down(seen: Observation, judgement: Judgement) -> Observation:
    """The observation of a trial that ended with this judgement, because the agent crashed or could not be reached."""
    return replace(seen, judgements=(judgement,), unavailable=judgement.cause or "The agent crashed.")


@dataclass(frozen=True)
class PlannedTrial:
    """One run of one scenario that is yet to be observed and scored."""

    case: Case
    repeat: int = 1
    stored: tuple[str, ...] = ()  # the stored sessions that stand for this trial
