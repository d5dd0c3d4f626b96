"""The user's side of a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from gate.model.turns import Turn
from gate.suite.cases import Case
from gate.suite.model import Step


class User(Protocol):
    """Whoever decides what the agent is told next. Each try of a scenario gets a new one."""

    def next_step(self, turns: Sequence[Turn]) -> Step | None:
        """The next prompt and what is expected of its reply, or None when the conversation is over."""


@dataclass(frozen=True)
class ScriptedUser(User):
    """A user who says the scenario's turns in order, whatever the agent answers."""

    case: Case

    def next_step(self, turns: Sequence[Turn]) -> Step | None:
        return self.case.steps[len(turns)] if len(turns) < len(self.case.steps) else None
