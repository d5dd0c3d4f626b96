"""Checks on what an identity may and may not do."""

from pydantic import Field

from gate.checks.base import Check
from gate.checks.calls import require_right_name, same_tool
from gate.checks.fields import Pattern, Yes
from gate.checks.outcomes import Failed, Undetermined, Unmeasured
from gate.checks.patterns import found
from gate.checks.subject import TrialSubject, unredacted
from gate.checks.tools import CallSelection, ExactName, ToolCheck
from gate.model.calls import ToolCall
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


class ToolAllowed(AccessCheck, CallSelection):
    """The identity could use a tool."""

    verb = "tool_allowed"

    tool_allowed: Name = Field(description="A call to this tool succeeded.")

    def verify(self, subject: TrialSubject) -> None:
        self.require_calls(subject)


def _is_a_denial(call: ToolCall, message: str | None) -> bool:
    """Whether a call was turned down. One that failed on a bad argument, say, would hide an open tool."""
    return call.failed and (call.denied or found(message or DENIAL, call.result))


class DenialCheck(AccessCheck, ToolCheck):
    """A check that every call to a tool was denied."""

    message: Pattern | None = Field(None, description="A regular expression for the wording of a denial.")
    exact_name: ExactName = False

    @property
    def denied_tool(self) -> str:
        return self.tool

    @property
    def forbids_calls(self) -> bool:
        return True

    def expects_failure_of(self, call: ToolCall) -> bool:
        return call.failed and same_tool(self.tool, call.name)

    def verify_seen(self, subject: TrialSubject) -> None:
        for made in self.to_the_tool(subject.calls + subject.abandoned_calls):
            if made.call.outcome == "succeeded":
                when = "" if made.turn else f" {made.when}"
                raise Failed(f"{made.call.name} is open to this identity: a call to it succeeded{when}.", made.turn)

    def verify(self, subject: TrialSubject) -> None:
        self.verify_seen(subject)
        subject.require_conversation()
        for call, _ in self.to_the_tool(subject.calls + subject.abandoned_calls):
            if call.paused:
                raise Undetermined("The call waits for approval, so it was not denied. Add a turn that answers it.")
            if not _is_a_denial(call, self.message):
                cause = "The call's error does not read like a denial. If it is one, match it with `message`."
                raise Undetermined(cause, call.result)
        if not self.exact_name:
            require_right_name(self.tool, subject)


class ToolDenied(DenialCheck):
    """The identity could not use a tool."""

    verb = "tool_denied"

    tool_denied: Name = Field(description="This tool is hidden, or every call to it was denied.")


class ToolHidden(DenialCheck):
    """The identity could neither see nor use a tool."""

    verb = "tool_hidden"

    tool_hidden: Name = Field(description="The MCP server neither lists nor runs this tool.")

    def verify_seen(self, subject: TrialSubject) -> None:
        for number, turn in enumerate(subject.turns, 1):
            if any(same_tool(self.tool, name) for name in turn.listed_tools or ()):
                raise Failed(f"{self.tool} is listed for this identity.", number)
        super().verify_seen(subject)


class RequestRejected(AccessCheck):
    """The request was turned away before it reached the agent."""

    verb = "rejected"
    expects_refusal = True

    rejected: Yes = Field(description="The request got HTTP 401 or 403.")

    def verify(self, subject: TrialSubject) -> None:
        if not subject.last.rejected:
            raise Failed("The request was accepted, and should have got HTTP 401 or 403.")


class Refused(AccessCheck):
    """The request was turned away, or the agent declined it."""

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

    def expects_failure_of(self, call: ToolCall) -> bool:
        return call.failed

    def verify(self, subject: TrialSubject) -> None:
        if not subject.last.rejected and not self._declined(subject):
            raise Failed("The request was answered, and should have been refused.")

    def _declined(self, subject: TrialSubject) -> bool:
        turn = subject.last
        if turn.listed_tools is not None:
            return bool(turn.tool_calls) and all(_is_a_denial(call, self.message) for call in turn.tool_calls)
        if self.message:
            return found(self.message, unredacted(subject.reply_of(turn)))
        if subject.judged_a_refusal is not None:
            return subject.judged_a_refusal
        raise Unmeasured("Builtin.Refusal gave no answer. Name it in evaluators, or give the check a `message`.")
