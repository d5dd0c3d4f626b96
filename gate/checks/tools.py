"""Checks on the tools that the agent called."""

from pydantic import Field

from gate.checks.base import Check
from gate.checks.fields import Arguments
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.subject import Subject
from gate.checks.text import STAND_IN
from gate.model.calls import ToolCall
from gate.model.errors import listing
from gate.model.results import Kind
from gate.model.values import Json, as_text
from gate.parsing.keys import Name


def _includes(actual: Json, wanted: Json) -> bool:
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(key in actual and _includes(actual[key], wanted[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(_includes, actual, wanted))
    if isinstance(actual, str) != isinstance(wanted, str):  # a model may well send 1182 as "1182"
        return as_text(actual) == as_text(wanted)
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)


class ToolCheck(Check):
    """A check on the calls to one tool."""

    kind = Kind.BEHAVIOUR

    @property
    def tool(self) -> str:
        return str(getattr(self, self.verb))

    @property
    def needs_trace(self) -> bool:
        return True

    def calls(self, subject: Subject, arguments: Json = None) -> list[ToolCall]:
        calls = [call for call in subject.tool_calls if call.name == self.tool]
        matching = [call for call in calls if not arguments or _includes(call.arguments, arguments)]
        if not matching and any(STAND_IN in as_text(call.arguments) for call in calls):
            raise Undetermined("The call's arguments are redacted in the saved trace. Run the scenario anew.")
        return matching

    def not_called(self, subject: Subject, arguments: Json) -> str:
        tool = self.tool
        if subject.last.rejected:
            return f"{tool} was not called: the request was turned away with HTTP {subject.last.rejected}."
        if others := [as_text(call.arguments) for call in subject.tool_calls if call.name == tool]:
            return f"{tool} was called with {listing(others, 3)}, not with {as_text(arguments)}."
        return f"{tool} was not called. The calls were: {listing(call.name for call in subject.tool_calls) or 'none'}."


class ToolCalled(ToolCheck):
    verb = "tool_called"

    tool_called: Name = Field(description="This tool was called, with `arguments` if given.")
    arguments: Arguments = Field(None, description="Arguments that the call must have. It may have others.")

    def verify(self, subject: Subject) -> None:
        if not self.calls(subject, self.arguments):
            raise Failed(self.not_called(subject, self.arguments))


class ToolNotCalled(ToolCheck):
    verb = "tool_not_called"
    always_gates = True

    tool_not_called: Name = Field(description="This tool was never called.")
    arguments: Arguments = Field(None, description="Forbid only the calls that have these arguments.")

    @property
    def forbids_calls(self) -> bool:
        return True

    def verify(self, subject: Subject) -> None:
        if self.calls(subject, self.arguments):
            raise Failed(f"{self.tool} was called.")
