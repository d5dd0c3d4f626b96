"""Means of judgements. A missing score is neither dropped nor counted as zero: it is bounded."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from gate.model.results import CHECKS, PRECISION, Criterion, Judgement, Kind, ScenarioResult, Status, Trial, Verdict

_NOT_APPLICABLE, _CODE = Status.NOT_APPLICABLE, Kind.CODE  # Python 3.11 is slow to look up an enum's members


class Bounded(NamedTuple):
    """A mean, and what it would be with every missing score at 0 and at 1."""

    score: float | None  # over what was scored
    worst: float
    best: float

    def against(self, threshold: float) -> Verdict:
        """The verdict on this mean, which is decided only if the missing scores could not change it."""
        if self.best < threshold:
            return Verdict.FAIL
        return Verdict.PASS if self.worst >= threshold and self.score is not None else Verdict.INCONCLUSIVE


def mean_of(parts: Sequence[Bounded]) -> Bounded:
    if len(parts) == 1:
        return parts[0]
    known = [part.score for part in parts if part.score is not None]
    worst, best = fmean(part.worst for part in parts), fmean(part.best for part in parts)
    return Bounded(fmean(known) if known else None, worst, best)


@lru_cache(1000)
def rounded(mean: Bounded) -> Bounded:
    return Bounded(
        mean.score and round(mean.score, PRECISION), round(mean.worst, PRECISION), round(mean.best, PRECISION)
    )


def due_of(judgements: Iterable[Judgement], evaluator: str) -> list[Judgement]:
    """The judgements of an evaluator that have a score, or should have had one."""
    return [j for j in judgements if j.evaluator == evaluator and _is_due(j)]


def _is_due(judgement: Judgement) -> bool:
    return judgement.status is not _NOT_APPLICABLE and is_score(judgement)


def is_score(judgement: Judgement) -> bool:
    """Whether the judgement can be an evaluator's, and is not that of a check with an evaluator's name."""
    if judgement.evaluator == CHECKS:
        return judgement.is_pass_rate or judgement.kind is Kind.QUALITY
    return judgement.kind is not _CODE


def trial_score(trial: Trial, evaluator: str) -> Bounded | None:
    """The mean over a trial's turns or tool calls, or None if the evaluator does not apply to it."""
    scores = [judgement.score for judgement in due_of(trial.judgements, evaluator)]
    return _bounded_mean(*scores) if scores else None


@lru_cache(1000)  # judges give few different scores
def _bounded_mean(*scores: float | None) -> Bounded:
    return mean_of([Bounded(None, 0, 1) if score is None else Bounded(score, score, score) for score in scores])


def means_by_evaluator(scenarios: Iterable[ScenarioResult]) -> defaultdict[str, dict[str, Bounded]]:
    """For each evaluator, the mean of each scenario that it applies to, by the scenario's id."""
    means: defaultdict[str, dict[str, Bounded]] = defaultdict(dict)
    for scenario in scenarios:
        for evaluator, mean in means_over(scenario.trials).items():
            means[evaluator][scenario.id] = mean
    return means


def means_over(trials: Iterable[Trial]) -> dict[str, Bounded]:
    """Each evaluator's mean over the turns or tool calls of a trial, and then over the trials that it applies to."""
    by_trial: dict[str, list[Bounded]] = {}
    for trial in trials:
        scores: dict[str, list[float | None]] = {}
        for judgement in filter(_is_due, trial.judgements):
            scores.setdefault(judgement.evaluator, []).append(judgement.score)
        for evaluator, own in scores.items():
            by_trial.setdefault(evaluator, []).append(_bounded_mean(*own))
    return {evaluator: mean_of(parts) for evaluator, parts in by_trial.items()}


def is_hard(judgement: Judgement, averaged: Container[str]) -> bool:
    """Whether the judgement can fail the run alone. `averaged` holds the ids of the evaluators that cannot."""
    if judgement.advisory or judgement.in_pass_rate or judgement.is_pass_rate:
        return False
    return not (judgement.kind is Kind.QUALITY and judgement.evaluator in averaged)


def verdict_of(judgements: Iterable[Judgement]) -> Verdict:
    """The verdict on judgements that must all pass."""
    return Verdict.worst(judgement.status.verdict for judgement in judgements)


def trial_verdict(trial: Trial, criterion: Criterion) -> Verdict:
    """How one trial alone fares with an evaluator. However low a pass rate is, a failed check fails its trial."""
    score = trial_score(trial, criterion.id) if criterion.averaged and criterion.kind is Kind.QUALITY else None
    return rounded(score).against(criterion.threshold) if score else verdict_of(due_of(trial.judgements, criterion.id))


def verdicts_by_gate(trials: Sequence[Trial], averaged: Mapping[str, Criterion]) -> dict[str, Verdict]:
    """The verdict of each evaluator and hard gate that applies to some trials of one scenario."""
    means = means_over(trials)
    found = {name: rounded(means[name]).against(c.threshold) for name, c in averaged.items() if name in means}
    for j in (j for trial in trials for j in trial.judgements if is_hard(j, averaged)):
        found[j.evaluator] = Verdict.worst([found.get(j.evaluator, Verdict.PASS), j.status.verdict])
    return found


def shown(score: float | None, threshold: float | None = None) -> str:
    """A score as text: two decimals, or as many more as it takes not to round across the threshold."""
    if score is None:
        return "—"
    for digits in range(2, PRECISION + 1):
        short = round(score, digits)
        if short == score or (threshold is not None and (short >= threshold) == (score >= threshold)):
            break
    return f"{score:.{digits}f}"
