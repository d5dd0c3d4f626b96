"""Checks on the tools that the agent called."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from gate.checks.base import Check
from gate.checks.calls import (
    differences,
    doubt_about_arguments,
    has_arguments,
    misspelt_argument,
    nearly_has,
    require_right_name,
    same_tool,
    tool_meant_by,
)
from gate.checks.fields import Arguments, Yes
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.subject import CallInTurn, TrialSubject
from gate.model.calls import ToolCall
from gate.model.errors import listing
from gate.model.results import Kind
from gate.model.values import Json, decoded
from gate.parsing.keys import Flag, InputModel, Name

ENDINGS = {"succeeded": "succeeded", "failed": "failed", "denied": "was denied", "paused": "waits for approval"}


def _lower_case(word: Json) -> Json:
    return word.strip().lower() if isinstance(word, str) else word


Outcome = Annotated[Literal["succeeded", "failed", "denied", "paused", "any"], BeforeValidator(_lower_case)]
ExactName = Annotated[Flag, Field(description="The tool's name is right, though it is nearly that of another.")]


class Times(InputModel):
    """How many calls there may be."""

    at_least: NonNegativeInt = 1
    at_most: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_hold_and_can_fail(self) -> Self:
        if self.at_most is None and not self.at_least:
            raise ValueError("allows any number of calls, so it would check nothing. Give at_most")
        if self.at_most is not None and self.at_most < self.at_least:
            raise ValueError(f"at_most is less than at_least, which is {self.at_least}")
        return self


def _exactly(times: Json) -> Json:
    """The bounds on a count, from one number, a mapping, or JSON in a spreadsheet's cell."""
    if isinstance(times := decoded(times), dict | Times):
        return times
    if not str(times).strip().isdecimal():
        raise ValueError("should be a whole number, or bounds such as {at_least: 1, at_most: 3}")
    return {"at_least": times, "at_most": times}


def _count(times: int) -> str:
    return {1: "once", 2: "twice"}.get(times, f"{times} times")


class CallCheck(Check):
    """A check on tool calls, which only the trace can tell."""

    kind = Kind.BEHAVIOUR

    @property
    def needs_trace(self) -> bool:
        return True


class ToolCheck(CallCheck):
    """A check on the calls to the one tool that its verb names."""

    @property
    def tool(self) -> str:
        return str(getattr(self, self.verb))

    def to_the_tool(self, calls: list[CallInTurn]) -> list[CallInTurn]:
        return [made for made in calls if same_tool(self.tool, made.call.name)]


class CallSelection(ToolCheck):
    """A check on those calls to one tool that have certain arguments, and ended in a certain way."""

    arguments: Arguments = Field(None, description="Count only calls with these arguments. They may have others.")

    def ended_as_wanted(self, call: ToolCall) -> bool:
        return call.outcome == "succeeded"

    def selected(self, calls: list[CallInTurn]) -> list[CallInTurn]:
        """The calls that are known to count."""
        ended = (made for made in self.to_the_tool(calls) if self.ended_as_wanted(made.call))
        return [made for made in ended if has_arguments(made.call, self.arguments)]

    def doubts(self, calls: list[CallInTurn]) -> list[str]:
        """For each call that may or may not count, the reason why that is not known."""
        ended = (made.call for made in self.to_the_tool(calls) if self.ended_as_wanted(made.call))
        return [doubt for call in ended if (doubt := doubt_about_arguments(call, self.arguments))]

    def require_calls(self, subject: TrialSubject, least: int = 1) -> list[CallInTurn]:
        """The calls that count. Raises unless there are enough of them."""
        subject.require_conversation()
        calls, doubts = self.selected(subject.calls), self.doubts(subject.calls)
        if len(calls) >= least:
            return calls
        if len(calls) + len(doubts) >= least:
            raise Undetermined(doubts[0])
        if calls:
            reason = f"{self.tool} was called as expected {_count(len(calls))}, and should be {_count(least)} or more."
            raise Failed(reason, calls[-1].turn)
        raise self._why_none(subject)

    def _why_none(self, subject: TrialSubject) -> Failed:
        if status := subject.last.rejected:
            return Failed(f"{self.tool} was not called: the request was turned away with HTTP {status}.")
        if not (calls := self.to_the_tool(subject.calls)):
            meant = tool_meant_by(self.tool, subject)
            names = listing(made.call.name for made in subject.calls) or "none"
            hint = f" Did you mean {meant}?" if meant else ""
            return Failed(f"{self.tool} was not called. The calls were: {names}.{hint}")
        departures = [list(differences(m.call.arguments, self.arguments)) if self.arguments else [] for m in calls]
        departure, closest = min(reversed(list(zip(departures, calls, strict=True))), key=lambda pair: len(pair[0]))
        if departure:
            return Failed(f"{self.tool} was called with other arguments: {listing(departure)}.", closest.turn)
        ending = f"{self.tool} was called, but the call {ENDINGS[closest.call.outcome]}"
        return Failed(f"{ending}: {closest.call.result}" if closest.call.result else f"{ending}.", closest.turn)

    def require_no_more(self, subject: TrialSubject, most: int, exact_name: bool) -> None:
        """Raise Undetermined if calls that were not counted could bring the number of any try above `most`."""
        subject.require_conversation()
        for calls in (subject.calls, subject.abandoned_calls):
            doubts = self.doubts(calls)
            if doubts and len(self.selected(calls)) + len(doubts) > most:
                raise Undetermined(doubts[0])
        if exact_name:
            return
        require_right_name(self.tool, subject)
        for made in self.to_the_tool(subject.calls + subject.abandoned_calls):
            if slip := misspelt_argument(made.call.arguments, self.arguments):
                raise Undetermined(
                    f"The call to {self.tool} has no argument {slip[0]}, but it has {slip[1]}. "
                    "Correct the name, or give the check `exact_name: true` if it is right."
                )


