"""Exact (Clopper-Pearson) bounds on a rate."""

import math

ALPHA = 0.05


def lower_bound(hits: int, total: int, alpha: float = ALPHA) -> float:
    """The rate at which so many hits or more would come up with probability alpha."""
    if not hits:
        return 0.0
    low, high = 0.0, hits / total
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _at_least(hits, total, middle) < alpha else (low, middle)
    return low


def interval(hits: int, total: int) -> tuple[float, float]:
    """The two-sided 95% interval of a rate."""
    return lower_bound(hits, total, ALPHA / 2), 1 - lower_bound(total - hits, total, ALPHA / 2)


def flawless_needed(accuracy: float) -> int:
    """The fewest samples that can show this accuracy."""
    return math.ceil(math.log(ALPHA) / math.log(accuracy))


def _at_least(hits: int, total: int, rate: float) -> float:
    ways = math.lgamma(total + 1) - math.lgamma(hits + 1) - math.lgamma(total - hits + 1)
    chance = term = math.exp(ways + hits * math.log(rate) + (total - hits) * math.log1p(-rate))
    for count in range(hits, total):  # the rate is below hits / total, so the terms only shrink
        term *= (total - count) / (count + 1) * rate / (1 - rate)
        chance += term
        if term < 1e-18:
            break
    return chance
