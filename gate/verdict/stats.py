"""Intervals and tests for scores from 0 to 1. Each number that is passed in stands for one scenario."""

import math
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from statistics import NormalDist, fmean

ALPHA = 0.05  # the chance of a false regression, over all evaluators together
POWER = 0.8
MOST_COUNTED_EXACTLY = 100  # changed scenarios; past this the normal curve is as good
_STEPS = 300  # in which a difference is counted: exact for hundredths, halves, thirds and quarters
_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(0.975)
Interval = tuple[float, float]


def _dispersion(scores: Sequence[float]) -> float:
    """The scores' variance as a share of what passes and fails with the same mean would have.

    The 2 on either side allows for outliers that a small sample has not met.
    """
    mean = fmean(scores)
    return (math.fsum((score - mean) ** 2 for score in scores) + 2) / (len(scores) * mean * (1 - mean) + 2)


def score_interval(scores: Sequence[float]) -> Interval:
    """Wilson's 95% interval. Graded scores that lie close together count as a larger sample."""
    mean, pull = fmean(scores), _Z**2 * _dispersion(scores) / len(scores)
    centre, reach = mean + pull / 2, math.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    return max(0, (centre - reach) / (1 + pull)), min(1, (centre + reach) / (1 + pull))


def paired_interval(differences: Sequence[float]) -> Interval:
    """Agresti and Min's 95% interval, which keeps its width when no scenario changed."""
    size, total = len(differences) + 2, math.fsum(differences)
    reach = _Z * math.sqrt(math.fsum(d * d for d in differences) + 1 - total**2 / size)
    return max(-1, (total - reach) / size), min(1, (total + reach) / size)


def unpaired_interval(before: Sequence[float], after: Sequence[float]) -> Interval:
    """Newcombe's 95% interval of after minus before."""
    old, new = fmean(before), fmean(after)
    (old_low, old_high), (new_low, new_high) = score_interval(before), score_interval(after)
    return new - old - math.hypot(new - new_low, old_high - old), new - old + math.hypot(new_high - new, old - old_low)


def paired_drop(differences: Sequence[float]) -> float:
    """The p-value of a drop, by flipping signs. On passes and fails this is McNemar's exact test."""
    steps = [step for difference in differences if (step := round(difference * _STEPS))]
    if not steps:
        return 1
    unit = math.gcd(*steps)
    if len(steps) > MOST_COUNTED_EXACTLY:
        return _NORMAL.cdf((sum(steps) + unit) / math.hypot(*steps))
    gained = sum(step for step in steps if step > 0) // unit
    ways = [1]  # by the total that is gained, up to the one that was seen
    for step in steps:
        shifted = [0] * (abs(step) // unit) + ways
        ways = [lost + won for lost, won in zip_longest(ways, shifted[: gained + 1], fillvalue=0)]
    return sum(ways) / (1 << len(steps))


def unpaired_drop(before: Sequence[float], after: Sequence[float]) -> float:
    """The p-value of a drop between different sessions. On passes and fails this is Fisher's exact test."""
    weight = 1 / _dispersion([*before, *after])
    old, new = round(len(before) * weight), round(len(after) * weight)
    # Rounded towards no change.
    old_passes, new_passes = math.floor(round(fmean(before) * old, 6)), math.ceil(round(fmean(after) * new, 6))
    passes = old_passes + new_passes
    every_way = _log_choose(old + new, passes)
    as_bad = range(max(0, passes - old), new_passes + 1)
    return min(1, sum(math.exp(_log_choose(new, k) + _log_choose(old, passes - k) - every_way) for k in as_bad))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Each p-value, corrected for how many there are."""
    corrected, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[name] = highest = min(1, max(highest, p_values[name] * (len(p_values) - rank)))
    return corrected


def detectable_drop(size: float, variance: float, tests: int) -> float:
    """The drop that is caught four times in five, if whole scenarios break on top of this much noise in each."""
    sure, likely, noise = _NORMAL.inv_cdf(1 - ALPHA / tests), _NORMAL.inv_cdf(POWER), size * variance
    # Solves broken = sure * sqrt(noise + broken) + likely * sqrt(noise).
    root = (sure + math.sqrt(sure**2 + 4 * (noise + likely * math.sqrt(noise)))) / 2
    return max(root**2 - noise, math.ceil(math.log2(tests / ALPHA))) / size


def pass_k(counts: Sequence[tuple[int, int]], k: int) -> float:
    """The chance that k tries of a scenario all pass, from each scenario's passes and tries."""
    return fmean(math.comb(passes, k) / math.comb(tries, k) for passes, tries in counts)
