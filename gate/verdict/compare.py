"""A run against its baseline. Missing scores are bounded here as they are in the verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance

from gate.model.results import (
    PRECISION,
    Change,
    Comparison,
    Criterion,
    Findings,
    Judgement,
    Kind,
    ScenarioResult,
    Status,
    Verdict,
    unmeasured,
)
from gate.verdict import stats
from gate.verdict.scores import Bounded, scenario_means, shown, verdicts_by_gate
from gate.verdict.suite_changes import exam_changes

REGRESSION = "baseline"


@dataclass(frozen=True)
class _Samples:
    """One evaluator's scenario scores in both runs, in the same order if they are paired."""

    before: list[Bounded]
    after: list[Bounded]
    paired: bool
    dropped: int  # scenarios that the baseline scored, and that have no like here

    def p_value(self, before: Sequence[float], after: Sequence[float]) -> float:
        if self.paired:
            return stats.paired_drop([new - old for old, new in zip(before, after, strict=True)])
        return stats.unpaired_drop(before, after)

    def surely_worse(self) -> float:
        return self.p_value([s.worst for s in self.before], [s.best for s in self.after])

    def maybe_worse(self) -> float:
        return self.p_value([s.worst for s in self.before], [s.worst for s in self.after])

    def surely_better(self) -> float:
        return self.p_value([s.worst for s in self.after], [s.best for s in self.before])

    def scored(self) -> tuple[list[float], list[float]]:
        before, after = self.before, self.after
        if self.paired:
            before, after = (
                [own for own, other in zip(side, others, strict=True) if other.score is not None]
                for side, others in ((before, after), (after, before))
            )
        return [s.score for s in before if s.score is not None], [s.score for s in after if s.score is not None]


def compare(before: Findings, after: Findings, name: str) -> Comparison:
    """`name` is what reports call the baseline."""
    old_ids, ids = ({scenario.id for scenario in findings.scenarios} for findings in (before, after))
    # A dataset's sessions stay paired when a few are added. A window's must all be the same.
    same_sessions = len(ids - old_ids) <= (len(ids) / 2 if after.run.dataset else 0)
    paired = same_sessions or not (before.run.is_traffic and after.run.is_traffic)
    alike = unchanged_scenarios(before, after)
    definitions = {criterion.id: criterion.fingerprint for criterion in before.criteria}
    shared = {c.id: c for c in after.criteria if definitions.get(c.id) == c.fingerprint}
    averaged = [criterion.id for criterion in after.criteria if criterion.averaged]
    found = {e: _samples(e, before, after, alike if paired else None) for e in averaged if e in shared}
    samples = {evaluator: sample for evaluator, sample in found.items() if sample.before and sample.after}

    def corrected(test: Callable[[_Samples], float]) -> dict[str, float]:
        return stats.holm({evaluator: test(sample) for evaluator, sample in samples.items()})

    worse, better = corrected(_Samples.surely_worse), corrected(_Samples.surely_better)
    changes = [
        _change(e, samples[e], worse[e], better[e], len(samples))
        if e in samples
        else Change(id=e, outcome="not comparable", note=_why_not(e in definitions, e in shared))
        for e in averaged
    ]
    doubtful = {e for e, p_value in corrected(_Samples.maybe_worse).items() if p_value <= stats.ALPHA}
    turned = dict(_turned(alike, shared, before, after))
    return Comparison(
        baseline=name,
        agent_version=before.run.agent_version,
        paired=paired,
        changes=tuple(changes),
        exam_changes=tuple(exam_changes(before, after, paired=paired)),
        newly_failing=tuple(scenario for scenario, now in turned.items() if now == "fail"),
        newly_passing=tuple(scenario for scenario, now in turned.items() if now == "pass"),
        before={was.id: {e: score for e, score in was.scores.items() if e in shared} for was, _ in alike},
        # Each shard's own test would be one more chance of a false alarm, so the merge decides.
        judgements=tuple(j.replace(advisory=bool(after.run.shard)) for j in _judgements(changes, doubtful)),
    )


def unchanged_scenarios(before: Findings, after: Findings) -> list[tuple[ScenarioResult, ScenarioResult]]:
    old = {scenario.id: scenario for scenario in before.scenarios}
    return [(old[s.id], s) for s in after.scenarios if s.id in old and old[s.id].fingerprint == s.fingerprint]


def _why_not(was_there: bool, is_the_same: bool) -> str:
    if is_the_same:
        return "No unchanged scenario has a score in both runs."
    return "Its definition changed." if was_there else "The baseline lacks it."


