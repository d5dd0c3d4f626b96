"""A run's judgements, summed up for each evaluator, scenario and check."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from statistics import fmean

from gate.model.results import (
    PRECISION,
    CheckResult,
    Criterion,
    EvaluatorResult,
    Findings,
    Kind,
    ScenarioResult,
    Spread,
    Status,
    Trial,
    Verdict,
)
from gate.verdict.scores import (
    Bounded,
    due_of,
    is_hard,
    is_score,
    mean_of,
    rounded,
    trial_score,
    trial_verdict,
    verdict_of,
)
from gate.verdict.stats import pass_k, score_interval

Means = Mapping[str, Mapping[str, Bounded]]  # by evaluator, then by scenario


def evaluator_result(criterion: Criterion, means: Sequence[Bounded], findings: Findings) -> EvaluatorResult:
    """An evaluator's score and verdict, from the means of the scenarios that it applies to."""
    due = [judgement for scenario in findings.scenarios for judgement in due_of(scenario.judgements(), criterion.id)]
    counts = {"scored": sum(judgement.score is not None for judgement in due), "due": len(due)}
    if not means:
        return EvaluatorResult(**dict(criterion), status="not covered", score=None, worst=None, best=None, **counts)
    mean = rounded(mean_of(means))
    status = mean.against(criterion.threshold) if criterion.averaged else verdict_of(due)
    spread = _spread(criterion, means, findings.scenarios) if mean.score is not None else Spread()
    if criterion.averaged and spread.interval and findings.run.gate_on == "interval":
        status = Bounded(mean.score, *spread.interval).against(criterion.threshold)
    return EvaluatorResult(**dict(criterion), status=status, spread=spread, **mean._asdict(), **counts)


def _spread(criterion: Criterion, means: Sequence[Bounded], scenarios: Sequence[ScenarioResult]) -> Spread:
    """How far a score can be trusted. Repeats steady a scenario's score, and do not count as more scenarios."""
    low, high = score_interval([m.worst for m in means])[0], score_interval([m.best for m in means])[1]
    tallies: dict[str, Counter[Verdict]] = defaultdict(Counter)
    by_repeat: dict[int, list[float]] = defaultdict(list)
    for scenario in (s for s in scenarios if len(s.trials) > 1 and due_of(s.judgements(), criterion.id)):
        for trial in scenario.trials:
            tallies[scenario.id][trial_verdict(trial, criterion)] += 1
            if (score := trial_score(trial, criterion.id)) and score.score is not None:
                by_repeat[trial.repeat].append(score.score)
    decided = [(tally[Verdict.PASS], tally.total()) for tally in tallies.values() if not tally[Verdict.INCONCLUSIVE]]
    k = min((tries for _, tries in decided), default=None)
    return Spread(
        interval=(round(low, PRECISION), round(high, PRECISION)),
        k=k,
        pass_k=k and round(pass_k(decided, k), PRECISION),
        flaky=tuple(name for name, tally in tallies.items() if tally[Verdict.PASS] and tally[Verdict.FAIL]),
        by_repeat=tuple(round(fmean(scores), PRECISION) for _, scores in sorted(by_repeat.items())),
    )


def scenario_result(scenario: ScenarioResult, averaged: Mapping[str, Criterion], means: Means) -> ScenarioResult:
    """The scenario with its own scores and verdict filled in."""
    own = {name: rounded(by_scenario[scenario.id]) for name, by_scenario in means.items() if scenario.id in by_scenario}
    verdicts = [mean.against(averaged[name].threshold) for name, mean in own.items() if name in averaged]
    verdicts.append(verdict_of(judgement for judgement in scenario.judgements() if is_hard(judgement, averaged)))
    alone = [_verdict_alone(trial, averaged) for trial in scenario.trials]
    return scenario.replace(
        status=Verdict.worst(verdicts),
        scores={name: mean.score for name, mean in own.items()},
        passed=alone.count(Verdict.PASS),
        failed=alone.count(Verdict.FAIL),
    )


def _verdict_alone(trial: Trial, averaged: Mapping[str, Criterion]) -> Verdict:
    hard = verdict_of(judgement for judgement in trial.judgements if is_hard(judgement, averaged))
    return Verdict.worst([hard, *(trial_verdict(trial, criterion) for criterion in averaged.values())])


def check_results(scenarios: Sequence[ScenarioResult], evaluators: Container[str]) -> tuple[CheckResult, ...]:
    """The counts of each check and assertion, which is whatever judged and is none of these evaluators."""
    counts: dict[tuple[Kind, str, bool, bool], Counter[Status]] = defaultdict(Counter)
    for j in (judgement for scenario in scenarios for judgement in scenario.judgements()):
        if not (j.evaluator in evaluators and is_score(j)):
            counts[j.kind, j.evaluator, j.advisory, j.in_pass_rate][j.status] += 1
    return tuple(
        CheckResult(
            id=name,
            kind=kind,
            advisory=advisory,
            in_pass_rate=in_pass_rate,
            passed=statuses[Status.PASS],
            failed=statuses[Status.FAIL],
            missing=statuses[Status.ERROR] + statuses[Status.UNDETERMINED],
        )
        for (kind, name, advisory, in_pass_rate), statuses in sorted(counts.items())
    )
