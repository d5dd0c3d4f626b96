"""Knowing before a run ends that it will fail."""

import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from gate.model.errors import BadInput
from gate.model.layout import REPORT, last_report
from gate.model.results import Findings, Verdict, read_report
from gate.suite.observation import PlannedTrial
from gate.verdict.conclude import conclude

TIME_SHARE = 0.2  # of the run's time, at most, goes to working out whether it can stop


def is_sure_to_fail(findings: Findings) -> bool:
    """Whether the verdict is fail, however the trials that are still undecided turn out.

    No pass is sure before the end, since any trial can crash. A baseline can only add reasons to fail.
    """
    run = findings.run
    if run.shard or run.gate_on == "interval":
        # Other shards can raise a mean, and scenarios that turn out not to apply can widen its interval.
        findings = findings.replace(
            criteria=tuple(c.replace(threshold=0) if c.averaged else c for c in findings.criteria)
        )
    return conclude(findings).verdict is Verdict.FAIL


class EarlyStop:
    """The decision to start no more trials, which is looked at again whenever more have been scored."""

    def __init__(self, findings_so_far: Callable[[], Findings]) -> None:
        self._findings_so_far = findings_so_far
        self._scored, self._next_look = 0, 0.0
        self.is_due = False

    def update(self, scored: int) -> None:
        started = time.monotonic()
        if not self.is_due and scored > self._scored and started >= self._next_look:
            self._scored, self.is_due = scored, is_sure_to_fail(self._findings_so_far())
            self._next_look = started + (time.monotonic() - started) / TIME_SHARE


def failed_last_time(output_dir: Path) -> set[str]:
    """The scenarios that failed in the last run that wrote to a folder."""
    try:
        return {scenario.id for scenario in read_report(last_report(output_dir / REPORT)).scenarios if scenario.failed}
    except BadInput:
        return set()


def likeliest_failures_first(planned: Sequence[PlannedTrial], failed: Collection[str]) -> list[PlannedTrial]:
    return sorted(planned, key=lambda trial: (trial.case.id not in failed, not trial.case.scenario.critical))
