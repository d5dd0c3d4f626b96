"""The hidden first line of a comment, and the rules that say which comments a run may rewrite."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePath
from typing import NamedTuple, Self

from gate.github.event import Event
from gate.model.values import fingerprint

_LINE = re.compile(
    r"<!-- agentcore-eval gate=(?P<gate>\w+) run=(?P<run>\d{1,20})\.(?P<attempt>\d{1,20}) commit=(?P<commit>\w*)"
    r"(?: job=(?P<job>\w*) runner=(?P<runner>\w*) step=(?P<step>\w*) state=(?P<state>\w+))? -->\r?\n"
)
# Release 1.0.0 named a gate by these inputs, and its action filled in these defaults.
_NAMING_INPUTS = ("comment-key", "dataset", "traces", "merge", "traffic", "online", "qualifier", "output-dir")
_DEFAULTS_OF_1_0 = {"qualifier": "DEFAULT", "output-dir": "eval-results"}


class CommentState(StrEnum):
    """What a comment shows."""

    RUNNING = "running"
    PASSED = "passed"
    FINISHED = "finished"  # any other result
    WITHDRAWN = "withdrawn"


class RunAttempt(NamedTuple):
    """One attempt at a workflow run. Later ones sort last."""

    run_id: int
    number: int


@dataclass(frozen=True)
class Marker:
    """Who wrote a comment, and when. `gate`, `job`, `runner` and `step` are short hashes."""

    gate: str  # the step and what it tests
    attempt: RunAttempt
    commit: str
    job: str = ""  # the workflow, job and comment-key; release 1.0.0 wrote none
    runner: str = ""
    step: str = ""  # this one execution of the step
    state: CommentState = CommentState.FINISHED
    former_gates: tuple[str, ...] = ()  # what release 1.0.0 may have called this gate; never written

    @classmethod
    def of(cls, event: Event, inputs: Mapping[str, str], commit: str | None, state: CommentState) -> Self:
        """This run's marker. It is made from the inputs as typed, so that a run with a bad one has a marker too."""
        former_gates = _gate_in_1_0(event, inputs), _gate_in_1_0(event, {**_DEFAULTS_OF_1_0, **inputs})
        key = inputs.get("comment-key", "").strip() or "0"  # the action's default outside a matrix
        return cls(
            gate=fingerprint(former_gates[1], inputs.get("config"), inputs.get("agent-url")),
            attempt=RunAttempt(int(event.variable("RUN_ID") or 0), int(event.variable("RUN_ATTEMPT") or 0)),
            commit=commit or "",
            job=fingerprint(event.variable("WORKFLOW"), event.variable("JOB"), key, event.is_merge_queue),
            runner=fingerprint(event.environment.get("RUNNER_NAME")),
            # No variable names a matrix leg, but the runner gives each step's output file a random name.
            step=fingerprint(PurePath(event.variable("OUTPUT")).name),
            state=state,
            former_gates=former_gates,
        )

    @classmethod
    def read(cls, body: str) -> Self | None:
        """The marker that a comment starts with, if it has one."""
        if not (found := _LINE.match(body)):
            return None
        fields = found.groupdict(default="")
        return cls(
            gate=fields["gate"],
            attempt=RunAttempt(int(fields["run"]), int(fields["attempt"])),
            commit=fields["commit"],
            job=fields["job"],
            runner=fields["runner"],
            step=fields["step"],
            state=next((state for state in CommentState if state == fields["state"]), CommentState.FINISHED),
        )

    def __str__(self) -> str:
        return (
            f"<!-- agentcore-eval gate={self.gate} run={self.attempt.run_id}.{self.attempt.number} "
            f"commit={self.commit} job={self.job} runner={self.runner} step={self.step} state={self.state} -->\n"
        )

    def is_same_gate(self, other: "Marker") -> bool:
        return other.gate in (self.gate, *self.former_gates)

    def is_same_job(self, other: "Marker") -> bool:
        return other.job == self.job or self.is_same_gate(other)

    def is_same_execution(self, other: "Marker") -> bool:
        """Whether this very step wrote the other marker, and not its twin in another leg of a matrix."""
        return self.is_same_gate(other) and self._shares_runner_with(other) and other.step == self.step

    def _shares_runner_with(self, other: "Marker") -> bool:
        return (other.attempt, other.runner) == (self.attempt, self.runner)

    def is_superseded_by(self, other: "Marker", head: str | None) -> bool:
        """Whether the other comment makes this run old news. `head` is the pull request's newest commit."""
        if other.state is CommentState.WITHDRAWN and self.is_same_execution(other):
            return True
        # An older push's run can start after a newer one's.
        return self.is_same_job(other) and (other.attempt > self.attempt or self.commit != other.commit == head)

    def makes_stale(self, other: "Marker", head: str | None) -> bool:
        """Whether this run makes the other comment old news.

        An earlier attempt at the same run is not: when only failed jobs run again, the others' results still count.
        """
        if head and other.commit and other.commit != self.commit == head:
            return self.is_same_job(other) or other.attempt < self.attempt
        return self.is_same_job(other) and other.attempt.run_id < self.attempt.run_id

    def is_left_unfinished(self, other: "Marker") -> bool:
        """Whether the other comment belongs to this job, which is ending, and lacks a result from this attempt."""
        abandoned = other.state is CommentState.RUNNING and self._shares_runner_with(other)
        return other.job == self.job and (abandoned or other.attempt < self.attempt)

    def choose(self, others: Sequence["Marker"], head: str | None) -> int | None:
        """The index of the comment that this run should write in, or None if it needs a new one."""
        ranked = [(rank, index) for index, other in enumerate(others) if (rank := self._rank(other, head))]
        return min(ranked)[1] if ranked else None

    def _rank(self, other: "Marker", head: str | None) -> int | None:
        if self.is_same_execution(other):
            return 1
        is_free = other.state is CommentState.WITHDRAWN or self.makes_stale(other, head)
        if self.is_same_gate(other) and (is_free or other.attempt < self.attempt):
            # Of twins in a matrix, the one that runs again is the one that did not pass.
            return 3 if other.state is CommentState.PASSED and not is_free else 2
        return 4 if is_free and other.job in (self.job, "") else None


def _gate_in_1_0(event: Event, inputs: Mapping[str, str]) -> str:
    step = [event.variable(name) for name in ("WORKFLOW", "JOB", "ACTION")]
    runtime_id = inputs.get("runtime-arn", "").rpartition("/")[2]
    agent = runtime_id.rpartition("-")[0]  # the id's ending changes when the runtime is recreated
    return fingerprint(step, agent, [inputs.get(name, "").strip() for name in _NAMING_INPUTS], event.is_merge_queue)
