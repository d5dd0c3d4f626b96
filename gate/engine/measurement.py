"""What each mode provides, so that one path can take any of them to a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from gate.archive.baseline import Baseline
from gate.conversation.user import User
from gate.judges.protocol import Judge
from gate.model.results import Findings
from gate.sources.protocol import SpanSource
from gate.suite.cases import Case, Dataset
from gate.targets.protocol import Target


class Measurement(Protocol):
    """One mode's way to a run's findings. Making one refuses bad input, and spends nothing."""

    gate: str  # keeps apart the gates that share an archive
    cases: Sequence[Case] = ()  # any that the plan's suite lacks, whose forbidden values must be hidden too
    is_about_checkout: bool = True  # if not, the run can be no branch's baseline
    baseline: Baseline | None = None  # set by a mode that brings its own

    def measure(self) -> Findings: ...

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        """What is archived beside the report. The findings have been redacted."""
        return {}

    def close(self) -> None:
        return None


@dataclass(frozen=True, kw_only=True)
class Parts:
    """What a front end or the library's caller plugs into a run, in place of what the settings describe."""

    dataset: Dataset | None = None
    target: Target | None = None
    span_source: SpanSource | None = None
    judge: Judge | None = None
    user: Callable[[Case], User] | None = None
    on_early_failure: Callable[[str, Sequence[str]], None] | None = None  # given a scenario's id and its failed checks
