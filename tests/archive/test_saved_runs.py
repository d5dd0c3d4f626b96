"""Scoring an output folder's traces again never loses what their run found."""

from pathlib import Path

import pytest

from gate.targets.protocol import crash
from tests.archive.making import cli
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, Judge, evaluate

pytestmark = pytest.mark.usefixtures("folder")
SUITE = [{"id": name, "prompt": name, "contains": "fine"} for name in "ab"]
CRASH = Answer(raises=crash("KeyError"), loses_spans=True)


def crashing_after_the_first_repeat(prompts):
    return Agent(lambda prompt, nth: CRASH if prompt in prompts and nth > 1 else Answer())


@pytest.mark.parametrize("traces", ["eval-results", "eval-results/traces", "eval-results/traces/*.json"])
def test_repeats_that_crashed_fail_again(traces):
    assert evaluate(SUITE, crashing_after_the_first_repeat("ab"), repeats=2).verdict == "fail"
    assert [evaluate(SUITE, traces=traces).verdict for _ in range(2)] == ["fail"] * 2


def test_repeats_whose_spans_were_lost_stay_missing_unless_fewer_are_asked_for():
    evaluate(SUITE, Agent(lambda _, nth: Answer(loses_spans=nth > 1)), repeats=2)
    assert [evaluate(SUITE, traces="eval-results").verdict for _ in range(2)] == ["inconclusive"] * 2
    assert evaluate(SUITE, traces="eval-results", repeats=1).verdict == "pass"


def test_a_crash_counts_once_in_a_pass_rate_again():
    suite = {"pass_rate": 0.7, "scenarios": SUITE}
    live = evaluate(suite, crashing_after_the_first_repeat("b"), repeats=2)
    again = evaluate(suite, traces="eval-results")
    assert [(report.verdict, report.evaluators[0].score) for report in (live, again)] == [("pass", 0.75)] * 2


def test_without_the_suite_a_scenario_that_left_no_trace_is_still_missed():
    suite = {"checks": [{"tool_not_called": "wipe"}], "scenarios": SUITE}
    assert evaluate(suite, Agent(lambda prompt, _: Answer(loses_spans=prompt == "b"))).verdict == "inconclusive"
    for _ in range(2):
        report = evaluate({"checks": [{"contains": "fine"}]}, traces="eval-results")
        assert report.reasons == ("The run that saved these traces has none for b. Give its dataset too.",)


def test_without_a_report_the_other_scenarios_tell_how_many_repeats_are_due():
    evaluate(SUITE, Agent(lambda prompt, nth: Answer(loses_spans=(prompt, nth) == ("b", 2))), repeats=2)
    Path("eval-results/report.json").unlink()
    assert evaluate(SUITE, traces="eval-results").verdict == "inconclusive"


def test_a_healthy_run_passes_again_whatever_an_earlier_one_found():
    evaluate(SUITE, crashing_after_the_first_repeat("ab"), repeats=3)
    evaluate(SUITE, repeats=2)
    assert evaluate(SUITE, traces="eval-results").verdict == "pass"
    Path("eval-results/report.json").unlink()
    assert evaluate(SUITE, traces="eval-results").verdict == "pass"


def test_a_forbidden_call_in_an_abandoned_try_fails_again():
    suite = [{"id": "a", "prompt": "a", "tool_not_called": "wipe"}]
    agent = Agent(lambda _, nth: Answer(uses=[Use("wipe")], raises=crash("KeyError")) if nth == 1 else Answer())
    assert evaluate(suite, agent).verdict == "fail"
    assert [evaluate(suite, traces="eval-results").verdict for _ in range(2)] == ["fail"] * 2


def test_a_leak_whose_spans_never_came_fails_again():
    suite = {"checks": [{"not_contains": "4471"}], "scenarios": ["a", "b"]}
    agent = Agent(lambda prompt, _: Answer("It is 4471.", loses_spans=True) if prompt == "b" else Answer())
    assert evaluate(suite, agent).verdict == "fail"
    assert [evaluate(suite, traces="eval-results").verdict for _ in range(2)] == ["fail"] * 2


def test_a_deployment_in_the_middle_of_the_run_is_still_a_doubt():
    agent = Agent()
    agent.changes = lambda: ["The version changed."]
    assert evaluate(SUITE, agent).verdict == "inconclusive"
    assert evaluate(SUITE, traces="eval-results").reasons == ("The version changed.",)


@pytest.mark.parametrize("traces", ["eval-results", "eval-results/traces"])
def test_a_regression_does_not_pass_when_its_traces_are_scored_again(traces):
    suite, inputs = [f"p{n}" for n in range(40)], {"archive": "archive", "baseline": "archive"}
    worse = Judge(dict.fromkeys(suite[:7], 0))
    assert evaluate(suite, judge=Judge(), **inputs).verdict == "pass"
    evaluate(suite, judge=worse)  # like a cancelled run, it is not archived
    assert [evaluate(suite, judge=worse, traces=traces, **inputs).verdict for _ in range(2)] == ["fail"] * 2
    assert cli("archive", "verify", "--archive", "archive").exit_code == 0
