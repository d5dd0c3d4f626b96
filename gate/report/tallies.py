"""The counts of each check as reports show them, with skipped trials told apart from undecided ones."""

from collections import Counter
from typing import NamedTuple

from gate.model.results import CheckResult, Report
from gate.report.wording import State, state_of


class Tally(NamedTuple):
    """A check, and how many of its missing results belong to trials that were skipped."""

    check: CheckResult
    skipped: int

    @property
    def undecided(self) -> int:
        return self.check.missing - self.skipped

    @property
    def state(self) -> State:
        if self.skipped and not (self.check.failed or self.undecided):
            return "skipped"
        return state_of(self.check.outcome) if self.counts else "not covered"

    @property
    def counts(self) -> str:
        """The counts in words. It is empty if the check applied to nothing."""
        check = self.check
        counts = {"passed": check.passed, "failed": check.failed, "undecided": self.undecided, "skipped": self.skipped}
        return ", ".join(f"{count} {word}" for word, count in counts.items() if count)


def tallies(report: Report) -> list[Tally]:
    """A tally for each of the report's checks."""
    skipped_trials = (trial for scenario in report.scenarios for trial in scenario.trials if trial.skipped)
    skipped = Counter(
        (j.kind, j.evaluator, j.advisory, j.in_pass_rate)
        for trial in skipped_trials
        for j in trial.judgements
        if j.status.missing
    )
    return [Tally(c, min(c.missing, skipped[c.kind, c.id, c.advisory, c.in_pass_rate])) for c in report.checks]
