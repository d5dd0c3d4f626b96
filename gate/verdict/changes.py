"""Testing each evaluator's scores against the baseline's. Missing scores are bounded, as they are in the verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance

from gate.model.results import PRECISION, Criterion, EvaluatorChange
from gate.verdict import stats
from gate.verdict.pairing import Pair
from gate.verdict.scores import Bounded, means_over

Means = Mapping[str, Bounded]  # one evaluator's, by scenario


@dataclass(frozen=True)
class Samples:
    """One evaluator's scenario scores in both runs, in the same order if they are paired."""

    before: list[Bounded]
    after: list[Bounded]
    paired: bool
    dropped: int = 0  # scenarios that the baseline scored, and that are not compared
    lost: tuple[float, ...] = ()  # the baseline's scores where the evaluator no longer applies, as without a tool call
    gained: tuple[float, ...] = ()  # this run's scores where it did not apply then

    @classmethod
    def of_pairs(cls, criterion: Criterion, before: Means, after: Means, pairs: Sequence[Pair]) -> "Samples":
        olds, news, lost, gained = [], [], [], []
        for pair in pairs:
            if not (comparable := pair.comparable_by(criterion)):
                continue
            old, new = before.get(pair.old.id), after.get(pair.new.id)
            if comparable is not pair:
                old, new = (means_over(side.trials).get(criterion.id) for side in comparable)
            if old and new and old.score is not None:
                olds.append(old)
                news.append(new)
            elif old and old.score is not None:
                lost.append(old.worst)
            elif new and not old:
                gained.append(new.worst)
        scored = sum(mean.score is not None for mean in before.values())
        return cls(olds, news, True, scored - len(olds), tuple(lost), tuple(gained))

    @classmethod
    def of_sessions(cls, before: Means, after: Means) -> "Samples":
        return cls([mean for mean in before.values() if mean.score is not None], list(after.values()), paired=False)

    @property
    def can_be_tested(self) -> bool:
        return bool(self.before and self.after)

    def surely_worse(self) -> float:
        return self._p_of_a_drop([s.worst for s in self.before], [s.best for s in self.after])

    def maybe_worse(self) -> float:
        """The p-value of a drop with each missing score at 0, and so each one that is in only one of the runs."""
        before = [*(s.worst for s in self.before), *self.lost, *[0.0] * len(self.gained)]
        after = [*(s.worst for s in self.after), *[0.0] * len(self.lost), *self.gained]
        shared = len(self.before) if self.paired else None
        # Scores that only this run has offset lost ones, and never a drop where both runs have one.
        return min(self._p_of_a_drop(before, after), self._p_of_a_drop(before[:shared], after[:shared]))

    def surely_better(self) -> float:
        return self._p_of_a_drop([s.worst for s in self.after], [s.best for s in self.before])

    def scored(self) -> tuple[list[float], list[float]]:
        """The scores that are not missing, before and after. Of pairs, those that have both."""
        if not self.paired:
            before, after = ([s.score for s in side if s.score is not None] for side in (self.before, self.after))
            return before, after
        scores = ((old.score, new.score) for old, new in zip(self.before, self.after, strict=True))
        both = [(old, new) for old, new in scores if old is not None and new is not None]
        return [old for old, _ in both], [new for _, new in both]

    def _p_of_a_drop(self, before: Sequence[float], after: Sequence[float]) -> float:
        if self.paired:
            return stats.paired_drop([new - old for old, new in zip(before, after, strict=True)])
        return stats.unpaired_drop(before, after)


def changes_in(samples: Mapping[str, Samples]) -> dict[str, EvaluatorChange]:
    """The change of each evaluator that has scores to test."""
    tested = {name: sample for name, sample in samples.items() if sample.can_be_tested}
    worse, better = _corrected(tested, Samples.surely_worse), _corrected(tested, Samples.surely_better)
    return {name: _change(name, sample, worse[name], better[name], len(tested)) for name, sample in tested.items()}


def possibly_worse(samples: Mapping[str, Samples]) -> set[str]:
    """The evaluators that would be worse than the baseline if every score that this run lacks were 0."""
    tested = {name: sample for name, sample in samples.items() if sample.can_be_tested or sample.lost}
    return {name for name, p_value in _corrected(tested, Samples.maybe_worse).items() if p_value <= stats.ALPHA}


def _corrected(samples: Mapping[str, Samples], test: Callable[[Samples], float]) -> dict[str, float]:
    return stats.holm({name: test(sample) for name, sample in samples.items()})


def _change(evaluator: str, samples: Samples, worse: float, better: float, tests: int) -> EvaluatorChange:
    before, after = samples.scored()
    if not before or not after:
        return EvaluatorChange(id=evaluator, outcome="not comparable", note="This run has no score for it.")
    if samples.paired:
        differences = [new - old for old, new in zip(before, after, strict=True)]
        interval = stats.paired_interval(differences)
        detectable = stats.detectable_drop(len(after), pvariance(differences), tests)
    else:
        interval = stats.unpaired_interval(before, after)
        size = 1 / (1 / len(before) + 1 / len(after))
        detectable = stats.detectable_drop(size, pvariance([*before, *after]), tests)
    change = EvaluatorChange(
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
