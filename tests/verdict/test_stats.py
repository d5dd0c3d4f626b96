import random

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy

from benchmarks.regressions import simulate
from gate.verdict import stats


def passes(count, of):
    return [1.0] * count + [0.0] * (of - count)


@pytest.mark.parametrize(("count", "of"), [(0, 1), (5, 5), (18, 20), (45, 50), (0, 50), (9000, 10_000)])
def test_the_interval_of_passes_is_wilsons(count, of):
    assert stats.score_interval(passes(count, of)) == pytest.approx(
        scipy.binomtest(count, of).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize("size", [5, 20, 50])
@pytest.mark.parametrize("weights", [(1, 0, 0, 9), (1, 0, 19, 0), (1, 1, 1, 1), (0, 1, 8, 1), (1, 0, 0, 1)])
def test_intervals_of_graded_scores_hold_the_truth(size, weights):
    dice, grades = random.Random(size), (0, 0.5, 0.83, 1)
    truth, scores, changes = numpy.average(grades, weights=weights), 0, 0
    for _ in range(500):
        before, after = (dice.choices(grades, weights, k=size) for _ in range(2))
        low, high = stats.score_interval(before)
        scores += low <= truth <= high
        low, high = stats.paired_interval([new - old for old, new in zip(before, after, strict=True)])
        changes += low <= 0 <= high
    assert min(scores, changes) / 500 >= 0.9


@pytest.mark.parametrize(("lost", "won"), [(1, 0), (5, 0), (8, 0), (9, 2), (3, 7), (60, 40)])
def test_passes_and_fails_get_mcnemars_exact_test(lost, won):
    expected = scipy.binomtest(lost, lost + won, alternative="greater").pvalue
    assert stats.paired_drop([-1] * lost + [1] * won + [0] * 20) == pytest.approx(expected)


def test_many_changes_get_nearly_the_same():
    expected = scipy.binomtest(75, 125, alternative="greater").pvalue
    assert stats.paired_drop([-1] * 75 + [1] * 50) == pytest.approx(expected, rel=0.02)


@given(st.lists(st.sampled_from([-1, -2 / 3, -0.5, -0.17, 0, 0.25, 1 / 3, 1]), min_size=2, max_size=8))
def test_graded_scores_get_the_permutation_test(differences):
    whole = numpy.round(numpy.array(differences) * 300)  # so that SciPy sees ties as ties
    expected = scipy.permutation_test((whole,), numpy.sum, permutation_type="samples", alternative="less")
    assert stats.paired_drop(differences) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(
    ("old", "new"), [((498, 500), (19, 20)), ((45, 50), (30, 50)), ((3, 3), (0, 3)), ((9, 9), (9, 9))]
)
def test_unpaired_passes_get_fishers_exact_test(old, new):
    expected = scipy.fisher_exact([[k, n - k] for k, n in (new, old)], alternative="less").pvalue
    assert stats.unpaired_drop(passes(*old), passes(*new)) == pytest.approx(expected)


def test_the_unpaired_interval_is_newcombes():
    (low, high), (old_low, old_high) = (
        scipy.binomtest(*c).proportion_ci(method="wilson") for c in ((56, 70), (48, 80))
    )
    expected = 0.2 - numpy.hypot(0.8 - low, old_high - 0.6), 0.2 + numpy.hypot(high - 0.8, 0.6 - old_low)
    assert stats.unpaired_interval(passes(48, 80), passes(56, 70)) == pytest.approx(expected)


def test_holms_correction_steps_down():
    assert stats.holm({"a": 0.04, "b": 0.01, "c": 0.03, "d": 0.9}) == pytest.approx(
        {"b": 0.04, "c": 0.09, "a": 0.09, "d": 0.9}
    )


def test_pass_k_is_the_chance_of_drawing_only_passes():
    expected = (scipy.hypergeom.pmf(3, 10, 7, 3) + 1 + 0) / 3
    assert stats.pass_k([(7, 10), (3, 3), (2, 3)], 3) == pytest.approx(expected)


def test_without_noise_the_detectable_drop_is_the_fewest_failures_that_are_significant():
    assert stats.detectable_drop(50, 0, 4) == 7 / 50
    assert stats.paired_drop([-1] * 7) * 4 <= stats.ALPHA < stats.paired_drop([-1] * 6) * 4


def test_with_noise_the_detectable_drop_is_caught_about_four_times_in_five():
    dice, drop = random.Random(1), stats.detectable_drop(200, 0.1, 1)
    noise = ([dice.choices((-1, 0, 1), (1, 18, 1))[0] for _ in range(200 - round(drop * 200))] for _ in range(300))
    caught = sum(stats.paired_drop(each + [-1] * round(drop * 200)) <= stats.ALPHA for each in noise)
    assert 0.7 <= caught / 300 <= 0.95


def test_the_simulated_gate_seldom_cries_wolf_and_catches_twenty_points():
    assert simulate(0.9, 0.9, repeats=1, runs=200).against_baseline <= 0.05
    assert simulate(0.9, 0.7, repeats=3, runs=60).against_baseline >= 0.9
