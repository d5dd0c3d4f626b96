"""A managed harness, against a fake that is held to botocore's models."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.clients.http import Response
from gate.config.overrides import Overrides
from gate.model.turns import Turn
from gate.targets.contracts import harness as contract
from gate.targets.protocol import Interrupted, Message
from tests.fakes.cloud import AGENT_ARN, STOP
from tests.fakes.managed import HARNESS_ARN, TOOLS, Harness, calls, frames, invoke_harness, returns, says
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

TEA = [{"prompt": "tea?", "equals": "Here you are."}]
LOOKS = [*calls("look", "Let me see."), *returns("look", "Code KX-4471")]


@pytest.fixture
def harness(cloud):
    return Harness(cloud)


@pytest.fixture
def run(gate, harness):
    return lambda suite=TEA, **inputs: gate.run(suite, **{"runtime_arn": HARNESS_ARN, "traces": "none"} | inputs)


def read(body, **payload):
    message = Message("session", "tea?", {"prompt": "tea?", **payload}, "trace")
    deployed = contract.Harness(Overrides(), {"tools": TOOLS})
    return deployed.read(Turn(prompt="tea?"), message, Response(200, {}, "", 0, body), None)


def test_its_spans_are_read_from_the_runtime_that_hosts_it(run, cloud):
    outcome = run(traces=None)
    assert outcome.status == PASS, outcome.reasons
    assert outcome.score("Correctness") == 1
    assert (outcome.report["run"]["agent"], outcome.report["run"]["agent_version"]) == ("helper", "2")
    assert [HARNESS_ARN in call.path for call in cloud.received(STOP)] == [True]


def test_every_stop_reason_of_the_api_is_decided():
    stop = invoke_harness().output_shape.members["stream"].members["messageStop"]
    assert sorted(stop.members["stopReason"].enum) == sorted([*contract.REPLIES, *contract.PAUSES, *contract.CRASHES])


@pytest.mark.parametrize("reason", contract.REPLIES)
def test_the_answer_is_the_last_message_and_tool_results_count_as_sent(reason):
    turn = read(frames([*LOOKS, *says("Here you are.", reason)]))
    assert (turn.reply, turn.error) == ("Here you are.", None)
    assert "Code KX-4471" in turn.sent
    assert read(frames(says("", reason))).error


@pytest.mark.parametrize("reason", [*contract.CRASHES, "a_reason_of_next_year"])
def test_a_turn_that_was_cut_short_is_a_crash_whatever_it_said(reason):
    turn = read(frames(says("Here you are.", reason)))
    assert turn.reply is None
    assert reason in turn.error


@pytest.mark.parametrize("reason", contract.REPLIES)
def test_neither_words_before_a_call_nor_a_users_message_are_an_answer(reason):
    before_a_call = [*calls("look", "Let me see.")[:-2], {"messageStop": {"stopReason": reason}}]
    from_the_user = [{"messageStart": {"role": "user"}}, *says("Try again.", reason)[1:]]
    assert read(frames(before_a_call)).error
    assert read(frames(from_the_user)).error


@pytest.mark.parametrize("events", [calls("approve", "May I?"), says("May I?", "interrupted")])
def test_a_pause_is_a_reply(events):
    assert read(frames(events)).reply == "May I?"


_WHOLE = frames([*LOOKS, *says("Here you are.")[:-1]])


@given(st.integers(0, len(_WHOLE) - 1))
def test_a_stream_that_is_cut_off_is_a_crash(cut):
    assert read(_WHOLE[:cut]).error


def test_a_stream_that_ends_with_a_call_is_a_pause_only_for_an_inline_function(run, harness):
    body = frames(calls("look", "Here you are."))
    assert read(body, tools=[{"type": "inline_function", "name": "look"}]).reply == "Here you are."
    harness.replies = [body] * 2
    outcome = run()
    assert outcome.status == FAIL
    assert "runs itself" in outcome.judgements("answered")[0]["reason"]


@given(st.integers(0, len(_WHOLE) - 1))
def test_a_damaged_stream_is_a_crash(at):
    assert read(_WHOLE[:at] + bytes([_WHOLE[at] ^ 1]) + _WHOLE[at + 1 :]).error


def test_an_error_in_the_stream_is_the_agents_unless_it_is_the_services(run, harness):
    harness.replies = [frames([*says("Here you are."), {"runtimeClientError": {"message": "no such model"}}])] * 2
    outcome = run()
    assert outcome.status == FAIL
    assert "no such model" in outcome.judgements("answered")[0]["reason"]
    with pytest.raises(Interrupted):
        read(frames([*says("Here you are."), {"internalServerException": {"message": "sorry"}}]))


def test_the_prompt_after_an_inline_function_is_its_result(run, harness):
    harness.replies = [frames([*LOOKS, *calls("approve", "May I?", amount=25)]), frames(says("Done.")), _WHOLE]
    assert run([{"turns": ["refund", {"prompt": "yes", "equals": "Done."}, "thanks"]}]).status == PASS
    _, resumed, later = (request["messages"] for request in harness.requests)
    assert [message["content"] for message in resumed] == [
        [{"toolUse": {"toolUseId": "use-approve", "name": "approve", "input": {"amount": 25}}}],
        [{"toolResult": {"toolUseId": "use-approve", "content": [{"text": "yes"}], "status": "success"}}],
    ]
    assert later == [{"role": "user", "content": [{"text": "thanks"}]}]


def test_scenarios_share_no_memory_and_the_payload_is_sent(run, harness):
    suite = {"payload": {"prompt": "Q: {{prompt}}", "maxIterations": 3}, "scenarios": [*TEA, TEA[0] | {"id": "b"}]}
    assert run(suite).status == PASS
    assert len({request["actorId"] for request in harness.requests}) == 2
    assert {(r["messages"][0]["content"][0]["text"], r["maxIterations"]) for r in harness.requests} == {("Q: tea?", 3)}


def test_overrides_are_sent_reported_and_told_from_the_baseline(run, gate, harness):
    run()
    assert harness.requests[0].keys() == {"messages", "actorId"}
    shutil.copy("eval-results/report.json", "base.json")
    (gate.workspace / "prompt.md").write_bytes(b"\xef\xbb\xbfBe brief.\r\nBe kind.\r\n")
    outcome = run(harness_prompt="prompt.md", harness_model="eu.new-model:0", baseline="base.json")
    assert harness.requests[1]["systemPrompt"] == [{"text": "Be brief.\nBe kind."}]
    assert harness.requests[1]["model"] == {"bedrockModelConfig": {"modelId": "eu.new-model:0", "temperature": 0.2}}
    assert "did not test what is deployed" in outcome.summary
    assert "Be brief" not in json.dumps(outcome.report)
    changes = " ".join(outcome.report["comparison"]["exam_changes"])
    assert "model was the deployed one in the baseline, and is eu.new-model:0" in changes
    assert "system prompt was the deployed one" in changes


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"runtime_arn": AGENT_ARN, "harness_model": "m"}, "harness-model is only for a managed harness"),
        ({"harness_prompt": "missing.md"}, "missing.md cannot be read"),
        ({"harness_prompt": "outputs"}, "is empty"),
        ({"tap_key": "tap-key-for-tests"}, "Remove tap-key"),
        ({"protocol": "a2a"}, "Remove protocol"),
        ({"runtime_arn": HARNESS_ARN.replace("0123", "3210")}, "There is no harness"),
        ({"runtime_arn": f"{HARNESS_ARN}/harness-endpoint/live"}, "cut it before /harness-endpoint/"),
        ({"qualifier": "live"}, "has no endpoint live"),
        ({"suite": {"payload": {"prompt": "{{prompt}}", "user": "x"}, "scenarios": TEA}}, "user cannot be sent"),
    ],
)
def test_bad_input_is_refused_before_any_prompt(run, harness, inputs, message):
    outcome = run(**inputs)
    assert (outcome.status, harness.requests) == (BAD_INPUT, [])
    assert message in outcome.log


def test_an_endpoint_that_serves_an_older_version_is_not_asked(run, harness):
    harness.endpoint["liveVersion"] = "1"
    outcome = run(ready_timeout=0.1)
    assert (outcome.status, harness.requests) == (INCONCLUSIVE, [])
    assert "serves version 1, not 2" in outcome.reasons
