"""AgentCore's evaluators as the judge of a run."""

from collections.abc import Iterator, Sequence

from gate.clients.bundle import Clients
from gate.judges.cache import AnswerCache
from gate.judges.catalogue import assemble, builtin
from gate.judges.evaluator import REFUSAL, Evaluator, Level
from gate.judges.managed import OnDemand
from gate.judges.protocol import Judge
from gate.model.budget import Budget
from gate.model.results import Criterion, Judgement
from gate.suite.cases import Case
from gate.suite.observation import Observation


class AgentCoreJudge(Judge):
    """The evaluators that the `evaluators` input names, asked through the Evaluate API."""

    def __init__(
        self,
        entries: Sequence[str],
        threshold: float,
        clients: Clients,
        budget: Budget,
        answers: AnswerCache,
        *,
        has_local_judge: bool = False,
    ) -> None:
        self._has_local_judge = has_local_judge  # which reads the ground truth that no evaluator does
        self._entries, self._threshold, self._aws = entries, threshold, clients.aws
        self._on_demand = OnDemand(clients, budget, answers)
        self.evaluators: tuple[Evaluator, ...] = ()

    @property
    def criteria(self) -> Sequence[Criterion]:
        return [evaluator.criterion for evaluator in self.evaluators]

    @property
    def reads(self) -> set[str]:
        """The kinds of ground truth that its evaluators use."""
        return {kind for evaluator in self.evaluators for kind in evaluator.reads}

    def open(self) -> None:
        self.evaluators = assemble(self._entries, self._threshold, self._aws).managed
        self._on_demand.prepare()

    def judge(self, case: Case, seen: Observation) -> list[Judgement]:
        return self._on_demand.judge(case, seen, self.evaluators)

    def refusals(self, case: Case, seen: Observation, judged: Sequence[Judgement]) -> dict[int | None, bool]:
        if not any(evaluator.id == REFUSAL for evaluator in self.evaluators):
            judged = self._on_demand.judge(case, seen, [builtin(REFUSAL, Level.TRACE, 1)])
        return {j.turn: j.value > 0.5 for j in judged if j.evaluator == REFUSAL and j.value is not None}

    def notes(self, cases: Sequence[Case]) -> Iterator[str]:
        if not self._has_local_judge:
            yield from unread_ground_truth(cases, self.evaluators)


def unread_ground_truth(cases: Sequence[Case], evaluators: Sequence[Evaluator]) -> Iterator[str]:
    """Notes on expectations that no evaluator reads, which would otherwise look as if they had been met."""
    read = {kind for evaluator in evaluators for kind in evaluator.reads}
    expected = sum(any(step.expected for step in case.steps) for case in cases)
    asserted = sum(bool(case.scenario.assertions) for case in cases if case.converses)
    for kind, reader, count in (
        ("expected_response", "Builtin.Correctness", expected),
        ("assertions", "Builtin.GoalSuccessRate", asserted),
    ):
        if count and kind not in read:
            remedy = f"{reader} would, and so would a local judge if model were set."
            yield f"No chosen evaluator reads {kind}, which {count} of the scenarios give. {remedy}"
