"""What the engine asks of whatever scores a conversation's quality."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from gate.model.results import Criterion, Judgement
from gate.suite.cases import Case
from gate.suite.observation import Observation


class Judge(Protocol):
    """One or more evaluators. A subclass needs only `criteria` and `judge`, which is called from many threads."""

    @property
    def criteria(self) -> Sequence[Criterion]:
        """Each evaluator's id and threshold. They need not be known until `open` has returned."""

    def open(self) -> None:
        """Find out, before any prompt is paid for, whether it could ever answer."""
        return

    def judge(self, case: Case, seen: Observation) -> list[Judgement]:
        """At least one judgement for each criterion. While `seen.gap` is set, none of them may be a score."""

    def refusals(self, case: Case, seen: Observation, judged: Sequence[Judgement]) -> dict[int | None, bool]:
        """Whether each turn's reply is a refusal, for the check `refused`. `judged` is what `judge` returned."""
        return {}

    def notes(self, cases: Sequence[Case]) -> Iterable[str]:
        """Remarks for the report."""
        return ()
