import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gate
from gate.engine.early import is_sure_to_fail
from gate.model.results import Findings, Status, Trial
from gate.verdict.conclude import conclude
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, Judge, evaluate

pytestmark = pytest.mark.usefixtures("folder")


def slow(replies):
    return Agent(lambda prompt, _: time.sleep(0.02) or Answer(replies.get(prompt, "Fine.")))


def suite(count, **more):
    return [{"id": f"s{n}", "prompt": f"p{n}", "contains": "fine"} | more.get(f"s{n}", {}) for n in range(count)]


def test_nothing_more_is_started_after_a_hard_gate_fails():
    agent = slow({"p0": "Wrong."})
    report = evaluate(suite(60), agent, stop_early=True, concurrency=1)
    assert report.verdict == "fail"
    assert len(agent.prompts) < 5
    assert sum(scenario.skipped for scenario in report.scenarios) == 60 - len(agent.prompts)
    assert report.reasons == (f"contains failed in 1 of 60 scenarios ({60 - len(agent.prompts)} skipped): s0.",)


def test_the_traces_of_a_stopped_run_make_no_baseline():
    scenarios = suite(12)
    assert evaluate(scenarios, slow({"p7": "Wrong."}), stop_early=True, concurrency=1).scenarios[-1].skipped
    again = gate.evaluate(dataset="suite.json", evaluators="none", traces="eval-results", output_dir="again")
    assert again.verdict == "fail"
    assert any("stopped early" in reason for reason in again.reasons)
    with pytest.raises(gate.BadInput, match="cannot be compared"):
        evaluate(scenarios, baseline="again/report.json")


def test_a_passing_run_is_played_in_full():
    agent = slow({})
    assert (evaluate(suite(10), agent, stop_early=True).verdict, len(agent.prompts)) == ("pass", 10)


def test_what_failed_last_time_and_what_is_critical_come_first():
    scenarios = suite(8, s5={"critical": True})
    evaluate(scenarios, slow({"p7": "Wrong."}))
    evaluate(scenarios, agent := slow({}), stop_early=True, concurrency=1)
    assert agent.prompts[:2] == ["p7", "p5"]


def test_a_pass_rate_stops_the_run_as_soon_as_it_is_out_of_reach():
    agent = Agent(lambda prompt, _: "Wrong." if int(prompt[1:]) % 2 else "Fine.")
    report = evaluate({"pass_rate": 0.8, "scenarios": suite(50)}, agent, stop_early=True, repeats=4, concurrency=2)
    assert report.verdict == "fail"
    assert 84 < len(agent.prompts) < 92  # the 41st failure is the 85th trial


class Ingested(Agent):
    """An agent whose spans arrive well after its replies, as they do through CloudWatch."""

    outlives_sessions = True

    def send(self, message):
        time.sleep(0.01)
        return super().send(message)

    def collect(self, *arguments):
        time.sleep(0.4)
        return super().collect(*arguments)


def test_a_failing_reply_stops_the_run_before_its_spans_arrive():
    agent = Ingested(lambda prompt, _: "Wrong." if prompt == "p0" else "Fine.")
    assert evaluate(suite(30), agent, stop_early=True, concurrency=1).verdict == "fail"
    assert len(agent.prompts) < 5


def test_the_rest_is_played_after_all_if_the_failing_reply_was_a_crash_that_recovers():
    agent = Ingested(lambda *sent: Answer("Wrong.", span_errors=True) if sent == ("p0", 1) else "Fine.")
    report = evaluate(suite(12), agent, stop_early=True, concurrency=1)
    assert report.verdict == "pass"
    assert sorted(agent.prompts) == sorted(["p0", *(f"p{n}" for n in range(12))])