def _samples(
    evaluator: str, before: Findings, after: Findings, alike: list[tuple[ScenarioResult, ScenarioResult]] | None
) -> _Samples:
    old = {s: mean for s, mean in scenario_means(before.scenarios, evaluator).items() if mean.score is not None}
    new = scenario_means(after.scenarios, evaluator)
    if alike is None:
        return _Samples(list(old.values()), list(new.values()), paired=False, dropped=0)
    ids = [scenario.id for scenario, _ in alike if scenario.id in old and scenario.id in new]
    return _Samples([old[s] for s in ids], [new[s] for s in ids], paired=True, dropped=len(old) - len(ids))


def _change(evaluator: str, samples: _Samples, worse: float, better: float, tests: int) -> Change:
    before, after = samples.scored()
    if not before or not after:
        return Change(id=evaluator, outcome="not comparable", note="This run has no score for it.")
    if samples.paired:
        differences = [new - old for old, new in zip(before, after, strict=True)]
        interval = stats.paired_interval(differences)
        detectable = stats.detectable_drop(len(after), pvariance(differences), tests)
    else:
        interval = stats.unpaired_interval(before, after)
        size = 1 / (1 / len(before) + 1 / len(after))
        detectable = stats.detectable_drop(size, pvariance([*before, *after]), tests)
    change = Change(
        id=evaluator,
        outcome="no clear change",
        pairs=len(after),
        before=round(fmean(before), PRECISION),
        after=round(fmean(after), PRECISION),
        interval=(round(interval[0], 4), round(interval[1], 4)),
        p_value=worse,
        detectable=round(detectable, 4) if detectable <= 1 else None,
    )
    counted = f"{len(after)} {'scenario' if samples.paired else 'session'}{'' if len(after) == 1 else 's'}"
    if worse <= stats.ALPHA:
        return change.replace(outcome="worse")
    if better <= stats.ALPHA and samples.dropped:  # they may be the very ones that got worse
        return change.replace(
            note=f"It rose on {counted}, but {samples.dropped} of the baseline's could not be compared."
        )
    if better <= stats.ALPHA:
        return change.replace(outcome="better", p_value=better)
    if change.detectable is None:
        return change.replace(note=f"With {counted}, no drop is likely to show.")
    return change.replace(note=f"With {counted}, a drop under about {max(detectable, 0.01):.2f} may not show.")


def _judgements(changes: list[Change], doubtful: set[str]) -> Iterator[Judgement]:
    for change in changes:
        if change.outcome == "worse":
            odds = f"p = {change.p_value:.3f}" if (change.p_value or 0) >= 0.001 else "p below 0.001"
            reason = (
                f"{change.id} fell from {shown(change.before, 0)} to {shown(change.after, change.before)} "
                f"against the baseline, which is more than noise ({odds})."
            )
            yield Judgement(evaluator=REGRESSION, kind=Kind.QUALITY, status=Status.FAIL, reason=reason)
        elif change.id in doubtful:
            cause = f"{change.id} may be worse than the baseline: its missing scores would decide it."
            yield unmeasured(REGRESSION, cause, Kind.QUALITY)


def _turned(
    alike: list[tuple[ScenarioResult, ScenarioResult]], shared: dict[str, Criterion], before: Findings, after: Findings
) -> Iterator[tuple[str, str]]:
    """Scenarios that went from pass to fail or back, on what both runs judged alike and by today's thresholds."""
    averaged = {name: criterion for name, criterion in shared.items() if criterion.averaged}
    unlike = {criterion.id for criterion in (*before.criteria, *after.criteria)} - shared.keys()
    if before.run.fingerprints != after.run.fingerprints:
        judged = (j for scenario, _ in alike for j in scenario.judgements() if j.kind is Kind.QUALITY)
        unlike |= {judgement.evaluator for judgement in judged} - shared.keys()
    for old, new in alike:
        was, now = verdicts_by_gate(old.trials, averaged), verdicts_by_gate(new.trials, averaged)
        # A crash leaves a judgement that a healthy trial lacks, so a gate that is only in one run counts too.
        ends = [Verdict.worst(outcome for gate, outcome in side.items() if gate not in unlike) for side in (was, now)]
        gone = any(outcome == "fail" and gate in shared and gate not in now for gate, outcome in was.items())
        if ends == ["pass", "fail"] or (ends == ["fail", "pass"] and not gone):
            yield new.id, ends[1]
