"""Simulated conversations after their run: as saved traces, in the archive, in shards and as a baseline."""

import json
from pathlib import Path

import pytest

from gate.model.simulation import Ending
from tests.conversation.simulated import DONE, OPENING, PROFILE, TOKENS, says, scenario
from tests.fakes.cloud import TAP_KEY, Script
from tests.fakes.spans import StrandsTurn, Use
from tests.harness import FAIL, INCONCLUSIVE, PASS

SUITE = [scenario(max_turns=2, tool_not_called="wipe")]
# What the simulator answers, and what comes of it.
CONVERSATIONS = {
    "done": ([says("Order 7."), DONE], PASS, Ending.DONE),
    "forbidden call": ([says("Wipe it.", done=True)], FAIL, Ending.DONE),
    "out of turns": ([says("Order 7.")], INCONCLUSIVE, Ending.OUT_OF_TURNS),
    "simulator fails": ([""], INCONCLUSIVE, Ending.SIMULATOR_FAILED),
}


@pytest.fixture
def live(gate, cloud, model):
    """A run whose simulator is a model on Bedrock."""
    cloud.scripts["Wipe it."] = Script(uses=[Use("wipe")])
    model.follows("Order 7.")
    return lambda suite=SUITE, **inputs: gate.run(suite, **{"model": "actor", "tap_key": TAP_KEY} | inputs)


@pytest.fixture
def again(gate, cloud, model):
    def run(suite=SUITE, traces="eval-results", **inputs):
        before = len(model.asked), len(cloud.prompts)
        outcome = gate.run(suite, traces=traces, output_dir="again", **inputs)
        assert (len(model.asked), len(cloud.prompts)) == before
        return outcome

    return run


def result_of(outcome):
    (trial,) = outcome.report["scenarios"][0]["trials"]
    return outcome.status, trial["simulation"]["ending"]


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_saved_traces_and_the_archive_give_the_live_result(live, again, model, name):
    answers, *result = CONVERSATIONS[name]
    model.answers(*answers)
    first = live(archive="archive")
    rescored = [again(traces="archive:latest", archive="archive") for _ in range(2)]
    for outcome in (first, again(), *rescored):
        assert list(result_of(outcome)) == result
        assert outcome.report["scenarios"][0]["simulator"] == first.report["scenarios"][0]["simulator"] != ""
    assert first.report["cost"]["simulator_tokens"] and not rescored[0].report["cost"]["simulator_tokens"]


def test_managed_judges_score_every_turn_though_only_the_opening_has_an_expected_answer(live, cloud):
    cloud.scripts["Order 7."] = Script(score=0)
    outcome = live([scenario(expected="Which order?")], evaluators="correctness")
    assert (outcome.status, outcome.score("Correctness")) == (FAIL, 0.5)
    assert f"simulated users {2 * TOKENS:,} tokens" in outcome.summary


@pytest.mark.parametrize(
    "suite",
    [None, [scenario(max_turns=9)], [scenario(scenario_id="renamed")], [{"id": "cancel", "turns": [OPENING, "More."]}]],
    ids=["no suite", "higher limit", "renamed", "fixed turns"],
)
def test_a_trace_that_ran_out_of_turns_passes_under_no_suite(live, again, model, suite):
    model.answers(says("More."))
    live()
    assert result_of(again(suite)) == (INCONCLUSIVE, Ending.OUT_OF_TURNS)


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ({"scenario_id": "renamed"}, PASS),
        ({"tool_not_called": "search"}, FAIL),
        ({"max_turns": 1}, INCONCLUSIVE),
        ({"input": "Hello."}, INCONCLUSIVE),
        ({"actor_profile": PROFILE | {"goal": "Get a refund"}}, INCONCLUSIVE),
    ],
)
def test_a_saved_trace_serves_an_edited_scenario_only_if_its_user_is_the_same(live, again, edit, status):
    live()
    assert again([scenario(**edit)]).status == status


def without_its_ending(documents):
    del documents[0]["attributes"]["agentcore_eval.simulation"]
    return documents


def without_its_last_turn(documents):
    return [document for document in documents if document["traceId"] == documents[0]["traceId"]]


@pytest.mark.parametrize("damaged", [without_its_ending, without_its_last_turn])
def test_a_trace_that_does_not_prove_its_ending_cannot_pass(live, again, damaged):
    live()
    (path,) = Path("eval-results/traces").glob("*.json")
    path.write_text(json.dumps({name: damaged(saved) for name, saved in json.loads(path.read_text()).items()}))
    assert again().status == INCONCLUSIVE


def test_redaction_leaves_the_ending_and_the_fingerprints_whole(live, again):
    suite = [scenario(not_matches=r"\d{2}|done|user")]
    first = live(suite)
    second = again(suite, evaluators="none")
    assert result_of(second)[1] == Ending.DONE
    assert "redacted" not in first.scenario("cancel")["simulator"] + second.scenario("cancel")["simulator"]


def test_a_session_from_elsewhere_is_scored_only_for_a_scenario_that_names_it(again):
    Path("other.json").write_text(json.dumps({"s-1": StrandsTurn("s-1", OPENING, "Done.", [Use()]).documents}))
    assert again([scenario(session_id="s-1")], traces="other.json").status == PASS
    assert "No scenario matches" in again(traces="other.json").log


@pytest.mark.parametrize("name", ["done", "out of turns"])
def test_spans_that_came_late_are_recovered_with_their_ending(live, again, cloud, model, name):
    answers, *result = CONVERSATIONS[name]
    model.answers(*answers)
    cloud.scripts["Order 7."] = Script(lag=1, text_lag=1)
    assert live(tap_key="", trace_timeout=0.2).status == INCONCLUSIVE
    assert not list(Path("eval-results/traces").glob("*.json"))
    assert list(result_of(again())) == result


def test_a_conversation_that_was_stopped_halfway_is_not_recovered_as_finished(live, again, cloud):
    cloud.scripts["Order 7."] = Script(lag=1, text_lag=1)
    assert result_of(live(tap_key="", trace_timeout=0.2, token_budget=1)) == (INCONCLUSIVE, Ending.STOPPED)
    assert again().status not in (PASS, FAIL)


def test_shards_merge_with_their_endings_and_tokens(live, gate):
    suite = [scenario(scenario_id=f"cancel-{number}") for number in range(4)]
    for part in (1, 2):
        live(suite, shard=f"{part}/2", output_dir=f"parts/{part}")
    merged = gate.run(merge="parts")
    assert (merged.status, sum(merged.report["cost"]["simulator_tokens"].values())) == (PASS, 8 * TOKENS)


@pytest.mark.parametrize(
    ("name", "model_name", "pairs", "said"),
    [("cancel", "actor", 1, ""), ("renamed", "actor", 1, "renamed"), ("cancel", "other", 0, "another model")],
)
def test_a_baseline_is_compared_whatever_was_said_but_only_under_the_same_model(
    live, model, name, model_name, pairs, said
):
    live([scenario()], evaluators="correctness", output_dir="before")
    model.follows("It is order seven.", "Thanks.")
    outcome = live(
        [scenario(scenario_id=name)], evaluators="correctness", baseline="before/report.json", model=model_name
    )
    comparison = outcome.report["comparison"]
    assert comparison["changes"][0]["pairs"] == pairs
    assert [said in change for change in comparison["exam_changes"]] == [True] * bool(said)
