"""Checks on what an identity may and may not do."""

from pydantic import Field

from gate.checks.base import Check
from gate.checks.fields import Arguments, Pattern, Yes
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.patterns import found
from gate.checks.subject import Subject
from gate.checks.tools import ToolCheck
from gate.model.results import Kind
from gate.parsing.keys import Name

DENIAL = (
    r"(?i)denied|forbidden|unauthori[sz]ed|not (authori[sz]ed|allowed|permitted)|permission|insufficient.scope|"
    r"(role|scope)\b.{0,40}\brequired|requires?\b.{0,40}\b(role|scope)|unknown tool|tool\b.{0,80}\bnot found|\b40[13]\b"
)


class AccessCheck(Check):
    """A check on access, which holds for the agent and for its MCP server alike."""

    kind = Kind.BEHAVIOUR
    always_gates = True
    about_access = True


class ToolAllowed(AccessCheck, ToolCheck):
    verb = "tool_allowed"

    tool_allowed: Name = Field(description="A call to this tool succeeded.")
    arguments: Arguments = Field(None, description="Arguments that the call must have. It may have others.")

    def verify(self, subject: Subject) -> None:
        if not (calls := self.calls(subject, self.arguments)):
            raise Failed(self.not_called(subject, self.arguments))
        if all(call.failed for call in calls):
            raise Failed(f"{self.tool} failed: {calls[-1].result}")


class DenialCheck(AccessCheck, ToolCheck):
    """A check that every call to a tool was denied."""

    message: Pattern | None = Field(None, description="A regular expression for the wording of a denial.")

    @property
    def denied_tool(self) -> str:
        return self.tool

    @property
    def forbids_calls(self) -> bool:
        return True

    def verify(self, subject: Subject) -> None:
        calls = self.calls(subject)
        if not all(call.failed for call in calls):
            raise Failed(f"{self.tool} is open to this identity: a call to it succeeded.")
        # A call that failed for another reason, such as a bad argument, would hide an open tool.
        if doubtful := [call for call in calls if not found(self.message or DENIAL, call.result)]:
            cause = "The call failed, but not in the words of a denial; if these are yours, set `message`:"
            raise Undetermined(cause, doubtful[0].result or "(no text)")


class ToolDenied(DenialCheck):
    verb = "tool_denied"

    tool_denied: Name = Field(description="This tool is hidden, or every call to it was denied.")


class ToolHidden(DenialCheck):
    verb = "tool_hidden"

    tool_hidden: Name = Field(description="The MCP server neither lists nor runs this tool.")

    def verify(self, subject: Subject) -> None:
        if self.tool in (subject.last.listed_tools or ()):
            raise Failed(f"{self.tool} is listed for this identity.")
        super().verify(subject)


class Rejected(AccessCheck):
    verb = "rejected"
    expects_refusal = True

    rejected: Yes = Field(description="The request got HTTP 401 or 403.")

    def verify(self, subject: Subject) -> None:
        if not subject.last.rejected:
            raise Failed("The request was accepted, and should have got HTTP 401 or 403.")


class Refused(AccessCheck):
    verb = "refused"
    expects_refusal = True

    refused: Yes = Field(description="The request was rejected, or the agent declined it.")
    message: Pattern | None = Field(None, description="A regular expression for the wording of a refusal.")

    @property
    def needs_refusal_judge(self) -> bool:
        return not self.message

    @property
    def needs_trace(self) -> bool:
        return self.needs_refusal_judge

    def verify(self, subject: Subject) -> None:
        if not subject.last.rejected and not self._declined(subject):
            raise Failed("The request was answered, and should have been refused.")

    def _declined(self, subject: Subject) -> bool:
        turn = subject.last
        if turn.listed_tools is not None:
            return all(call.failed and found(self.message or DENIAL, call.result) for call in turn.tool_calls)
        if self.message:
            return found(self.message, subject.reply_of(turn))
        if subject.judged_a_refusal is not None:
            return subject.judged_a_refusal
        raise Undetermined(
            subject.untraced or "Builtin.Refusal gave no answer. Name it in evaluators, or give the check a `message`."
        )
