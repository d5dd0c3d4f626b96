"""What an audit found. `Audit` is the format of `agentcore-eval audit --json`."""

from enum import StrEnum

from gate.authoring.audit.breaks import Fault
from gate.model.values import Value


class Area(StrEnum):
    """What a break is in, from the one where an unnoticed fault does most harm."""

    SIDE_EFFECTS = "side effects"
    REPLIES = "replies"
    OTHER_CALLS = "other calls"


class Counts(Value):
    """How some breaks ended. The last three add up to the first."""

    total: int = 0
    caught: int = 0  # a check failed
    missed: int = 0
    left_to_judges: int = 0  # no check failed, and a judge may or may not


class Unnoticed(Value):
    """A break on which no check failed."""

    scenario: str
    place: str | None = None  # the scenario's file and line
    fault: Fault
    turn: int  # counted from 1
    tool: str | None = None
    argument: str | None = None
    left_to_judges: bool = False
    check: str | None = None  # one that would catch it, as text to paste under the scenario's `checks`


class Gap(Value):
    """The unnoticed breaks of one tool's calls, of the replies, or that add a side effect."""

    area: Area
    tool: str | None = None
    breaks: tuple[Unnoticed, ...]


class LeftOut(Value):
    """A session or a scenario that was not audited."""

    scenario: str
    sessions: tuple[str, ...] = ()
    reason: str


class Audit(Counts):
    """How well a suite's checks notice breaks in its recorded sessions."""

    format: int = 1
    sessions: int
    by_area: dict[Area, Counts]
    by_fault: dict[Fault, Counts]
    gaps: tuple[Gap, ...]  # the worst first
    tools_never_called: tuple[str, ...]
    tools_never_checked: tuple[str, ...]
    undeclared_side_effects: tuple[str, ...]  # tools whose names say that they change something
    left_out: tuple[LeftOut, ...]
    notes: tuple[str, ...]
