"""A tool call, and how it ended."""

from typing import Literal

from gate.model.values import Json, Value

CallOutcome = Literal["succeeded", "failed", "denied", "paused"]


class ToolCall(Value):
    """One call to a tool. A call that was paused and then resumed is one call."""

    name: str
    arguments: Json = None  # a mapping only if they were read as named fields
    result: str = ""
    failed: bool = False  # true of a denied call too
    denied: bool = False  # the framework or a person refused it, so the tool never ran
    paused: bool = False  # it waits for approval
    stubbed: bool = False  # a stub answered, so the tool never ran
    stub: str | None = None  # the id of the stub that answered the call or let it through, if one matched
    span_id: str | None = None  # a denied or paused call may have no span
    start: float = 0  # seconds into the turn
    seconds: float = 0

    @property
    def outcome(self) -> CallOutcome:
        return "paused" if self.paused else "denied" if self.denied else "failed" if self.failed else "succeeded"
