"""Collecting spans from CloudWatch."""

import time

import pytest

from gate.clients import insights
from gate.traces.documents import identity
from gate.traces.session import read_session
from tests.fakes.cloud import AGENT_ID, COMMAND, EVALUATE, GROUP, INVOKE, STOP, Script
from tests.fakes.server import Response, aws_error
from tests.fakes.spans import Use
from tests.harness import INCONCLUSIVE, PASS


def judged_documents(cloud):
    return [call.body["evaluationInput"]["sessionSpans"] for call in cloud.received(EVALUATE)]


def emitted(cloud):
    (turns,) = cloud.turns.values()
    return sorted(identity(document) for turn in turns for document in turn.documents)


@pytest.mark.parametrize("layout", ["split", "unified", "both groups"])
def test_every_layout_gives_the_judge_each_document_once(gate, cloud, layout):
    cloud.split = layout == "split"
    if layout == "unified":
        del cloud.logs.groups["aws/spans"]
    if layout == "both groups":
        cloud.logs.groups["aws/spans"] = cloud.logs.groups[GROUP]

    assert gate.run([{"turns": ["tea?", "milk?"]}], evaluators="correctness").status == PASS

    (documents,) = judged_documents(cloud)
    assert sorted(map(identity, documents)) == emitted(cloud)


def test_nothing_is_judged_or_stopped_until_the_text_has_followed_the_spans(gate, cloud):
    cloud.scripts["tea?"] = Script(lag=0.3, text_lag=1)

    assert gate.run(["tea?"], evaluators="correctness").status == PASS

    assert [len(documents) for documents in judged_documents(cloud)] == [len(emitted(cloud))]
    assert cloud.calls.index(cloud.received(STOP)[0]) > cloud.calls.index(cloud.received("GetQueryResults")[2])


def test_a_trace_that_never_comes_says_how_long_and_where_it_was_sought(gate, cloud):
    cloud.scripts["tea?"] = Script(lost=True)

    outcome = gate.run(["tea?"], trace_timeout=0.5)

    assert (outcome.status, outcome.score("Correctness")) == (INCONCLUSIVE, None)
    assert f"after 0.5 s of reading aws/spans and {GROUP}" in outcome.reasons
    assert not cloud.received(EVALUATE)


def test_turns_are_matched_by_order_where_trace_ids_are_not_kept(gate, cloud):
    cloud.keeps_trace_ids = False
    cloud.scripts["milk?"] = Script(uses=[Use("fridge")])
    suite = [{"turns": [{"prompt": "tea?", "tool_not_called": "fridge"}, {"prompt": "milk?", "tool_called": "fridge"}]}]
    assert gate.run(suite).status == PASS


def test_reads_do_not_grow_with_the_suite_and_nothing_is_downloaded_twice(gate, cloud):
    prompts = [f"prompt {n}" for n in range(20)]
    cloud.scripts.update({prompt: Script(lag=0.2, text_lag=0.5 + n / 20) for n, prompt in enumerate(prompts)})

    assert gate.run(prompts, evaluators="correctness", trace_timeout=600).status == PASS

    assert cloud.logs.rows_served < 1.2 * sum(map(len, cloud.logs.groups.values()))
    assert (
        len(
            {
                call.body["queryString"].split('"')[1]
                for call in cloud.received("StartQuery")
                if '"' in call.body["queryString"]
            }
        )
        == 1
    )


def test_an_event_that_becomes_searchable_after_later_ones_is_still_found(gate, cloud):
    put = cloud.logs.put
    cloud.logs.put = lambda group, d, lag: (
        put(group, d, 0.7, time.time() - 5) if "execute_tool" in d.get("name", "") else put(group, d)
    )
    assert gate.run(["tea?"], trace_timeout=4).status == PASS


def test_full_pages_and_failed_queries_are_read_past(gate, cloud, monkeypatch):
    monkeypatch.setattr(insights, "MOST_ROWS", 3)
    put, clock = cloud.logs.put, iter(range(1000))
    cloud.logs.put = lambda group, document, lag: put(group, document, 0, time.time() - 9 + next(clock) / 100)
    cloud.first(2, "GetQueryResults", {"status": "Failed", "results": []})
    cloud.first(2, "StartQuery", aws_error(400, "LimitExceededException"))
    assert gate.run(["tea?"]).status == PASS


def test_the_starter_toolkit_collects_the_same_session(gate, cloud, monkeypatch):
    from bedrock_agentcore_starter_toolkit import Evaluation

    cloud.scripts["milk?"] = Script(uses=[Use("fridge"), Use("pour")])
    assert gate.run([{"turns": ["tea?", "milk?"]}], evaluators="GoalSuccessRate").status == PASS
    (session_id,) = cloud.turns
    cloud.add_evaluator("Builtin.GoalSuccessRate", level="SESSION")

    caller = b"<Response><GetCallerIdentityResult><Account>111122223333</Account></GetCallerIdentityResult></Response>"
    cloud.on("/", Response(caller))

    for variable in ("AGENTCORE_EVAL_ENDPOINT", "AGENTCORE_EVAL_CP_ENDPOINT"):  # it ignores AWS_ENDPOINT_URL
        monkeypatch.setenv(variable, cloud.url)

    Evaluation(region="eu-west-1").run(AGENT_ID, session_id, ["Builtin.GoalSuccessRate"])

    ours, theirs = judged_documents(cloud)
    assert {identity(d) for d in theirs} == {identity(d) for d in ours if d.get("kind") != "SERVER"}
    assert read_session(session_id, theirs).turns == read_session(session_id, ours).turns


def test_a_frozen_agent_span_is_named_as_the_cause(gate, cloud):
    cloud.scripts["tea?"] = Script(freezes=True)
    cloud.on(COMMAND, aws_error(403, "AccessDeniedException"))

    outcome = gate.run(["tea?"], trace_timeout=1.5)

    assert (outcome.status, len(cloud.received(INVOKE))) == (INCONCLUSIVE, 1)
    assert "flush the tracer provider" in outcome.reasons


def test_a_frozen_session_is_woken_without_another_turn(gate, cloud):
    cloud.scripts["tea?"] = Script(freezes=True)

    assert gate.run(["tea?", "milk?"]).status == PASS

    assert [call.body["command"] for call in cloud.received(COMMAND)] == ["sleep 7"]
    assert len(cloud.received(INVOKE)) == 2
