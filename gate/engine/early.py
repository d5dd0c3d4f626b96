"""Knowing before a run ends that it will fail."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from gate.conversation.protocol import Conversations
from gate.model.errors import BadInput
from gate.model.layout import REPORT, last_report
from gate.model.results import Findings, Judgement, Status, Trial, Verdict, read_report
from gate.suite.observation import PlannedTrial
from gate.verdict.conclude import conclude

# Working out whether a run can stop may take this much processor time, and then this share of the run's time.
FIRST_SECONDS, TIME_SHARE = 1.0, 0.2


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
    """The decision to start no more trials. Unless the run is sure to fail, skipped ones are played after all."""

    def __init__(self, conversations: Conversations, findings_so_far: Callable[[], Findings]) -> None:
        self._conversations, self._findings_so_far = conversations, findings_so_far
        self._started, self._seconds_spent = time.monotonic(), 0.0
        self._has_fallen_short = self._has_reopened = False
        self._lock = threading.Lock()

    def expect_failure(self) -> None:
        """Stop on a reply that fails a hard gate. Its spans may yet show a crash, which is tried again."""
        if not self._has_reopened:
            self._conversations.is_closed = True

    def update(self, scored: Trial) -> None:
        """Stop if the run is sure to fail, now that this trial is scored."""
        with self._lock:
            self._has_fallen_short |= any(map(_falls_short, scored.judgements))
            has_time = self._seconds_spent < FIRST_SECONDS + TIME_SHARE * (time.monotonic() - self._started)
            if self._has_fallen_short and has_time and not self._conversations.is_closed:
                before = time.thread_time()
                if is_sure_to_fail(self._findings_so_far()):
                    self._conversations.is_closed = True
                self._seconds_spent += time.thread_time() - before

    def reopen_unless_sure(self) -> bool:
        """Take back a stop that the scores have not borne out, and say whether there was one."""
        if not self._conversations.is_closed or is_sure_to_fail(self._findings_so_far()):
            return False
        self._has_reopened, self._conversations.is_closed = True, False
        return True


def _falls_short(judgement: Judgement) -> bool:
    return judgement.status is Status.FAIL or (judgement.score is not None and judgement.score < 1)


def failed_last_time(output_dir: Path) -> set[str]:
    """The scenarios that failed in the last run that wrote to a folder."""
    try:
        return {scenario.id for scenario in read_report(last_report(output_dir / REPORT)).scenarios if scenario.failed}
    except BadInput:
        return set()


def likeliest_failures_first(planned: Sequence[PlannedTrial], failed: Collection[str]) -> list[PlannedTrial]:
    return sorted(planned, key=lambda trial: (trial.case.id not in failed, not trial.case.scenario.critical))
