"""Means of judgements. A missing score is neither dropped nor counted as zero: it is bounded."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from gate.model.results import PRECISION, Criterion, Judgement, Kind, ScenarioResult, Status, Trial

Outcome = Literal["pass", "fail", "inconclusive"]


class Bounded(NamedTuple):
    score: float | None  # over what was scored
    worst: float
    best: float

    def against(self, threshold: float) -> Outcome:
        if self.best < threshold:
            return "fail"
        return "pass" if self.worst >= threshold and self.score is not None else "inconclusive"


def mean_of(parts: Sequence[Bounded]) -> Bounded:
    if len(parts) == 1:
        return parts[0]
    known = [part.score for part in parts if part.score is not None]
    worst, best = fmean(part.worst for part in parts), fmean(part.best for part in parts)
    return Bounded(fmean(known) if known else None, worst, best)


def rounded(mean: Bounded) -> Bounded:
    return Bounded(
        mean.score and round(mean.score, PRECISION), round(mean.worst, PRECISION), round(mean.best, PRECISION)
    )


def due_of(judgements: Iterable[Judgement], evaluator: str) -> list[Judgement]:
    return [
        j
        for j in judgements
        if j.evaluator == evaluator and j.status is not Status.NOT_APPLICABLE and j.kind is not Kind.CODE
    ]


def trial_score(trial: Trial, evaluator: str) -> Bounded | None:
    scores = [
        Bounded(None, 0, 1) if j.score is None else Bounded(j.score, j.score, j.score)
        for j in due_of(trial.judgements, evaluator)
    ]
    return mean_of(scores) if scores else None


def trial_scores(scenario: ScenarioResult, evaluator: str) -> list[Bounded]:
    """For each repeat that the evaluator applies to, the mean over its turns or tool calls."""
    return [score for trial in scenario.trials if (score := trial_score(trial, evaluator))]


def scenario_means(scenarios: Iterable[ScenarioResult], evaluator: str) -> dict[str, Bounded]:
    """By id, for the scenarios that the evaluator applies to."""
    return {s.id: mean_of(scores) for s in scenarios if (scores := trial_scores(s, evaluator))}


def is_hard(judgement: Judgement, averaged: Iterable[str]) -> bool:
    return not judgement.advisory and not (judgement.kind is Kind.QUALITY and judgement.evaluator in averaged)


def outcome_of(judgements: Iterable[Judgement]) -> Outcome:
    statuses = {judgement.status for judgement in judgements}
    return "fail" if Status.FAIL in statuses else "inconclusive" if any(s.missing for s in statuses) else "pass"


def worst_of(outcomes: Iterable[Outcome]) -> Outcome:
    found = set(outcomes)
    return "fail" if "fail" in found else "inconclusive" if "inconclusive" in found else "pass"


def outcomes_of(trials: Sequence[Trial], averaged: Mapping[str, Criterion]) -> dict[str, Outcome]:
    """For each evaluator and hard gate that applies to some trials of one scenario."""
    found: dict[str, Outcome] = {}
    for name, criterion in averaged.items():
        if scores := [score for trial in trials if (score := trial_score(trial, name))]:
            found[name] = rounded(mean_of(scores)).against(criterion.threshold)
    for j in (j for trial in trials for j in trial.judgements if is_hard(j, averaged)):
        found[j.evaluator] = worst_of([found.get(j.evaluator, "pass"), outcome_of([j])])
    return found


def shown(score: float | None, threshold: float | None = None) -> str:
    """Two decimals, or as many more as it takes not to round across the threshold."""
    if score is None:
        return "—"
    for digits in range(2, PRECISION + 1):
        short = round(score, digits)
        if short == score or (threshold is not None and (short >= threshold) == (score >= threshold)):
            break
    return f"{score:.{digits}f}"
