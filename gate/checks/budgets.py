"""Checks on the time and the tokens that the agent used."""

from pydantic import Field

from gate.checks.base import Check
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.subject import Subject
from gate.model.results import Kind
from gate.model.turns import Usage


class MaxSeconds(Check):
    verb = "max_seconds"
    kind = Kind.COST

    max_seconds: float = Field(gt=0, description="No turn took longer.")

    def verify(self, subject: Subject) -> None:
        times = [turn.seconds for turn in subject.turns if turn.seconds is not None]
        if not times and not subject.last.rejected:
            raise Undetermined("No turn was timed.")
        if (slowest := max(times, default=0)) > self.max_seconds:
            raise Failed(f"A turn took {slowest:g} s, and the budget is {self.max_seconds:g} s.")


class MaxTokens(Check):
    verb = "max_tokens"
    kind = Kind.COST

    max_tokens: int = Field(gt=0, description="The agent used no more tokens in all.")

    @property
    def needs_trace(self) -> bool:
        return True

    def verify(self, subject: Subject) -> None:
        counts = [turn.tokens for turn in subject.turns if not turn.rejected]
        if subject.untraced or not subject.turns or None in counts:
            raise Undetermined(subject.untraced or "The agent's spans do not count its tokens.")
        if (used := (Usage.of(counts) or Usage()).total) > self.max_tokens:
            raise Failed(f"The agent used {used:,} tokens, and the budget is {self.max_tokens:,}.")
