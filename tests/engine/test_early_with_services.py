"""stop-early through the real clients, with the features that leave a skipped trial something to be judged on."""

import pytest

from tests.conversation.simulated import PROFILE, ScriptedSimulator
from tests.fakes.cloud import TAP_KEY, Script
from tests.fakes.judges import Judges
from tests.harness import FAIL, PASS
from tests.stubs.conftest import shop  # noqa: F401

EARLY = {"stop_early": True, "concurrency": 1}


def test_a_tool_evaluator_is_not_given_up_on_while_scenarios_with_tools_remain(gate, cloud):
    cloud.scripts["p0"] = Script(score=0)
    for prompt in ("p1", "p2", "p3"):
        cloud.scripts[prompt] = Script(uses=[])
    suite = [f"p{n}" for n in range(8)]
    outcome = gate.run(suite, evaluators="ToolSelectionAccuracy", tap_key=TAP_KEY, **EARLY)
    assert (outcome.status, outcome.score("ToolSelectionAccuracy")) == (PASS, 0.8)


def test_through_cloudwatch_a_failing_reply_spares_the_rest(gate, cloud):
    cloud.scripts.default_factory = lambda: Script("It has shipped.", seconds=0.05, lag=1)
    cloud.scripts["p0"] = Script("No idea.", lag=1)
    outcome = gate.run([{"prompt": f"p{n}", "contains": "shipped"} for n in range(30)], **EARLY)
    assert outcome.status == FAIL
    assert len(cloud.prompts) < 10
    assert "Skipped" in outcome.summary


def test_simulated_users_that_have_yet_to_play_count_as_passes(gate, cloud):
    model = ScriptedSimulator(cloud)
    cloud.scripts["p0"] = Script("No idea.")
    scenarios = [{"input": f"p{n}", "actor_profile": PROFILE, "contains": "here"} for n in range(5)]
    outcome = gate.run({"pass_rate": 0.8, "scenarios": scenarios}, tap_key=TAP_KEY, **model.inputs, **EARLY)
    assert (outcome.status, len(cloud.prompts)) == (PASS, 5)


def test_a_local_judge_is_not_asked_about_a_trial_that_was_not_played(gate, cloud):
    judges = Judges(cloud)
    cloud.scripts.default_factory = lambda: Script(seconds=0.05)
    scenarios = [{"prompt": f"p{n}", "contains": "shipped", "assertions": ["It is polite."]} for n in range(20)]
    outcome = gate.run(scenarios, evaluators="none", tap_key=TAP_KEY, model="judge", **EARLY)
    assert outcome.status == FAIL
    assert len(judges.asked) == len(cloud.prompts) < 10


@pytest.mark.parametrize(("rate", "verdict", "played"), [(0.75, "pass", range(12, 13)), (1, "fail", range(1, 6))])
def test_stubs_that_have_yet_to_fire_decide_nothing(shop, rate, verdict, played):  # noqa: F811
    scenarios = [
        {"prompt": f"Refund {n}", "stubs": {"refund": {"result": "Paid" if n else "Refused"}}, "contains": "paid"}
        for n in range(12)
    ]
    assert shop.evaluate(scenarios, {"pass_rate": rate}, **EARLY).verdict == verdict
    assert len(shop.prompts) in played
