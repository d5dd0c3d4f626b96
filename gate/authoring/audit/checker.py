"""A run's own checks, carried out with no agent, model or account."""

from collections.abc import Iterator
from dataclasses import replace

from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.engine.scorer import Scorer
from gate.judges.cache import AnswerCache
from gate.judges.protocol import Judge
from gate.model.results import Criterion, Judgement
from gate.suite.cases import Case, Dataset
from gate.suite.observation import Observation


class _NoJudge(Judge):
    """Takes the place of AgentCore's evaluators, and scores nothing."""

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return ()

    def judge(self, case: Case, seen: Observation) -> list[Judgement]:
        return []


class Checker:
    """The part of a run's scorer that makes no request."""

    def __init__(self, settings: Settings, dataset: Dataset, clients: Clients) -> None:
        self._scorer = Scorer(settings, dataset, clients, AnswerCache(), _NoJudge(), is_live=False)
        self._remote_rubrics: set[str] = set()
        self._judged_rubrics: set[str] = set()
        self._remote_artifacts: set[str] = set()
        if self._scorer.rubrics:
            self._survey_rubrics(dataset)

    def _survey_rubrics(self, dataset: Dataset) -> None:
        from gate.judges.evidence.artifacts import is_remote
        from gate.judges.evidence.rubric import load_rubrics

        for name, file in load_rubrics(dataset).items():
            if any(map(is_remote, file.rubric.sources.values())):
                self._remote_rubrics.add(name)
            if file.rubric.gating:
                self._judged_rubrics.add(name)
        addresses = (address for case in dataset.cases for address in case.scenario.artifacts.values())
        self._remote_artifacts = set(filter(is_remote, addresses))

    @property
    def evaluator_ids(self) -> list[str]:
        return self._scorer.evaluator_ids

    def has_rubric_judge(self, case: Case) -> bool:
        """Whether a rubric's judge could fail the scenario."""
        return not self._judged_rubrics.isdisjoint(case.rubrics)

    def needs_account(self, case: Case) -> bool:
        """Whether the scenario's checks may read an artifact or a source that is kept in AWS."""
        return self._names_remote_files(case) and any(check.needs_artifacts for check in case.every_check)

    def judgements(self, case: Case, seen: Observation) -> Iterator[Judgement]:
        """Each judgement that code makes of a conversation. They are made only as they are asked for."""
        if self._names_remote_files(case):
            case = replace(case, rubrics=(), scenario=case.scenario.replace(artifacts={}))
        return self._scorer.checked(case, seen)

    def _names_remote_files(self, case: Case) -> bool:
        has_remote_artifact = not self._remote_artifacts.isdisjoint(case.scenario.artifacts.values())
        return has_remote_artifact or not self._remote_rubrics.isdisjoint(case.rubrics)
