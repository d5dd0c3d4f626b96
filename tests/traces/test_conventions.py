"""Each convention's reader, on the spans of real agents."""

import json

import pytest

from gate.model.turns import Turn
from gate.traces.caller_view import with_caller_view
from gate.traces.session import read_session
from tests.conformance.cases import ANSWER as ARRIVAL
from tests.fakes.spans import StrandsTurn, Use
from tests.traces.recordings import TRACED_SETUPS, conformance, conformance_cases, files, recorded

ANSWER, LAMP = "We have 14 lamps.", {"item": "lamp"}
COUNTED, WAITING = ("stock", LAMP, "succeeded"), ("stock", LAMP, "paused")
# For each recorded conversation: each turn's answer and calls.
RIGHT = {
    "agent-as-tool": [(ANSWER, [("expert", {"question": "Lamps?"}, "succeeded"), COUNTED])],
    "cancelled": [("I may not look.", [("stock", LAMP, "denied")])],
    "graph": [(ANSWER, [COUNTED])],
    "hook-interrupt": [(None, []), (ANSWER, [COUNTED])],
    "hook-interrupt-refused": [(None, []), ("I may not look.", [("stock", LAMP, "denied")])],
    "model-raises": [(None, [COUNTED])],
    "own-state": [(ANSWER, [])],
    "reasoning": [(ANSWER, [COUNTED])],
    "stops-at-result": [(ANSWER, [COUNTED])],
    "structured-output": [('{"count":14}', [COUNTED])],
    "swarm": [(ANSWER, [COUNTED])],
    "tool-interrupt": [(None, [COUNTED]), (ANSWER, [("order", LAMP, "succeeded")])],
    "tool-raises": [(ANSWER, [("stock", {"item": "lump"}, "failed"), COUNTED])],
    "unapproved": [(None, [WAITING])],
}
# Recordings that hold too little, and the setting that their gap must name.
TOO_LITTLE = {
    "google-adk/without-text.tap.json": "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
    "strands-gen-ai/cancelled.split.json": "gen_ai_latest_experimental",
    "strands-gen-ai/cancelled.tap.json": "gen_ai_latest_experimental",
}


def calls(turn):
    return [(call.name, call.arguments, call.outcome) for call in turn.tool_calls]


@pytest.mark.parametrize("name", [name for name in files() if name not in TOO_LITTLE])
def test_a_conversation_reads_the_same_in_every_framework_and_layout(name):
    conversation = name.split("/")[1].split(".")[0]
    session = read_session("s", recorded(name))
    assert session.gaps == ()
    assert session.turns[0].prompt == "How many lamps?"
    assert [(turn.reply and turn.reply.replace('": ', '":'), calls(turn)) for turn in session.turns] == RIGHT[
        conversation
    ]
    assert [turn.traced_reply for turn in session.turns] == [turn.reply for turn in session.turns]
    assert session.turns[0].paused == ("interrupt" in conversation or conversation == "unapproved")
    assert any(turn.error for turn in session.turns) == (conversation == "model-raises")


@pytest.mark.parametrize(("name", "setting"), TOO_LITTLE.items())
def test_where_a_framework_records_too_little_the_gap_names_the_setting(name, setting):
    (gap,) = read_session("s", recorded(name)).gaps
    assert setting in gap


@pytest.mark.parametrize("name", files("reasoning"))
def test_words_before_a_call_are_said_and_reasoning_is_neither_said_nor_the_answer(name):
    (turn,) = read_session("s", recorded(name)).turns
    assert (turn.said, turn.sent) == (f"Let me look.\n{ANSWER}", (f"<thinking>Easy.</thinking>{ANSWER}",))
    assert turn.offered_tools == ("stock", "order")


def test_a_paused_turn_has_no_answer_and_says_why():
    (turn,) = read_session("s", recorded("pydantic-ai/unapproved.tap.json")).turns
    assert (turn.reply, turn.error, "approval" in turn.unread) == (None, None, True)