@pytest.mark.parametrize("rate", [{}, {"pass_rate": 1}])
def test_no_check_fails_on_a_trial_that_has_yet_to_be_played(rate):
    checks = {
        "equals": "42",
        "number": 42,
        "matches": "42",
        "not_contains": "secret",
        "tool_called": "search",
        "tool_not_called": "refund",
        "expected_trajectory": ["search"],
        "expected_effects": [{"tool": "search"}],
        "max_seconds": 5,
        "max_tokens": 10**6,
    }
    scenarios = [{"id": f"s{n}", "prompt": f"p{n}"} | checks for n in range(12)]
    agent, judge = Agent(lambda *_: Answer("42", [Use("search")])), Judge({"p0": 0.5})  # which makes the gate look
    written = rate | {"side_effects": ["search"], "scenarios": scenarios}
    report = evaluate(written, agent, judge=judge, stop_early=True, concurrency=1)
    assert (report.verdict, report.reasons) == ("pass", ())


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    outcomes=st.lists(
        st.tuples(st.sampled_from([0, 0.5, 1, 1, None]), st.sampled_from(["right"] * 6 + ["wrong", "untraced"])),
        min_size=2,
        max_size=8,
    ),
    inputs=st.sampled_from([{}, {"gate_on": "interval"}, {"repeats": 2}, {"shard": "1/2"}, {"baseline": "main"}]),
    rate=st.sampled_from([{}, {"pass_rate": 0.6}]),
)
def test_a_run_that_may_stop_ends_as_the_full_run_does(outcomes, inputs, rate):
    answers = {"right": Answer(), "wrong": Answer("Wrong."), "untraced": Answer(loses_spans=True)}
    agent = Agent(lambda prompt, _: time.sleep(0.002) or answers[outcomes[int(prompt[1:])][1]])
    judge = Judge({f"p{n}": score for n, (score, _) in enumerate(outcomes)}, 0.6)
    written = rate | {"scenarios": suite(len(outcomes), s1={"critical": True})}
    if "baseline" in inputs:
        evaluate(written, judge=Judge(threshold=0.6), output_dir="main")
    full = evaluate(written, agent, judge=judge, **inputs)
    assert evaluate(written, agent, judge=judge, stop_early=True, concurrency=1, **inputs).verdict == full.verdict


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    outcomes=st.lists(st.tuples(st.sampled_from([0, 0.5, 1, 1, None]), st.booleans()), min_size=1, max_size=8),
    threshold=st.sampled_from([0.3, 0.8]),
    inputs=st.sampled_from([{}, {"gate_on": "interval"}, {"repeats": 2}]),
    pass_rate=st.sampled_from([None, 0.2, 0.6]),
    data=st.data(),
)
def test_stopping_never_gives_another_verdict_than_the_full_run(outcomes, threshold, inputs, pass_rate, data):
    judge = Judge({f"p{n}": score for n, (score, _) in enumerate(outcomes)}, threshold)
    agent = Agent(lambda prompt, _: "Fine." if outcomes[int(prompt[1:])][1] or not pass_rate else "Wrong.")
    rate = {"pass_rate": pass_rate} if pass_rate else {}
    full = evaluate(rate | {"scenarios": suite(len(outcomes))}, agent, judge=judge, **inputs)

    def perhaps_skipped(trial):
        if data.draw(st.booleans()):
            return trial
        undecided = {"status": Status.ERROR, "score": None, "stopped": True}
        return Trial(
            repeat=trial.repeat, skipped=True, judgements=tuple(j.replace(**undecided) for j in trial.judgements)
        )

    scenarios = tuple(s.replace(trials=tuple(map(perhaps_skipped, s.trials))) for s in full.scenarios)
    part = Findings(run=full.run, criteria=full.criteria, scenarios=scenarios)
    if is_sure_to_fail(part):
        assert full.verdict == conclude(part).verdict == "fail"


def test_a_long_judged_suite_starts_with_short_conversations_and_then_plays_its_longest():
    evaluate([*suite(200), {"turns": ["long", "longer"]}], agent := Agent(), judge=Judge(), concurrency=1)
    assert 50 < agent.prompts.index("long") < 150
