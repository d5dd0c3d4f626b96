"""A suite's pass_rate."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.results import Findings, Judgement, Kind, Run, Status, Trial
from gate.model.turns import Turn
from gate.suite.load import dataset_of
from gate.suite.observation import behaviour_failure
from gate.verdict.compare import compare
from gate.verdict.conclude import conclude
from gate.verdict.pass_rate import from_check, pass_rate_criteria, with_pass_rate
from tests.archive.making import QUICK

STATUSES = {"+": Status.PASS, "-": Status.FAIL, "?": Status.UNDETERMINED, "x": Status.UNDETERMINED}
SAYS_TEA, NO_SECRET, IS_QUICK = {"contains": "tea"}, {"not_contains": "secret"}, {"max_seconds": 5}


def findings(scenarios, rate, checks=(SAYS_TEA,), critical=(), extra=()):
    """Each scenario is a word for each trial, with a sign for each check. An x is a crash."""
    entries = [{"id": f"s{n}", "prompt": f"q{n}", "critical": n in critical} for n in range(len(scenarios))]
    dataset = dataset_of({"pass_rate": rate, "checks": list(checks), "scenarios": entries}, None)

    def trial(case, repeat, signs):
        judgements = [
            from_check(Judgement(evaluator=c.verb, label=c.verb, kind=c.kind, status=STATUSES[sign]), c)
            for c, sign in zip(case.checks, signs, strict=True)
        ]
        judgements += [behaviour_failure("It crashed.")] if "x" in signs else []
        played = Trial(repeat=repeat, turns=(Turn(prompt=case.id),), judgements=(*judgements, *extra))
        return with_pass_rate(played, case, dataset.suite)

    results = (
        case.result(tuple(trial(case, repeat, signs) for repeat, signs in enumerate(words.split(), 1)))
        for case, words in zip(dataset.cases, scenarios, strict=True)
    )
    run = Run(started=datetime.now(UTC))
    return Findings(run=run, criteria=pass_rate_criteria(dataset.suite), scenarios=tuple(results))


def verdict(*arguments, **options):
    return conclude(findings(*arguments, **options)).verdict


@pytest.mark.parametrize(
    ("signs", "expected"),
    [
        ("+++-", "pass"),
        ("++--", "fail"),
        ("+++?", "pass"),
        ("++-?", "inconclusive"),
        ("+--?", "fail"),
        ("+++x", "pass"),
        ("++-x", "fail"),
    ],
)
def test_checks_gate_as_a_bounded_share_of_trials(signs, expected):
    assert verdict(list(signs), 0.75) == expected


def test_without_a_rate_every_check_is_a_hard_gate():
    assert verdict(list("+" * 99 + "-"), None) == "fail"


@pytest.mark.parametrize(("signs", "expected"), [("-+", "pass"), ("+-", "fail"), ("+?", "inconclusive")])
def test_a_forbidden_value_stays_a_hard_gate(signs, expected):
    assert verdict(["++"] * 9 + [signs], 0.5, [SAYS_TEA, NO_SECRET]) == expected


@pytest.mark.parametrize(("last", "expected"), [("+", "pass"), ("-", "fail"), ("x", "fail"), ("?", "inconclusive")])
def test_every_trial_of_a_critical_scenario_must_pass(last, expected):
    assert verdict(["+ " * 10, "+ " * 9 + last], 0.5, critical=[1]) == expected


def test_a_rubrics_assertion_stays_a_hard_gate():
    assert verdict(["+"], 0, extra=[Judgement(evaluator="polite", kind=Kind.QUALITY, status=Status.FAIL)]) == "fail"


def test_scenarios_with_only_hard_gates_do_not_raise_the_rate():
    report = conclude(findings(["+"], 0.9, [NO_SECRET]))
    assert (report.verdict, report.evaluators[0].status) == ("pass", "not covered")


def test_a_check_that_is_named_checks_is_not_taken_for_the_rate():
    own = Judgement(evaluator="checks", label="tool_called", kind=Kind.BEHAVIOUR, status=Status.FAIL)
    report = conclude(findings(["+"], 0.5, extra=[own]))
    assert (report.verdict, report.evaluators[0].due) == ("fail", 1)


@pytest.mark.parametrize("rate", [0, 0.5])
def test_repeats_give_pass_k_and_the_flaky_list(rate):
    report = conclude(findings(["+ +", "+ -", "+ +", "- -"], rate))
    spread = report.evaluators[0].spread
    assert (report.evaluators[0].score, spread.pass_k, spread.k, spread.flaky) == (0.625, 0.5, 2, ("s1",))
    assert [scenario.flaky for scenario in report.scenarios] == [False, True, False, False]


def against_a_flawless_baseline(after):
    return conclude(after, compare(conclude(findings(["+"] * 20, 0.5)), after, "main"))


def test_a_drop_fails_against_the_baseline_even_when_a_check_is_added():
    assert against_a_flawless_baseline(findings(["+"] * 14 + ["-"] * 6, 0.5)).verdict == "fail"
    assert against_a_flawless_baseline(findings(["++"] * 14 + ["-+"] * 6, 0.5, [SAYS_TEA, IS_QUICK])).verdict == "fail"


def test_failing_a_new_check_is_no_regression():
    report = against_a_flawless_baseline(findings(["++"] * 14 + ["+-"] * 6, 0.5, [SAYS_TEA, IS_QUICK]))
    assert (report.verdict, report.comparison.changes[0].pairs) == ("pass", 20)


def test_replacing_every_check_is_said_to_leave_nothing_to_compare():
    (gap,) = against_a_flawless_baseline(findings(["+"] * 20, 0.5, [IS_QUICK])).comparison.gaps
    assert gap.startswith("checks was not compared.")


def test_going_from_hard_gates_to_a_rate_is_said():
    comparison = compare(conclude(findings(["+"], None)), findings(["+"], 0.5), "main")
    assert comparison.exam_changes == ("Checks now gate as a pass rate of 0.50, where every one had to pass.",)


TRIALS = st.lists(st.text("+-?", min_size=2, max_size=2), min_size=1, max_size=3).map(" ".join)
SUITES = st.lists(TRIALS, min_size=1, max_size=5)
RATES = st.sampled_from([0, 0.3, 0.5, 0.9, 1])
BOTH = [SAYS_TEA, IS_QUICK]


@given(SUITES)
def test_a_rate_of_one_is_the_same_as_hard_gates(suite):
    assert verdict(suite, 1, BOTH) == verdict(suite, None, BOTH)


@given(SUITES, RATES, st.sampled_from("+-"))
def test_a_decided_verdict_stands_however_the_undecided_checks_would_have_ended(suite, rate, sign):
    decided = [words.replace("?", sign) for words in suite]
    assert verdict(suite, rate, BOTH) in ("inconclusive", verdict(decided, rate, BOTH))


@given(SUITES, RATES)
def test_no_rate_lets_a_leak_through(suite, rate):
    assert verdict([*suite, "+-"], rate, [SAYS_TEA, NO_SECRET]) == "fail"


def test_a_failed_check_under_a_pass_rate_does_not_keep_an_assertion_from_its_judge(gate, cloud):
    verdict = {"id": "polite", "status": "PASS", "reason": "Yes.", "evidence": [{"pointer": "/reply", "quote": "Here"}]}
    message = {"role": "assistant", "content": [{"text": json.dumps(verdict)}]}
    cloud.on("/model/.*/converse", {"output": {"message": message}, "stopReason": "end_turn"})
    assertion = {"id": "polite", "claim": "It is polite.", "evidence": "/reply", "advisory": True}
    Path("rubric.json").write_text(json.dumps({"judge": "some-model", "assertions": [assertion]}))
    suite = {"pass_rate": 0, "rubrics": "rubric.json", "scenarios": [{"prompt": "tea?", "contains": "absent"}]}

    assert gate.run(suite, **QUICK).judgements("polite")[0]["status"] == "pass"