def test_a_graphs_own_state_is_the_body_and_not_the_answer():
    (turn,) = read_session("s", recorded("langgraph-traceloop/own-state.tap.json")).turns
    assert json.loads(turn.body).keys() == {"question", "notes", "answer"}


FOUND = ("find_order", {"order_id": "1182", "country": "NL"}, "succeeded")
CONFORMING = {
    "healthy": (ARRIVAL, [FOUND]),
    "words-before-call": (ARRIVAL, [FOUND]),
    "one-argument": (ARRIVAL, [("track_parcel", {"code": "PX77"}, "succeeded")]),
    "recovered-error": (ARRIVAL, [("find_order", {"order_id": "#1182", "country": "NL"}, "failed"), FOUND]),
    "hand-off": ("It cost 25 euros.", [("find_invoice", {"order_id": "1182", "year": 2026}, "succeeded")]),
}


@pytest.mark.parametrize("setup", TRACED_SETUPS)
def test_every_framework_gives_the_same_turns_live_and_stored(setup):
    for case in CONFORMING.keys() & conformance_cases(setup):
        documents, sent = conformance(setup, case)
        for session in (read_session("s", documents), read_session("s", documents, sent)):
            (turn,) = session.turns
            assert (session.gaps, turn.error, (turn.traced_reply, calls(turn))) == ((), None, CONFORMING[case]), case
            assert len(turn.handoffs) == (case == "hand-off" or "swarm" in setup)
            assert turn.offered_tools is None or turn.tool_calls[0].name in turn.offered_tools
    documents, sent = conformance(setup, "crash")
    for session in (read_session("s", documents), read_session("s", documents, sent)):
        assert "out of order" in session.turns[0].error
        assert calls(session.turns[0])[0] == FOUND


def with_tool_input(value):
    documents, _ = conformance("langgraph-openinference-whole", "healthy")
    tool = next(d for d in documents if d["attributes"].get("openinference.span.kind") == "TOOL")
    tool["attributes"]["input.value"] = value
    return read_session("s", documents).turns[0].tool_calls[0].arguments


def test_arguments_whose_names_cannot_be_told_are_not_a_mapping():
    assert with_tool_input("1182") == "1182"
    assert with_tool_input('{"order_id": "11') == '{"order_id": "11'
    assert with_tool_input("{'order_id': '7'}") == {"order_id": "7"}
    assert with_tool_input('{"args": ["1182"], "kwargs": {}}') == ["1182"]
    assert with_tool_input('{"args": ["1182"], "kwargs": {"country": "NL"}}') == FOUND[1]


def test_a_request_that_the_history_gives_another_id_is_not_missed():
    documents, _ = conformance("openai-agents-adot-whole", "healthy")
    for attributes in (document["attributes"] for document in documents):
        if "gen_ai.input.messages" in attributes:
            attributes["gen_ai.input.messages"] = attributes["gen_ai.input.messages"].replace('"call_s', '"fc_s')
    session = read_session("s", documents)
    assert (session.gaps, calls(session.turns[0])) == ((), [FOUND])


def test_a_tool_that_is_only_named_like_a_handoff_is_a_call():
    documents = StrandsTurn("s", "Save it.", "Done.", [Use("transfer_to_savings")], split=False).documents
    assert [call.name for call in read_session("s", documents).turns[0].tool_calls] == ["transfer_to_savings"]
    assert read_session("s", [d for d in documents if not d["name"].startswith("execute_tool")]).gaps


def test_the_callers_view_survives_saving():
    traced = StrandsTurn("s", "wrapped: ask", "say")
    heard = {"reply": None, "body": "{}", "said": "a b", "sent": ("a", "b"), "unread": "why", "error": "it broke"}
    live = read_session("s", traced.documents, [Turn(prompt="ask", trace_id=traced.trace_id, **heard)])
    saved = json.loads(json.dumps(with_caller_view(live.documents, live.turns)))
    again = read_session("s", saved)
    assert (again.gaps, again.documents) == ((), live.documents)
    assert again.turns[0].replace(seconds=None) == live.turns[0]
    assert read_session("s", with_caller_view(live.documents, live.turns, incomplete=True)).gaps
