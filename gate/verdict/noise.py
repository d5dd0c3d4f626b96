"""Telling the judge's variation from the agent's: one trace judged twice can differ only through the judge."""

import math
from collections.abc import Iterator
from statistics import fmean, variance

from gate.model.results import Findings, Kind, ScenarioResult
from gate.verdict.pairing import pairs_of
from gate.verdict.scores import trial_score


def judge_noise(first: Findings, second: Findings) -> Iterator[str]:
    """A sentence for each evaluator that judged the same traces in both."""
    alike = [pair for pair in pairs_of(first, second) if pair.is_judged_alike]
    definitions = {(criterion.id, criterion.fingerprint) for criterion in first.criteria}
    for name in (c.id for c in second.criteria if (c.id, c.fingerprint) in definitions and c.kind is Kind.QUALITY):
        scores = [(_scores(old, name), _scores(new, name)) for old, new in alike]
        if not (moves := [new[n] - old[n] for old, new in scores for n in old.keys() & new.keys()]):
            continue
        judge = fmean(move**2 for move in moves) / 2
        changed = f"{name}: judged again, {sum(map(bool, moves))} of {len(moves)} traces got another score."
        if repeats := [variance(each.values()) for pair in scores for each in pair if len(each) > 1]:
            agent = math.sqrt(max(0, fmean(repeats) - judge))
            yield f"{changed} Standard deviation: {math.sqrt(judge):.2f} from the judge, {agent:.2f} from the agent."
        else:
            yield f"{changed} Standard deviation: {math.sqrt(judge):.2f} from the judge. The agent's needs repeats."


def _scores(scenario: ScenarioResult, evaluator: str) -> dict[int, float]:
    """The score of each repeat in which nothing is missing."""
    scores = {trial.repeat: trial_score(trial, evaluator) for trial in scenario.trials}
    return {repeat: score.worst for repeat, score in scores.items() if score and score.worst == score.best}
