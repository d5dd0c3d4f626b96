"""Scoring an output folder's traces again never loses what their run found."""

from pathlib import Path

import pytest

from gate.targets.protocol import crash
from tests.archive.making import cli
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, Judge, evaluate

pytestmark = pytest.mark.usefixtures("folder")
SUITE = [{"id": name, "prompt": name, "contains": "fine"} for name in "ab"]


def crashing_after_the_first_repeat(prompts):
    return Agent(lambda prompt, nth: Answer(raises=crash("KeyError") if prompt in prompts and nth > 1 else None))


@pytest.mark.parametrize("traces", ["eval-results", "eval-results/traces", "eval-results/traces/*.json"])
def test_repeats_that_left_no_session_stay_missing(traces):
    assert evaluate(SUITE, crashing_after_the_first_repeat("ab"), repeats=2).verdict == "fail"
    assert [evaluate(SUITE, traces=traces).verdict for _ in range(2)] == ["inconclusive"] * 2
    assert evaluate(SUITE, traces=traces, repeats=1).verdict == "pass"


def test_without_a_report_the_other_scenarios_tell_how_many_repeats_are_due():
    evaluate(SUITE, crashing_after_the_first_repeat("b"), repeats=2)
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