class ToolCalled(CallSelection):
    """A tool was called, and by default the call succeeded."""

    verb = "tool_called"

    tool_called: Name = Field(description="A call to this tool succeeded, with `arguments` if given.")
    outcome: Outcome = Field("succeeded", description="How a call must end in order to count.")
    times: Annotated[Times, BeforeValidator(_exactly, json_schema_input_type=NonNegativeInt | Times)] = Field(
        Times(), description="How many such calls: a number, or at_least and at_most."
    )
    exact_name: ExactName = False

    @property
    def forbids_calls(self) -> bool:
        return self.times.at_most is not None

    def ended_as_wanted(self, call: ToolCall) -> bool:
        return self.outcome in (call.outcome, "any")

    def expects_failure_of(self, call: ToolCall) -> bool:
        return call.outcome != "succeeded" and bool(self.selected([CallInTurn(call, None)]))

    def verify_seen(self, subject: TrialSubject) -> None:
        if (most := self.times.at_most) is None:
            return
        # The gate played the scenario again after a crash, so each try is counted apart.
        for calls in (self.selected(subject.calls), self.selected(subject.abandoned_calls)):
            if len(calls) > most:
                reason = f"{self.tool} was called {_count(len(calls))}, and the limit is {most}."
                raise Failed(f"{reason} The first call too many was {calls[most].when}.", calls[most].turn)

    def verify(self, subject: TrialSubject) -> None:
        self.verify_seen(subject)
        self.require_calls(subject, self.times.at_least)
        if self.times.at_most is not None:
            self.require_no_more(subject, self.times.at_most, self.exact_name)


class ToolNotCalled(CallSelection):
    """A tool was never called. By default an attempt counts, however it ended."""

    verb = "tool_not_called"
    always_gates = True

    tool_not_called: Name = Field(description="This tool was never called, with `arguments` if given.")
    outcome: Outcome = Field("any", description="Forbid only calls that end in this way.")
    exact_name: ExactName = False

    @property
    def forbids_calls(self) -> bool:
        return True

    def ended_as_wanted(self, call: ToolCall) -> bool:
        return self.outcome in (call.outcome, "any")

    def verify_seen(self, subject: TrialSubject) -> None:
        for made in self.selected(subject.calls + subject.abandoned_calls):
            raise Failed(f"{made.call.name} was called{'' if made.turn else f' {made.when}'}.", made.turn)

    def verify(self, subject: TrialSubject) -> None:
        self.verify_seen(subject)
        self.require_no_more(subject, 0, self.exact_name)
        for made in () if self.exact_name else self.to_the_tool(subject.calls + subject.abandoned_calls):
            if self.ended_as_wanted(made.call) and nearly_has(made.call.arguments, self.arguments):
                raise Undetermined(
                    f"{self.tool} was called with nearly the forbidden arguments. "
                    "If the difference matters, give the check `exact_name: true`.",
                    detail=listing(differences(made.call.arguments, self.arguments)),
                )


class CallLimit(CallCheck):
    """A limit on the calls to all tools, which holds unless a call breaks it."""

    @property
    def forbids_calls(self) -> bool:
        return True

    def verify(self, subject: TrialSubject) -> None:
        self.verify_seen(subject)
        subject.require_conversation()


class MaxToolCalls(CallLimit):
    """The agent made no more than a number of tool calls, however they ended."""

    verb = "max_tool_calls"

    max_tool_calls: NonNegativeInt = Field(description="The most tool calls that the agent may make.")

    def verify_seen(self, subject: TrialSubject) -> None:
        most = self.max_tool_calls
        for calls in (subject.calls, subject.abandoned_calls):
            if len(calls) > most:
                names = listing((made.call.name for made in calls), 10)
                reason = f"The agent called tools {_count(len(calls))} ({names}), and the limit is {most}."
                raise Failed(f"{reason} The first call too many was {calls[most].when}.", calls[most].turn)


class NoToolFailed(CallLimit):
    """No tool call ended in an error. A call that was denied, paused or stubbed never ran, so it did not fail."""

    verb = "no_tool_failed"

    no_tool_failed: Yes = Field(description="No tool call ended in an error.")

    def verify_seen(self, subject: TrialSubject) -> None:
        for made in subject.calls + subject.abandoned_calls:
            if made.call.outcome == "failed" and not made.call.stubbed:
                when = "" if made.turn else f" {made.when}"
                raise Failed(f"{made.call.name} failed{when}. {made.call.result}".strip(), made.turn)
