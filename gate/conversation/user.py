"""The user's side of a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from gate.model.errors import GateError
from gate.model.simulation import Ending
from gate.model.turns import Turn, Usage
from gate.suite.cases import Case
from gate.suite.model import Step


class CutShort(GateError):
    """A conversation cannot be taken to its end, through no proven fault of the agent."""

    def __init__(self, ending: Ending, cause: str, *, detail: str = "") -> None:
        super().__init__(cause, detail=detail)
        self.ending = ending


class User(Protocol):
    """Whoever decides what the agent is told next. Each try of a scenario gets a new one."""

    # These are read only where the scenario has an actor profile.
    fingerprint: str = ""  # of whatever writes the messages; runs in which it differs are not compared
    gave_up: bool = False
    tokens: Usage | None = None

    def next_step(self, turns: Sequence[Turn]) -> Step | None:
        """The next prompt and what is expected of its reply, or None when the user is done. May raise CutShort."""


@dataclass(frozen=True)
class ScriptedUser(User):
    """A user who says the scenario's turns in order, whatever the agent answers."""

    case: Case

    def next_step(self, turns: Sequence[Turn]) -> Step | None:
        return self.case.steps[len(turns)] if len(turns) < len(self.case.steps) else None
