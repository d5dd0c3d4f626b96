"""All the judgements of one trial."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from gate.checks.run import run_check
from gate.checks.subject import Subject
from gate.checks.trajectory import IN_ORDER, judge_trajectory
from gate.engine.context import Context
from gate.judges.catalogue import Panel, assemble, builtin, parse_choices
from gate.judges.evaluator import REFUSAL, Level
from gate.judges.managed import OnDemand
from gate.model.errors import BadInput
from gate.model.results import Judgement, Status, Trial
from gate.model.values import Json
from gate.suite.cases import Case, Dataset
from gate.suite.observation import Observation, PlannedTrial

if TYPE_CHECKING:
    from gate.judges.evidence.rubric_judge import RubricJudge


class Scorer:
    def __init__(self, context: Context, dataset: Dataset) -> None:
        """The exam's cases already hold their rubrics' checks: see with_rubric_checks."""
        self._context, self._dataset = context, dataset
        self._on_demand = OnDemand(context)
        self.panel = Panel()
        self._wants_evaluators = bool(context.settings.evaluators) or any(case.converses for case in dataset.cases)
        has_checks = any(
            case.every_check or case.rubrics or case.scenario.artifacts or case.scenario.expected_trajectory is not None
            for case in dataset.cases
        )
        if not (parse_choices(context.settings.evaluators) and self._wants_evaluators) and not has_checks:
            raise BadInput(
                "Nothing would be measured: there is no evaluator, check or rubric. Name an evaluator, or add a check."
            )
        self._rubric_judge: RubricJudge | None = None
        if any(case.rubrics or case.scenario.artifacts for case in dataset.cases):
            from gate.judges.evidence import rubric_judge

            self._rubric_judge = rubric_judge.RubricJudge(context, dataset)

    def prepare(self) -> None:
        settings = self._context.settings
        if self._wants_evaluators:
            self.panel = assemble(settings.evaluators, settings.threshold, self._context.aws)
        if self.panel.managed:
            self._on_demand.prepare()
        if self._rubric_judge:
            self._rubric_judge.prepare([criterion.id for criterion in self.panel.criteria])

    @property
    def waits_on_services(self) -> bool:
        return bool(self.panel.managed or (self._rubric_judge and self._rubric_judge.waits_on_services))

    @property
    def fingerprints(self) -> dict[str, str]:
        return self._rubric_judge.fingerprints if self._rubric_judge else {}

    def score(self, job: PlannedTrial, seen: Observation) -> Trial:
        case = replace(job.case, stored_steps=seen.steps) if seen.steps else job.case
        managed = cache(lambda: self._on_demand.judge(case, seen, self.panel.managed) if case.converses else [])
        rubric_judge = self._rubric_judge
        subject, found = (
            rubric_judge.gather(case, seen) if rubric_judge else (Subject(seen.turns, untraced=seen.gap), [])
        )
        checked = [*found, *self._check(case, seen, subject, self._refusals(case, seen, managed))]
        assertions = rubric_judge.start(job, seen, subject, checked) if rubric_judge else lambda: ([], None)
        judged = managed()  # while the rubrics' judges are at work
        asserted, shown = assertions()
        return trial_of(
            job, seen, (*seen.judgements, *checked, *_leaks_in_earlier_tries(case, seen), *judged, *asserted), shown
        )

    def _check(
        self, case: Case, seen: Observation, subject: Subject, refusals: dict[int | None, bool]
    ) -> Iterator[Judgement]:
        subject = replace(subject, judged_a_refusal=refusals.get(len(seen.turns)))
        for number, step in enumerate(case.steps, 1):
            # After a rejection no more turns are sent, and it stands as the answer to all of them.
            turns = seen.turns[number - 1 : number] or seen.turns[-1:]
            for check in step.checks:
                of_turn = replace(subject, turns=turns, judged_a_refusal=refusals.get(number))
                yield run_check(
                    check, of_turn, unavailable=seen.unavailable or subject.withheld_from(check), turn=number
                )
        for check in case.checks:
            yield run_check(check, subject, unavailable=seen.unavailable or subject.withheld_from(check))
        expected = case.scenario.expected_trajectory
        if expected is not None and case.converses:
            yield from (judge_trajectory(name, expected, subject) for name in self.panel.trajectories or [IN_ORDER])

    def _refusals(
        self, case: Case, seen: Observation, managed: Callable[[], list[Judgement]]
    ) -> dict[int | None, bool]:
        """By turn. A run that uses managed evaluators asks Builtin.Refusal where a check needs it."""
        needed = case.converses and not seen.rejected and any(c.refused and not c.message for c in case.every_check)
        if not needed or not self.panel.managed:
            return {}
        named = any(evaluator.id == REFUSAL for evaluator in self.panel.managed)
        judged = managed() if named else self._on_demand.judge(case, seen, [builtin(REFUSAL, Level.TRACE, 1)])
        return {j.turn: j.value > 0.5 for j in judged if j.evaluator == REFUSAL and j.value is not None}

    def notes(self, cases: list[Case]) -> Iterator[str]:
        """Expectations that nothing reads would otherwise look as if they had been met."""
        read = {kind for evaluator in self.panel.managed for kind in evaluator.reads}
        unread = {
            "expected_response": (
                "Builtin.Correctness",
                sum(any(step.expected for step in case.steps) for case in cases),
            ),
            "assertions": (
                "Builtin.GoalSuccessRate",
                sum(bool(case.scenario.assertions) for case in cases if case.converses),
            ),
        }
        for kind, (reader, count) in unread.items():
            if count and kind not in read:
                yield f"No chosen evaluator reads {kind}, which {count} of the scenarios give. {reader} would."
        if self._dataset.suite.evaluators:
            yield "The suite's own evaluators key is another tool's and is not run. The evaluators input chooses them."
        if self._rubric_judge:
            yield from self._rubric_judge.notes()


def _leaks_in_earlier_tries(case: Case, seen: Observation) -> Iterator[Judgement]:
    """A second try makes up for a crash, and not for what was said before it."""
    for turns in filter(None, seen.abandoned):
        scopes = [
            (case.checks, turns),
            *((step.checks, (turn,)) for step, turn in zip(case.steps, turns, strict=False)),
        ]
        for check, said in ((check, said) for checks, said in scopes for check in checks):
            forbids = (check.not_contains or check.not_matches) and check.at is None
            if forbids and (judgement := run_check(check, Subject(said))).status is Status.FAIL:
                yield judgement.replace(reason=f"In a try that broke down: {judgement.reason}")


def trial_of(job: PlannedTrial, seen: Observation, judgements: tuple[Judgement, ...], subject: Json = None) -> Trial:
    notes = seen.notes + ((seen.gap,) if seen.gap else ())
    sessions = tuple(session.id for session in seen.sessions)
    return Trial(
        repeat=job.repeat,
        session_ids=sessions,
        turns=seen.turns,
        judgements=judgements,
        notes=tuple(dict.fromkeys(notes)),
        subject=subject,
    )
