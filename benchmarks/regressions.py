"""How often the gate tells a real drop from noise, beside a bare threshold. Prints the table in docs/baselines.md.

Usage: python -m benchmarks.regressions [RUNS]

Each run draws a new suite, a baseline and a candidate, and gives them to the gate's own comparison and verdict.
Scenarios differ in difficulty, and the four evaluators are independent, which is the worst case for false alarms.
"""

import random
import sys
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

from gate.model.results import Criterion, Findings, Judgement, Kind, Run, ScenarioResult, Status, Trial
from gate.verdict.compare import compare
from gate.verdict.scores import means_by_evaluator

SCENARIOS = 50
THRESHOLD = 0.8
CHANGES = [(0.9, 0.9), (0.9, 0.85), (0.9, 0.8), (0.9, 0.7), (0.98, 0.88)]  # of the true score
# How many judgements of pass or fail make up one trial's score, as a scenario's turns or tool calls do.
EVALUATORS = {"goal": 1, "correctness": 1, "selection": 2, "parameters": 3}
_JUDGEMENTS = {
    (name, passed): Judgement(
        evaluator=name, kind=Kind.QUALITY, status=Status.PASS if passed else Status.FAIL, score=float(passed)
    )
    for name in EVALUATORS
    for passed in (True, False)
}
Chances = dict[str, list[float]]  # of a pass, by evaluator and scenario


class Rates(NamedTuple):
    """The share of runs that fail."""

    against_baseline: float
    by_threshold: float


def played(chances: Chances, repeats: int, dice: random.Random) -> Findings:
    def trial(scenario: int, repeat: int) -> Trial:
        judged = (name for name, count in EVALUATORS.items() for _ in range(count))
        return Trial(
            repeat=repeat, judgements=tuple(_JUDGEMENTS[e, dice.random() < chances[e][scenario]] for e in judged)
        )

    return Findings(
        run=Run(started=datetime.now(UTC), repeats=repeats),
        criteria=tuple(Criterion(id=name, threshold=THRESHOLD) for name in EVALUATORS),
        scenarios=tuple(
            ScenarioResult(id=str(n), fingerprint="", trials=tuple(trial(n, r + 1) for r in range(repeats)))
            for n in range(SCENARIOS)
        ),
    )


def simulate(was: float, now: float, repeats: int, runs: int, seed: int = 1) -> Rates:
    """Only one evaluator drops, and one of the noisiest, by the same share in every scenario."""
    dice, regressions, below = random.Random(f"{seed}/{was}/{now}/{repeats}"), 0, 0
    for _ in range(runs):
        before = {e: [dice.betavariate(5 * was, 5 * (1 - was)) for _ in range(SCENARIOS)] for e in EVALUATORS}
        after = before | {"correctness": [chance * now / was for chance in before["correctness"]]}
        candidate = played(after, repeats, dice)
        changes = compare(played(before, repeats, dice), candidate, "baseline").changes
        regressions += any(change.outcome == "worse" for change in changes)
        means = means_by_evaluator(candidate.scenarios)
        scores = (fmean(mean.worst for mean in means[e].values()) for e in EVALUATORS)
        below += any(round(score, 9) < THRESHOLD for score in scores)
    return Rates(regressions / runs, below / runs)


def main(runs: int = 2000) -> None:
    print("| True change | Repeats | Fails against the baseline | Fails a threshold of 0.8 |\n|:--|--:|--:|--:|")
    for was, now in CHANGES:
        for repeats in (1, 3):
            rates = simulate(was, now, repeats, runs)
            change = f"{was:.2f} to {now:.2f}" if now != was else f"none, at {was:.2f}"
            print(f"| {change} | {repeats} | {rates.against_baseline:.1%} | {rates.by_threshold:.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
