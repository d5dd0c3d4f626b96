"""All the judgements of one trial: its checks, its evaluators and its rubrics."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gate.checks.base import Check
from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.checks.syntax import CHECKS
from gate.checks.text import Contains, ContainsAny, Number
from gate.checks.trajectory import IN_ORDER, MATCHERS, judge_trajectory
from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.judges import local
from gate.judges.agentcore import AgentCoreJudge, unread_ground_truth
from gate.judges.cache import AnswerCache
from gate.judges.catalogue import ChosenEvaluators, parse_choices
from gate.judges.protocol import Judge
from gate.model.budget import Budget
from gate.model.errors import BadInput
from gate.model.results import Criterion, Judgement, Kind, Status, Trial, unmeasured
from gate.model.stand_ins import has_stand_in
from gate.model.values import Json
from gate.replies.traced import differs_from_trace
from gate.suite.cases import Case, Dataset
from gate.suite.observation import ANSWERED, Observation, PlannedTrial
from gate.verdict.pass_rate import from_check, pass_rate_criteria, with_pass_rate
from gate.verdict.scores import is_hard
from gate.verdict.stubs import judge_stubs

if TYPE_CHECKING:
    from gate.judges.evidence.rubric_judge import RubricJudge
    from gate.judges.local.judge import LocalJudge

REWRITTEN = (
    "The caller's reply differs from the one in the trace, which is what the judge reads. If the handler "
    "rewrites replies on purpose, set `rewrites_replies: true` in the suite; if the reply is in a shape of "
    "your own, set reply-pointer."
)
PARTLY_REDACTED = "Part of this trace was redacted when it was saved, so no judge can score it. Run the scenario again."
SKIPPED = "It was skipped, since the run was already sure to fail."
_DECIDED = (Status.PASS, Status.FAIL)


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
        project: Path | None = None,
    ) -> None:
        """The dataset's cases already hold their rubrics' checks: see with_rubric_checks.

        `project` is the folder that may hold the local judge's admission record. Without it there is no local judge.
        """
        self._suite, self._is_live, self.budget = dataset.suite, is_live, Budget(settings.token_budget)
        wants_evaluators = settings.evaluators or (any(c.converses for c in dataset.cases) and not settings.spans_off)
        named = [choice.id for choice in parse_choices(settings.evaluators)] if wants_evaluators else []
        self.evaluator_ids = named
        self._trajectories = tuple(name for name in named if name in MATCHERS)
        self._local: LocalJudge | None = None
        if project and local.is_wanted(settings, project, dataset.cases):
            from gate.judges.local import judge as local_judge

            self._local = local_judge.LocalJudge(settings, project, dataset.cases, clients, self.budget, answers)
        if not judge and len(named) > len(self._trajectories):
            judge = AgentCoreJudge(
                settings.evaluators,
                settings.threshold,
                clients,
                self.budget,
                answers,
                has_local_judge=bool(self._local),
            )
        self._judge = judge
        if not (judge or named or self._local or any(map(_has_checks, dataset.cases))):
            raise BadInput(
                "Nothing would be measured: there is no evaluator, check or rubric. Name an evaluator, add a check, "
                "or set model to judge expected and assertions."
            )
        self.rubrics: RubricJudge | None = None
        if any(case.rubrics or case.scenario.artifacts for case in dataset.cases):
            from gate.judges.evidence import rubric_judge

            self.rubrics = rubric_judge.RubricJudge(clients, dataset, self.budget, answers, is_live=is_live)

    def open(self) -> None:
        """Find out, before any prompt is paid for, whether the judges could answer."""
        if self._judge:
            self._judge.open()
        if self._local:
            self._local.prepare(self._judge.reads if isinstance(self._judge, AgentCoreJudge) else ())
        if self.rubrics:
            self.rubrics.prepare([criterion.id for criterion in self.criteria])

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        judged = self._judge.criteria if self._judge else ()
        return (*judged, *ChosenEvaluators(trajectories=self._trajectories).criteria, *pass_rate_criteria(self._suite))

    @property
    def waits_on_services(self) -> bool:
        return bool(self._judge or self._local or (self.rubrics and self.rubrics.waits_on_services))

    @property
    def fingerprints(self) -> dict[str, str]:
        of_rubrics = self.rubrics.fingerprints if self.rubrics else {}
        return of_rubrics | (self._local.fingerprints if self._local else {})

    def score(self, planned: PlannedTrial, seen: Observation) -> Trial:
        case, judge = _as_played(planned.case, seen), self._judge if planned.case.converses else None
        await_local = self._local.start(case, planned.repeat, seen) if self._local else list
        judged = cache(lambda: judge.judge(case, seen) if judge else [])
        refusals: dict[int | None, bool] = {}
        if judge and not seen.rejected and any(check.needs_refusal_judge for check in case.every_check):
            refusals = judge.refusals(case, seen, judged())
            refusals = {turn: refused for turn, refused in refusals.items() if turn not in self._rewritten(seen)}
        subject, checked = _subject_of(seen), list[Judgement]()
        if self.rubrics:
            subject, checked = self.rubrics.gather(case, seen, subject)
        checked += [*judge_stubs(case, seen), *self._check(case, seen, subject, refusals)]
        # Under a pass rate a failed check may be tolerated, so it is no reason to spare the judge.
        decisive = checked if self._suite.pass_rate is None else ()
        await_rubrics = self.rubrics.start(planned, seen, subject, decisive) if self.rubrics else lambda: ([], None)
        scores = self._about_what_the_caller_got(judged(), seen)  # while the rubrics' judges are at work
        asserted, shown = await_rubrics()
        judgements = [*scores, *asserted, *await_local()]
        if judgements and not self._is_live and _hides_text_from_judges(seen, checked):
            judgements = [_undetermined(j, PARTLY_REDACTED) if j.status in _DECIDED else j for j in judgements]
        return self._trial(planned, seen, (*seen.judgements, *checked, *judgements), shown)

    def checked(self, case: Case, seen: Observation) -> Iterator[Judgement]:
        """The judgements that code alone makes. No judge is asked."""
        case, subject = _as_played(case, seen), _subject_of(seen)
        yield from (*seen.judgements, *judge_stubs(case, seen))
        if self.rubrics:
            subject, gathered = self.rubrics.gather(case, seen, subject)
            yield from gathered
        yield from self._check(case, seen, subject, {}, lambda check: not check.needs_refusal_judge)

    def failed_on_replies(self, planned: PlannedTrial, seen: Observation) -> list[Judgement]:
        """The hard gates that a conversation fails on its replies alone, before its spans are in."""
        case, is_joined = _as_played(planned.case, seen), any(turn.provisional == "joined" for turn in seen.turns)

        def is_certain(check: Check) -> bool:
            gates_alone = check.always_gates or case.scenario.critical or self._suite.pass_rate is None
            # The trace may cut the start off a joined stream, which cannot bring in a phrase that all of it lacks.
            is_settled = not is_joined or check.forbids or isinstance(check, Contains | ContainsAny | Number)
            return gates_alone and is_settled and not (check.needs_trace or check.needs_artifacts)

        # The trace may also show that all of the JSON is the answer, and not just the text that was unwrapped from it.
        whole = tuple(t.replace(reply=t.body) if t.provisional == "unwrapped" and t.body else t for t in seen.turns)
        readings = (_subject_of(seen), _subject_of(replace(seen, turns=whole)))
        judged = zip(*(self._check(case, seen, subject, {}, is_certain) for subject in readings), strict=True)
        return [one for one, other in judged if one.status is other.status is Status.FAIL]

    def failed_hard_gates(self, trial: Trial) -> list[Judgement]:
        """The judgements of a scored trial that fail the run alone."""
        failed = [judgement for judgement in trial.judgements if judgement.status is Status.FAIL]
        return [j for j in failed if is_hard(j, [criterion.id for criterion in self.criteria if criterion.averaged])]

    def skipped(self, planned: PlannedTrial) -> Trial:
        return self.unfinished(planned, Observation(), SKIPPED, stopped=True).replace(skipped=True)

    def unfinished(
        self, planned: PlannedTrial, seen: Observation, cause: str, *, detail: str = "", stopped: bool = False
    ) -> Trial:
        """A trial that was cut short. All that it was to be judged on is undecided, unless it has already failed."""
        case, unfinished = planned.case, replace(seen, unavailable=cause)
        subject, criteria = _subject_of(unfinished), self._judge.criteria if self._judge and case.converses else ()
        judgements = [unmeasured(ANSWERED, cause, detail=detail), *self._check(case, unfinished, subject, {})]
        judgements += judge_stubs(case, unfinished)
        judgements += [unmeasured(criterion.id, cause, Kind.QUALITY) for criterion in criteria]
        judgements += self.rubrics.start(planned, unfinished, subject, ())()[0] if self.rubrics else []
        judgements += self._local.start(case, planned.repeat, unfinished)() if self._local else []
        return self._trial(planned, seen, tuple(j.replace(stopped=stopped and j.status.missing) for j in judgements))

    def _check(
        self,
        case: Case,
        seen: Observation,
        subject: TrialSubject,
        refusals: dict[int | None, bool],
        wanted: Callable[[Check], bool] = bool,
    ) -> Iterator[Judgement]:
        subject = replace(subject, judged_a_refusal=refusals.get(len(seen.turns)))
        for number, step in enumerate(case.steps, 1):
            if not step.checks:
                continue
            of_turn = replace(
                subject,
                # After a rejection no more turns are sent, and it counts as the answer to all of them.
                turns=seen.turns[number - 1 : number] or (seen.turns[-1:] if seen.rejected else ()),
                abandoned=tuple(turn for turns in seen.abandoned for turn in turns[number - 1 : number]),
                judged_a_refusal=refusals.get(number),
            )
            yield from (
                from_check(run_check(check, of_turn, unavailable=seen.unavailable, turn=number), check)
                for check in filter(wanted, step.checks)
            )
        yield from (
            from_check(run_check(check, subject, unavailable=seen.unavailable), check)
            for check in filter(wanted, case.checks)
        )
        expected = case.scenario.expected_trajectory
        if expected is not None and case.converses:
            yield from (
                judge_trajectory(name, expected, subject, case.every_check) for name in self._trajectories or [IN_ORDER]
            )

    def _rewritten(self, seen: Observation) -> set[int]:
        """The turns, from 1, whose reply is not the one that a judge reads in the trace."""
        if self._suite.rewrites_replies or seen.gap:
            return set()
        return {number for number, turn in enumerate(seen.turns, 1) if not turn.rejected and differs_from_trace(turn)}

    def _about_what_the_caller_got(self, judged: list[Judgement], seen: Observation) -> list[Judgement]:
        """Take the score from each judgement of a trace whose answer the caller did not get."""
        if not judged or not (rewritten := self._rewritten(seen)):
            return judged
        return [
            _undetermined(j, REWRITTEN) if j.score is not None and j.turn in (None, *rewritten) else j for j in judged
        ]

    def _trial(
        self, planned: PlannedTrial, seen: Observation, judgements: tuple[Judgement, ...], subject: Json = None
    ) -> Trial:
        gap = (seen.gap,) if seen.gap and seen.gap != seen.untraced else ()
        trial = Trial(
            repeat=planned.repeat,
            session_ids=tuple(session.id for session in seen.sessions),
            abandoned_tries=len(seen.abandoned),
            turns=seen.turns,
            judgements=judgements,
            notes=tuple(dict.fromkeys(seen.notes + gap)),
            subject=subject,
            simulation=seen.simulation,
            traced=bool(seen.sessions) and not seen.gap and not seen.rejected,
        )
        return with_pass_rate(trial, planned.case, self._suite)

    def notes(self, cases: Sequence[Case]) -> Iterator[str]:
        if self._judge:
            yield from self._judge.notes(cases)
        if self._local:
            yield from self._local.notes()
        elif not self._judge:
            yield from unread_ground_truth(cases, ())
        if self._suite.evaluators:
            yield "The suite's own evaluators key is another tool's and is not run. The evaluators input chooses them."
        if self.rubrics:
            yield from self.rubrics.notes()


def _undetermined(judgement: Judgement, cause: str) -> Judgement:
    return judgement.replace(status=Status.UNDETERMINED, score=None, cause=cause, reason=cause, evidence=())


def _hides_text_from_judges(seen: Observation, checked: Sequence[Judgement]) -> bool:
    """Whether a saved trace lacks text that its judges would have read. A leak fails the trial either way."""
    has_leaked = any(j.status is Status.FAIL and j.label in CHECKS and CHECKS[j.label].forbids for j in checked)
    return not has_leaked and any(has_stand_in(turn.model_dump_json()) for turn in seen.turns)


def _has_checks(case: Case) -> bool:
    scenario = case.scenario
    return bool(case.every_check or case.rubrics or scenario.artifacts or scenario.expected_trajectory is not None)


def _as_played(case: Case, seen: Observation) -> Case:
    return replace(case, stored_steps=seen.steps) if seen.steps else case


def _subject_of(seen: Observation) -> TrialSubject:
    abandoned = tuple(turn for turns in seen.abandoned for turn in turns)
    return TrialSubject(seen.turns, untraced=seen.gap, abandoned=abandoned, abandoned_gap=seen.abandoned_gap)
