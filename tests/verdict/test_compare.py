from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.results import Verdict
from gate.report.markdown import COMMENT_LIMIT, Markdown
from gate.report.plain import plain_lines
from gate.verdict.compare import compare
from gate.verdict.conclude import conclude
from tests.archive.making import findings


def against(before, after):
    return conclude(after, compare(conclude(before), after, "main"))


def comment(report):
    return Markdown().render(report, pytest.fail)


@pytest.mark.parametrize("steady", [0, 3])
@pytest.mark.parametrize(("failing", "verdict"), [(8, Verdict.FAIL), (1, Verdict.PASS), (0, Verdict.PASS)])
def test_a_significant_drop_fails_even_above_the_threshold(failing, verdict, steady):
    report = against(findings([1] * 50, steady=steady), findings([0] * failing + [1] * (50 - failing), steady=steady))

    assert (report.verdict, report.evaluators[0].status) == (verdict, "pass")
    assert report.comparison.newly_failing == tuple(f"s{n}" for n in range(failing))


def test_more_evaluators_need_more_evidence():
    outcomes = [against(findings([1] * 50, steady=n), findings([0] * 5 + [1] * 45, steady=n)).verdict for n in (0, 3)]
    assert outcomes == [Verdict.FAIL, Verdict.PASS]


def test_the_comment_and_the_log_show_the_change():
    report = against(findings([1] * 49 + [0], steady=1), findings([0] * 9 + [1] * 41, steady=1))

    assert "| `a` | 0.98 | 0.82 | -0.27 to -0.04 | ❌ **worse** |" in comment(report)
    assert "no clear change. With 50 scenarios, a drop under about 0.12 may not show. |" in comment(report)
    assert "\n\n**Newly passing:** `s49`\n" in comment(report)
    assert "    a: 0.98 to 0.82 (-0.27 to -0.04), worse." in plain_lines(report)
    assert report.reasons == ("a fell from 0.98 to 0.82 against the baseline, which is more than noise (p = 0.021).",)


def test_a_tiny_suite_admits_that_it_can_show_nothing():
    (change,) = against(findings([1] * 3), findings([1] * 3)).comparison.changes
    assert (change.detectable, change.note) == (None, "With 3 scenarios, no drop is likely to show.")


@pytest.mark.parametrize(
    ("after", "outcome"),
    [
        ([1] * 20, "better"),
        ([0] * 8 + [1] * 12, "no clear change"),
        ([None] * 8 + [1] * 12, "no clear change"),
        ([1] * 19, "no clear change"),
    ],
    ids=["improved", "tie", "missing scores", "dropped scenario"],
)
def test_better_needs_the_data(after, outcome):
    assert against(findings([0] * 8 + [1] * 12), findings(after)).comparison.changes[0].outcome == outcome


def test_missing_scores_cannot_hide_a_regression():
    report = against(findings([1] * 50), findings([0] * 3 + [None] * 5 + [1] * 42))

    assert (report.verdict, report.evaluators[0].status) == (Verdict.INCONCLUSIVE, "pass")
    assert "missing scores would decide it" in report.reasons[0]


scores = st.lists(st.sampled_from([0, 0.5, 1, 1, None]), min_size=12, max_size=12)


@given(scores, scores, st.sampled_from([0, 0.5, 1]))
def test_a_pass_or_fail_holds_whatever_the_missing_scores_were(before, after, filling):
    filled = [filling if score is None else score for score in after]
    verdicts = [against(findings(before), findings(each, threshold=0)).verdict for each in (after, filled)]
    assert verdicts[0] in (Verdict.INCONCLUSIVE, verdicts[1])


@given(scores)
def test_a_run_is_neither_better_nor_worse_than_itself(own):
    comparison = against(findings(own), findings(own)).comparison
    assert comparison.changes[0].outcome not in ("better", "worse")
    assert not (
        comparison.judgements or comparison.newly_failing or comparison.newly_passing or comparison.exam_changes
    )


