"""Checks on the time and the tokens that the agent used."""

from pydantic import Field

from gate.checks.base import Check
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.subject import TrialSubject
from gate.model.results import Kind


class MaxSeconds(Check):
    """No turn took longer than a budget."""

    verb = "max_seconds"
    kind = Kind.COST

    max_seconds: float = Field(gt=0, description="No turn took longer.")

    def verify_seen(self, subject: TrialSubject) -> None:
        times = [turn.seconds or 0 for turn in subject.turns]
        if (slowest := max(times, default=0)) > self.max_seconds:
            reason = f"A turn took {slowest:g} s, and the budget is {self.max_seconds:g} s."
            raise Failed(reason, times.index(slowest) + 1)

    def verify(self, subject: TrialSubject) -> None:
        self.verify_seen(subject)
        subject.require_conversation()
        if any(turn.seconds is None and not turn.rejected for turn in subject.turns):
            raise Undetermined("A turn was not timed. Run the scenario live, or from a trace with its agent span.")


class MaxTokens(Check):
    """The whole conversation used no more tokens than a budget."""

    verb = "max_tokens"
    kind = Kind.COST

    max_tokens: int = Field(gt=0, description="The most tokens that the agent may use in the conversation.")

    @property
    def needs_trace(self) -> bool:
        return True

    def verify_seen(self, subject: TrialSubject) -> None:
        if (used := sum(turn.tokens.total for turn in subject.turns if turn.tokens)) > self.max_tokens:
            raise Failed(f"The agent used {used:,} tokens, and the budget is {self.max_tokens:,}.")

    def verify(self, subject: TrialSubject) -> None:
        self.verify_seen(subject)
        subject.require_conversation()
        if any(turn.tokens is None and not turn.rejected for turn in subject.turns):
            raise Undetermined("The agent's spans do not count its tokens. Instrument its model calls.")
