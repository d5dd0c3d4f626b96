"""All the judgements of one trial: its checks, its evaluators and its rubrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from gate.checks.run import run_check
from gate.checks.subject import Subject
from gate.checks.trajectory import IN_ORDER, MATCHERS, judge_trajectory
from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.judges.agentcore import AgentCoreJudge, unread_ground_truth
from gate.judges.cache import AnswerCache
from gate.judges.catalogue import Panel, parse_choices
from gate.judges.protocol import Judge
from gate.model.budget import Budget
from gate.model.errors import BadInput
from gate.model.results import Criterion, Judgement, Kind, Status, Trial, unmeasured
from gate.model.values import Json
from gate.replies.traced import differs_from_trace
from gate.suite.cases import Case, Dataset
from gate.suite.observation import ANSWERED, Observation, PlannedTrial

if TYPE_CHECKING:
    from gate.judges.evidence.rubric_judge import RubricJudge

REWRITTEN = (
    "The caller got another reply than the one in the trace, which is what the judge reads. If the handler "
    "rewrites replies on purpose, set `rewrites_replies: true` in the suite; if the reply is in a shape of "
    "your own, set reply-pointer."
)


class Scorer:
    """The checks and judges of one suite. Making one refuses a run that would measure nothing."""

    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        clients: Clients,
        answers: AnswerCache,
        judge: Judge | None = None,
        *,
        is_live: bool,
    ) -> None:
        """The dataset's cases already hold their rubrics' checks: see with_rubric_checks."""
        self._suite, self.budget = dataset.suite, Budget(settings.token_budget)
        wants_evaluators = settings.evaluators or any(case.converses for case in dataset.cases)
        named = [choice.id for choice in parse_choices(settings.evaluators)] if wants_evaluators else []
        self._trajectories = tuple(name for name in named if name in MATCHERS)
        if not judge and len(named) > len(self._trajectories):
            judge = AgentCoreJudge(settings.evaluators, settings.threshold, clients, self.budget, answers)
        self._judge = judge
        if not (judge or named or any(map(_has_checks, dataset.cases))):
            raise BadInput(
                "Nothing would be measured: there is no evaluator, check or rubric. Name an evaluator, or add a check."
            )
        self.rubrics: RubricJudge | None = None
        if any(case.rubrics or case.scenario.artifacts for case in dataset.cases):
            from gate.judges.evidence import rubric_judge

            self.rubrics = rubric_judge.RubricJudge(clients, dataset, self.budget, answers, is_live=is_live)

    def open(self) -> None:
        """Find out, before any prompt is paid for, whether the judges could answer."""
        if self._judge:
            self._judge.open()
        if self.rubrics:
            self.rubrics.prepare([criterion.id for criterion in self.criteria])

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return (*(self._judge.criteria if self._judge else ()), *Panel(trajectories=self._trajectories).criteria)

    @property
    def waits_on_services(self) -> bool:
        return bool(self._judge or (self.rubrics and self.rubrics.waits_on_services))

    @property
    def fingerprints(self) -> dict[str, str]:
        return self.rubrics.fingerprints if self.rubrics else {}

    def score(self, planned: PlannedTrial, seen: Observation) -> Trial:
        case, judge = _as_played(planned.case, seen), self._judge if planned.case.converses else None
        judged = cache(lambda: judge.judge(case, seen) if judge else [])
        refusals: dict[int | None, bool] = {}
        if judge and not seen.rejected and any(check.needs_refusal_judge for check in case.every_check):
            refusals = judge.refusals(case, seen, judged())
            refusals = {turn: refused for turn, refused in refusals.items() if turn not in self._rewritten(seen)}
        subject, checked = _subject_of(seen), list[Judgement]()
        if self.rubrics:
            subject, checked = self.rubrics.gather(case, seen, subject)
        checked += self._check(case, seen, subject, refusals)
        await_rubrics = self.rubrics.start(planned, seen, subject, checked) if self.rubrics else lambda: ([], None)
        scores = self._about_what_the_caller_got(judged(), seen)  # while the rubrics' judges are at work
        asserted, shown = await_rubrics()
        return _trial(planned, seen, (*seen.judgements, *checked, *scores, *asserted), shown)

    def unfinished(
        self, planned: PlannedTrial, seen: Observation, cause: str, *, detail: str = "", stopped: bool = False
    ) -> Trial:
        """A trial that was cut short. All that it was to be judged on is undecided, unless it has already failed."""
        case, unfinished = planned.case, replace(seen, unavailable=cause)
        subject, criteria = _subject_of(unfinished), self._judge.criteria if self._judge and case.converses else ()
        judgements = [unmeasured(ANSWERED, cause, detail=detail), *self._check(case, unfinished, subject, {})]
        judgements += [unmeasured(criterion.id, cause, Kind.QUALITY) for criterion in criteria]
        judgements += self.rubrics.start(planned, unfinished, subject, ())()[0] if self.rubrics else []
        return _trial(planned, seen, tuple(j.replace(stopped=stopped and j.status.missing) for j in judgements))

    def _check(
        self, case: Case, seen: Observation, subject: Subject, refusals: dict[int | None, bool]
    ) -> Iterator[Judgement]:
        subject = replace(subject, judged_a_refusal=refusals.get(len(seen.turns)))
        for number, step in enumerate(case.steps, 1):
            if not step.checks:
                continue
            of_turn = replace(
                subject,
                # After a rejection no more turns are sent, and it stands as the answer to all of them.
                turns=seen.turns[number - 1 : number] or (seen.turns[-1:] if seen.rejected else ()),
                abandoned=tuple(turn for turns in seen.abandoned for turn in turns[number - 1 : number]),
                judged_a_refusal=refusals.get(number),
            )
            yield from (run_check(check, of_turn, unavailable=seen.unavailable, turn=number) for check in step.checks)
        yield from (run_check(check, subject, unavailable=seen.unavailable) for check in case.checks)
        expected = case.scenario.expected_trajectory
        if expected is not None and case.converses:
            yield from (judge_trajectory(name, expected, subject) for name in self._trajectories or [IN_ORDER])

    def _rewritten(self, seen: Observation) -> set[int]:
        """The turns, from 1, whose reply is not the one that a judge reads in the trace."""
        if self._suite.rewrites_replies or seen.gap:
            return set()
        return {number for number, turn in enumerate(seen.turns, 1) if not turn.rejected and differs_from_trace(turn)}

    def _about_what_the_caller_got(self, judged: list[Judgement], seen: Observation) -> list[Judgement]:
        """Take the score from each judgement of a trace whose answer the caller did not get."""
        if not judged or not (rewritten := self._rewritten(seen)):
            return judged
        undetermined = {"status": Status.UNDETERMINED, "score": None, "cause": REWRITTEN, "reason": REWRITTEN}
        return [
            j.replace(**undetermined) if j.score is not None and j.turn in (None, *rewritten) else j for j in judged
        ]

    def notes(self, cases: Sequence[Case]) -> Iterator[str]:
        yield from self._judge.notes(cases) if self._judge else unread_ground_truth(cases, ())
        if self._suite.evaluators:
            yield "The suite's own evaluators key is another tool's and is not run. The evaluators input chooses them."
        if self.rubrics:
            yield from self.rubrics.notes()


def _has_checks(case: Case) -> bool:
    scenario = case.scenario
    return bool(case.every_check or case.rubrics or scenario.artifacts or scenario.expected_trajectory is not None)


def _as_played(case: Case, seen: Observation) -> Case:
    return replace(case, stored_steps=seen.steps) if seen.steps else case


def _subject_of(seen: Observation) -> Subject:
    abandoned = tuple(turn for turns in seen.abandoned for turn in turns)
    return Subject(seen.turns, untraced=seen.gap, abandoned=abandoned, abandoned_gap=seen.abandoned_gap)


def _trial(planned: PlannedTrial, seen: Observation, judgements: tuple[Judgement, ...], subject: Json = None) -> Trial:
    return Trial(
        repeat=planned.repeat,
        session_ids=tuple(session.id for session in seen.sessions),
        turns=seen.turns,
        judgements=judgements,
        notes=tuple(dict.fromkeys(seen.notes + ((seen.gap,) if seen.gap else ()))),
        subject=subject,
    )