def test_only_like_is_compared_with_like():
    before, after = (
        findings([1] * 20, steady=2, fingerprints={"tone": "1"}),
        findings([0] * 10 + [1] * 9, steady=1, threshold=0.4),
    )
    after = after.replace(
        scenarios=tuple(s.replace(fingerprint="edited") if n < 10 else s for n, s in enumerate(after.scenarios)),
        criteria=(after.criteria[0], after.criteria[1].replace(fingerprint="another judge")),
        run=after.run.replace(fingerprints={"tone": "2"}),
    )

    report = against(before, after)

    assert [(c.outcome, c.pairs) for c in report.comparison.changes] == [("no clear change", 9), ("not comparable", 0)]
    assert report.comparison.exam_changes == (
        "Evaluators removed: steady1.",
        "steady0 has another definition, or other labels pass.",
        "Threshold lowered from 0.80 to 0.40: a, steady0.",
        "Changed in the rubrics: tone.",
        "Scenarios removed: s19.",
        "Scenarios edited, and so not compared: s0, s1, s2, s3, s4 and 5 more.",
    )
    assert comment(report).index("alters how the agent is tested") < comment(report).index("| Evaluator |")


def test_a_lowered_threshold_makes_nothing_newly_passing():
    assert not against(findings([0.5]), findings([0.5], threshold=0.4)).comparison.newly_passing


@pytest.mark.parametrize("part", [{"shard": (1, 2)}, {"only": "tag:quick"}])
def test_a_part_of_the_suite_removes_nothing(part):
    assert not against(findings([1] * 9), findings([1] * 4, **part)).comparison.exam_changes


def test_a_shard_leaves_the_test_to_the_merge():
    assert against(findings([1] * 50), findings([0] * 8 + [1] * 42, shard=(1, 2))).verdict is Verdict.PASS


def test_repeats_are_averaged_first_and_never_narrow_an_interval():
    once, replayed = (conclude(findings([[1] * n] * 9 + [[0] * n])).evaluators[0].spread for n in (1, 5))
    assert once.interval == replayed.interval == pytest.approx((0.596, 0.982), abs=0.001)


def test_a_scenario_that_always_fails_is_named_and_can_be_given_a_floor():
    found = findings([[1] * 10] * 9 + [[0] * 10])
    floored = found.replace(scenarios=tuple(scenario.replace(critical=True) for scenario in found.scenarios))

    assert conclude(found).verdict is Verdict.PASS
    assert "**Never passed:** `s9`" in comment(conclude(found))
    assert conclude(floored).reasons == ("a is below its threshold on critical scenarios: s9.",)


@pytest.mark.parametrize("order", list(permutations([0.62, 0.58, 0.61])))
def test_reruns_around_the_threshold_have_one_verdict_and_show_their_spread(order):
    report = conclude(findings([list(order)], threshold=0.6))

    assert report.verdict is Verdict.PASS
    assert report.evaluators[0].spread.by_repeat == order
    assert "| 0.58 to 0.62 | 0.00 (k=3) |" in comment(report)
    assert "**Flaky:** `s0`" in comment(report)


def test_pass_k_leaves_out_a_scenario_with_an_undecided_repeat():
    spread = conclude(findings([[1, 1], [1, 0], [1, None]])).evaluators[0].spread
    assert (spread.pass_k, spread.k, spread.flaky) == (0.5, 2, ("s1",))


@pytest.mark.parametrize(
    ("own", "verdict"),
    [([1] * 16, "pass"), ([1] * 15, "inconclusive"), ([1] * 16 + [None], "inconclusive"), ([0, 1] * 10, "fail")],
)
def test_gating_on_the_interval(own, verdict):
    report = conclude(findings(own, gate_on="interval"))
    assert report.verdict == verdict
    assert ("includes 0.80" in " ".join(report.reasons)) == (verdict == "inconclusive")


def test_thousands_of_changes_fit_the_comment():
    text = comment(against(findings([[1, 1]] * 2000), findings([[0, 1]] * 2000)))
    assert len(text) < COMMENT_LIMIT
    assert text.count("`s9` and 1990 more") == 2
