"""Telling the answer from whatever else a trace records, and a refused call from one that ran."""

import json

import pytest

from gate.model.turns import Turn
from gate.replies.traced import differs_from_trace, with_trace
from gate.traces.session import read_session
from tests.conformance.cases import ANSWER
from tests.fakes.spans import StrandsTurn, Use
from tests.traces.recordings import conformance, recorded

THOUGHT = "The order says when it comes."


def answered_with(reply, documents, sent):
    (turn,) = read_session("s", documents, [sent[0].replace(reply=reply, provisional=None, body=None)]).turns
    return with_trace(turn)


@pytest.mark.parametrize(
    "setup",
    [
        "strands-whole",
        "pydantic-ai-whole",
        "openai-agents-openinference-whole",
        "llamaindex-adot-whole",
        "openai-agents-openinference-text",
        "openai-agents-responses-adot-whole",
        "google-adk-openinference-whole",
        "crewai-openinference-whole",
    ],
)
def test_reasoning_that_a_handler_joins_to_the_answer_is_cut(setup):
    turn = answered_with(THOUGHT + ANSWER, *conformance(setup, "reasoning"))
    assert (turn.reply, THOUGHT in turn.said) == (ANSWER, True)


def test_a_thought_that_adk_records_as_text_is_not_the_answer():
    documents, sent = conformance("google-adk-whole", "reasoning")
    assert read_session("s", documents).turns[0].reply == ANSWER
    assert not differs_from_trace(answered_with(ANSWER, documents, sent))
    assert differs_from_trace(answered_with(THOUGHT, documents, sent))


def ending_in(state, reply):
    documents = recorded("langgraph-traceloop/own-state.tap.json")
    for attributes in (document["attributes"] for document in documents):
        for key in attributes.keys() & {"gen_ai.task.output", "traceloop.entity.output"}:
            attributes[key] = json.dumps({"outputs": {"question": "How many lamps?"} | state})
    (stored,) = read_session("s", documents).turns
    return answered_with(reply, documents, [Turn(prompt=stored.prompt, trace_id=stored.trace_id)])


@pytest.mark.parametrize(
    "state",
    [{"answer": "Fourteen lamps.", "grade": "We have 14 lamps."}, {"summary": "Fourteen lamps.", "grade": "yes"}],
)
@pytest.mark.parametrize(
    ("reply", "differs"), [("Fourteen lamps.", False), ("No reply", True), ("How many lamps?", True)]
)
def test_a_reply_is_compared_with_a_graphs_own_state(state, reply, differs):
    assert differs_from_trace(ending_in(state, reply)) is differs


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ("pydantic-ai-whole", "The tool call was denied."),
        ("openai-agents-adot-whole", "Tool execution was not approved."),
        ("langgraph-adot-whole", "Error: find_order is not a valid tool, try one of [find]."),
    ],
)
def test_a_frameworks_own_refusal_is_a_denied_call(setup, words):
    documents, _ = conformance(setup, "healthy")
    result = read_session("s", documents).turns[0].tool_calls[0].result
    spanless = [d for d in documents if d["attributes"].get("gen_ai.operation.name") != "execute_tool"]
    assert read_session("s", spanless).gaps
    session = read_session("s", json.loads(json.dumps(spanless).replace(result, words)))
    assert (session.gaps, [call.outcome for call in session.turns[0].tool_calls]) == ((), ["denied"])


def test_a_resumed_run_that_openinference_does_not_record_names_the_remedy():
    documents, sent = conformance("openai-agents-openinference-whole", "healthy")
    models = [d for d in documents if d["attributes"].get("openinference.span.kind") == "LLM"]
    documents.remove(max(models, key=lambda document: int(document["endTimeUnixNano"])))
    for document in documents:
        if document["attributes"].get("openinference.span.kind") == "TOOL":
            del document["attributes"]["output.value"]
    assert "trace with ADOT" in read_session("s", documents, [*sent, Turn(prompt="Yes", reply="Done.")]).gaps[0]


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ('{"error": "The ledger is down."}', "failed"),
        ("{'success': False, 'error': 'timeout'}", "failed"),
        ('{"status": "error", "message": "timeout"}', "failed"),
        ("Error: no such order", "failed"),
        ("Error issuing the refund: timed out", "failed"),
        ("An error occurred while running the tool. Please try again. Error: timed out", "failed"),
        ("Error rate: 0.2%", "succeeded"),
        ("Error 404: the page was not found, which means that the link is old.", "succeeded"),
        ("The log says Error: disk full", "succeeded"),
        ('{"error": null, "result": 14}', "succeeded"),
        ('{"payment": 7, "error": "card expired"}', "succeeded"),
        ('{"status": "failed", "reason": "card expired"}', "succeeded"),
    ],
)
def test_a_tool_that_returns_only_an_error_has_failed(result, outcome):
    documents = StrandsTurn("s", "Look it up.", "Done.", [Use(result=result)], split=False).documents
    assert read_session("s", documents).turns[0].tool_calls[0].outcome == outcome


def test_a_tools_result_that_a_handler_joins_to_the_answer_is_cut():
    documents, sent = conformance("strands-whole", "healthy")
    result = read_session("s", documents).turns[0].tool_calls[0].result
    assert answered_with(f"{result}\n{ANSWER}", documents, sent).reply == ANSWER
