"""The verdict rules, on judgements alone."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.results import Criterion, Findings, Judgement, Kind, Run, ScenarioResult, Status, Trial
from gate.verdict.conclude import conclude
from gate.verdict.scores import shown

NA = "not applicable"


def judgement(score, threshold):
    status = (
        Status.ERROR if score is None else NA if score == NA else Status.PASS if score >= threshold else Status.FAIL
    )
    return Judgement(evaluator="e", kind=Kind.QUALITY, status=status, score=None if score == NA else score)


def report(scenarios, threshold=0.8, critical=(), hard=None):
    """Scores by scenario, repeat and turn. None is an error."""
    gates = (Judgement(evaluator="contains", kind=Kind.CODE, status=hard),) if hard else ()
    results = [
        ScenarioResult(
            id=str(n),
            fingerprint="",
            critical=n in critical,
            trials=tuple(Trial(judgements=(*(judgement(s, threshold) for s in scores), *gates)) for scores in repeats),
        )
        for n, repeats in enumerate(scenarios)
    ]
    return conclude(
        Findings(
            run=Run(started=datetime.now(UTC)), criteria=(Criterion(id="e", threshold=threshold),), scenarios=results
        )
    )


def single(*scores):
    return [[[score]] for score in scores]


@pytest.mark.parametrize(
    ("scenarios", "score", "verdict"),
    [
        (single(0.7, 0.9), 0.8, "pass"),
        (single(1, 1, 1, 1, None), 1, "pass"),
        (single(1, 1, 1, None), 1, "inconclusive"),
        (single(0, 1, 1, None), pytest.approx(2 / 3), "fail"),
        (single(None, None), None, "inconclusive"),
        (single(1, NA), 1, "pass"),
        (single(NA), None, "inconclusive"),
        ([[[1] * 9], [[0]]], 0.5, "fail"),
        ([[[1, 1, 1], [0]]], 0.5, "fail"),
        ([], None, "inconclusive"),
    ],
)
def test_the_mean_and_its_verdict(scenarios, score, verdict):
    concluded = report(scenarios)
    assert (concluded.evaluators[0].score, concluded.verdict) == (score, verdict)


def test_even_a_threshold_of_zero_needs_a_score():
    assert report(single(None), threshold=0).verdict == "inconclusive"


def test_a_critical_scenario_cannot_hide_in_a_good_mean():
    assert report(single(0, *[1] * 9)).verdict == "pass"
    assert report(single(0, *[1] * 9), critical=[0]).reasons == ("e is below its threshold on critical scenarios: 0.",)
    assert report(single(None, *[1] * 9), critical=[0]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("score", "hard", "verdict"),
    [
        (1, "fail", "fail"),
        (1, "undetermined", "inconclusive"),
        (1, "error", "inconclusive"),
        (0, "error", "fail"),
        (None, "fail", "fail"),
    ],
)
def test_hard_gates_and_fail_outranking_inconclusive(score, hard, verdict):
    assert report(single(score), hard=hard).verdict == verdict


SCORE = st.sampled_from([0, 0.17, 0.5, 0.83, 1])
THRESHOLD = st.sampled_from([0.1, 0.5, 0.75, 0.8, 1])
SUITE = st.lists(
    st.lists(st.lists(SCORE | st.none(), min_size=1, max_size=3), min_size=1, max_size=2), min_size=1, max_size=5
)


def filled(scenarios, fill):
    return [[[fill() if score is None else score for score in scores] for scores in repeats] for repeats in scenarios]


@given(SUITE, THRESHOLD, st.data())
def test_a_decided_verdict_stands_whatever_the_missing_scores_were(scenarios, threshold, data):
    verdict = report(scenarios, threshold).verdict
    if verdict == "inconclusive":
        assert [report(filled(scenarios, lambda v=v: v), threshold).verdict for v in (0, 1)] == ["fail", "pass"]
    else:
        assert report(filled(scenarios, lambda: data.draw(SCORE)), threshold).verdict == verdict


@given(SUITE, THRESHOLD, st.data())
def test_order_changes_nothing(scenarios, threshold, data):
    first, second = report(scenarios, threshold), report(data.draw(st.permutations(scenarios)), threshold)
    assert (first.verdict, first.evaluators[0].score) == (second.verdict, second.evaluators[0].score)


@given(st.integers(0, 10**9), st.integers(0, 1000), st.integers(-50_000, 50_000))
def test_what_is_shown_never_rounds_across_the_threshold(anywhere, thousandths, offset):
    threshold = thousandths / 1000
    for score in (anywhere / 1e9, round(min(max(threshold + offset / 1e9, 0), 1), 9)):
        assert (float(shown(score, threshold)) >= float(shown(threshold))) == (score >= threshold)
