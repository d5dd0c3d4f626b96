import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gate.engine.early import is_sure_to_fail
from gate.model.results import Findings, Status, Trial
from gate.verdict.conclude import conclude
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
    assert len(agent.prompts) < 30
    assert sum(scenario.skipped for scenario in report.scenarios) == 60 - len(agent.prompts)
    assert report.reasons == ("contains failed in 1 of 60 scenarios: s0.",)


def test_a_passing_run_is_played_in_full():
    agent = slow({})
    assert (evaluate(suite(10), agent, stop_early=True).verdict, len(agent.prompts)) == ("pass", 10)


def test_what_failed_last_time_and_what_is_critical_come_first():
    scenarios = suite(8, s5={"critical": True})
    evaluate(scenarios, slow({"p7": "Wrong."}))
    evaluate(scenarios, agent := slow({}), stop_early=True, concurrency=1)
    assert agent.prompts[:2] == ["p7", "p5"]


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
