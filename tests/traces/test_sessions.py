"""The session model, and telling a complete session from part of one."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.turns import Turn
from gate.traces.session import read_session
from tests.fakes.spans import StrandsTurn, Use
from tests.harness import RECORDED

LAYOUTS = ["adot-split", "sdk-serializer", "unsplit-events"]


def recorded(layout, name):
    return json.loads((RECORDED / layout / f"{name}.json").read_text())


def transcript(session):
    assert session.gaps == ()
    return [
        (t.prompt, t.reply, [(c.name, c.arguments, c.result, c.failed) for c in t.tool_calls]) for t in session.turns
    ]


def span(id, parent, scope, attributes, start=1, end=99, name=None, **more):
    times = {"startTimeUnixNano": start, "endTimeUnixNano": end}
    return (
        {
            "traceId": "t",
            "spanId": id,
            "parentSpanId": parent,
            "name": name or id,
            "scope": {"name": scope},
            "attributes": attributes,
        }
        | times
        | more
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_recorded_conversations_read_the_same_in_every_layout(layout):
    prices = [("What is the AAPL price?", "AAPL", 175.5), ("And MSFT?", "MSFT", 410.25)]
    expected = [
        (prompt, f"The answer is {result}", [("get_stock_price", {"symbol": symbol}, result, False)])
        for prompt, symbol, price in prices
        for result in [f'{{"symbol":"{symbol}","price":{price}}}']
    ]
    session = read_session("s", recorded(layout, "two-turns"))
    assert transcript(session) == expected
    assert [turn.tokens.total for turn in session.turns] == [60, 60]
    ((_, _, calls),) = transcript(read_session("s", recorded(layout, "tool-denied")))
    assert calls == [("get_employee_count", {"department": "engineering"}, "Access denied: role hr required", True)]


@pytest.mark.parametrize("layout", LAYOUTS)
@given(st.data())
def test_order_and_duplicates_change_nothing(layout, data):
    documents = recorded(layout, "two-turns")
    again = data.draw(st.lists(st.sampled_from(documents), max_size=5))
    shuffled = read_session("s", data.draw(st.permutations(documents + again)))
    assert shuffled.turns == read_session("s", documents).turns
    assert len(shuffled.documents) == len(read_session("s", documents).documents)


@given(st.data(), st.booleans(), st.lists(st.integers(0, 3), min_size=1, max_size=3), st.booleans())
def test_no_part_of_a_session_passes_for_the_whole(data, split, tool_counts, ids_kept):
    turns = [
        StrandsTurn("s", f"ask {n}", f"say {n}", [Use(f"tool{i}") for i in range(count)], split=split)
        for n, count in enumerate(tool_counts)
    ]
    sent = [Turn(prompt=t.prompt, reply=t.reply, trace_id=t.trace_id if ids_kept else "other") for t in turns]
    documents = [document for turn in turns for document in turn.documents]
    needed = [n for n, document in enumerate(documents) if document.get("kind") != "SERVER"]
    lost = data.draw(st.sets(st.sampled_from(needed), min_size=1))

    assert read_session("s", documents, sent).gaps == ()
    assert read_session("s", [d for n, d in enumerate(documents) if n not in lost], sent).gaps


@pytest.mark.parametrize("cycle", [0, 1, 2])
def test_a_cycle_of_which_nothing_arrived_is_missed(cycle):
    documents = StrandsTurn("s", "ask", "say", [Use(), Use()], split=False).documents
    gone = [d["spanId"] for d in documents if d["name"] == "execute_event_loop_cycle"][cycle]
    assert read_session("s", [d for d in documents if gone not in (d["spanId"], d["parentSpanId"])]).gaps


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("turn", [0, 1])
def test_a_recorded_turn_misses_its_tool_span(layout, turn):
    documents = recorded(layout, "two-turns")
    lost = read_session("s", documents).turns[turn].tool_calls[0].span_id
    session = read_session("s", [document for document in documents if document.get("spanId") != lost])
    assert session.gaps == (f"turn {turn + 1} lacks the span of the call to get_stock_price",)


def nested():
    outer = StrandsTurn("s", "Plan a trip.", "Go by train.", [Use("ask_expert")], split=False)
    inner = StrandsTurn("s", "Best route?", "Train.", [Use("timetable")], trace_id=outer.trace_id, split=False)
    inner_documents = [d for d in inner.documents if d.get("kind") != "SERVER"]
    next(d for d in inner_documents if d["spanId"] == inner.agent_span)["parentSpanId"] = next(iter(outer.tool_spans))
    return outer.documents, inner_documents, [Turn(prompt=outer.prompt, reply=outer.reply, trace_id=outer.trace_id)]


def test_a_nested_agent_adds_tool_calls_and_no_turn():
    outer, inner, _ = nested()
    ((prompt, reply, calls),) = transcript(read_session("s", outer + inner))
    assert (prompt, reply, [call[0] for call in calls]) == ("Plan a trip.", "Go by train.", ["ask_expert", "timetable"])


def test_a_nested_agent_that_arrives_first_is_not_taken_for_the_turn():
    _, inner, sent = nested()
    assert read_session("s", inner, sent).gaps == ("turn 1 lacks the request's span above the agent's",)


def test_only_plumbing_names_the_scopes_that_were_found():
    documents = [
        span("a", None, "opentelemetry.instrumentation.starlette", {}, name="POST /invocations"),
        span("b", "a", "my.app", {}),
    ]
    assert read_session("s", documents).gaps == (
        "it has no agent span; the scopes found are my.app, opentelemetry.instrumentation.starlette",
    )


def test_what_evaluate_would_refuse_is_left_out_or_mended():
    documents = recorded("sdk-serializer", "one-tool")
    stray = {"traceId": documents[0]["traceId"], "spanId": "1", "body": {"input": {}}}
    documents[0]["attributes"] |= {
        "aws.auth.account.access_key": "key",
        "http.request.header.authorization": "Bearer x",
    }

    session = read_session("s", [*documents, stray, stray | {"scope": {"name": "app"}, "body": "a log line"}])

    assert len(session.documents) == len(documents)
    assert "Records without a scope were left out: 1." in session.notes
    assert {document["attributes"]["session.id"] for document in session.documents} == {"s"}
    assert not [key for key in session.documents[0]["attributes"] if "access_key" in key or "authorization" in key]


@pytest.mark.parametrize("reply", ['{"total": 3}', '[{"text": "hi"}]', '{"role": "user", "content": "x"}', "[1, 2"])
def test_a_reply_in_json_stays_as_it_was_said(reply):
    assert read_session("s", StrandsTurn("s", reply, reply).documents).turns[0].reply == reply


WEATHER = [("Rain in Oslo?", "Yes, light rain.", [("forecast", {"city": "Oslo"}, "rain", False)])]


def parts(role, *parts):
    return json.dumps([{"role": role, "parts": list(parts)}])


def gen_ai(scope, place):
    """`place` puts the messages on the span or in an event."""
    asked, answer = (
        parts("user", {"type": "text", "content": "Rain in Oslo?"}),
        parts("assistant", {"type": "text", "content": "Yes, light rain."}),
    )
    call = {"type": "tool_call", "id": "c1", "name": "forecast", "arguments": {"city": "Oslo"}}
    result = parts("tool", {"type": "tool_call_response", "id": "c1", "response": [{"text": "rain"}]})

    def one(id, parent, operation, given, produced, start, end, **attributes):
        messages = {"gen_ai.input.messages": given, "gen_ai.output.messages": produced}
        attributes = attributes | {"gen_ai.operation.name": operation}
        if place == "span":
            return span(id, parent, scope, attributes | messages, start, end)
        return span(
            id,
            parent,
            scope,
            attributes,
            start,
            end,
            events=[{"name": "gen_ai.client.inference.operation.details", "attributes": messages}],
        )

    return [
        one("agent", None, "invoke_agent", asked, answer, 1, 99),
        one("first", "agent", "chat", asked, parts("assistant", call), 2, 3),
        one(
            "tool",
            "agent",
            "execute_tool",
            parts("tool", call),
            result,
            4,
            5,
            **{"gen_ai.tool.name": "forecast", "gen_ai.tool.call.id": "c1"},
        ),
        one("last", "agent", "chat", asked, answer, 6, 7),
    ]


def langchain(kind, content, **more):
    return {"lc": 1, "type": "constructor", "kwargs": {"type": kind, "content": content} | more}


STATE = [
    langchain("human", "Earlier."),
    langchain("ai", "", tool_calls=[{"id": "c0", "name": "earlier"}]),
    langchain("human", "Rain in Oslo?"),
    langchain("ai", "", tool_calls=[{"id": "c1", "name": "forecast"}]),
    langchain("tool", "rain", tool_call_id="c1"),
    langchain("ai", [{"type": "text", "text": "Yes, light rain."}]),
]
TRACELOOP, OPENINFERENCE = "opentelemetry.instrumentation.langchain", "openinference.instrumentation.openai_agents"
CONVENTIONS = {
    "gen_ai": gen_ai("opentelemetry.instrumentation.openai_agents", "span"),
    "strands with the newer conventions": gen_ai("strands.telemetry.tracer", "event"),
    "traceloop": [
        span(
            "graph",
            None,
            TRACELOOP,
            {
                "traceloop.span.kind": "workflow",
                "gen_ai.task.input": json.dumps({"inputs": {"messages": [["user", "Rain in Oslo?"]]}}),
                "gen_ai.task.output": json.dumps({"outputs": {"messages": STATE}}),
            },
        ),
        span(
            "tool",
            "graph",
            TRACELOOP,
            {
                "traceloop.span.kind": "tool",
                "traceloop.entity.name": "forecast",
                "traceloop.entity.input": json.dumps({"input_str": "", "inputs": {"city": "Oslo"}}),
                "traceloop.entity.output": json.dumps({"output": STATE[4]}),
            },
        ),
    ],
    "openinference": [
        span("agent", None, OPENINFERENCE, {"openinference.span.kind": "AGENT"}),
        span(
            "first",
            "agent",
            OPENINFERENCE,
            {"openinference.span.kind": "LLM", "input.value": '[{"role": "user", "content": "Rain in Oslo?"}]'}
            | {
                f"llm.output_messages.0.message.tool_calls.{n}.tool_call.function.name": name
                for n, name in enumerate(["transfer_to_x", "forecast"])
            },
            2,
            3,
        ),
        span("handoff to x", "agent", OPENINFERENCE, {"openinference.span.kind": "TOOL"}),
        span(
            "tool",
            "agent",
            OPENINFERENCE,
            {
                "openinference.span.kind": "TOOL",
                "tool.name": "forecast",
                "input.value": '{"city": "Oslo"}',
                "output.value": "rain",
            },
            4,
            5,
        ),
        span(
            "last",
            "agent",
            OPENINFERENCE,
            {"openinference.span.kind": "LLM", "llm.output_messages.0.message.content": "Yes, light rain."},
            6,
            7,
        ),
    ],
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_gives_the_same_transcript_and_misses_its_tool_span(convention):
    documents = CONVENTIONS[convention]
    assert transcript(read_session("s", documents)) == WEATHER
    (gap,) = read_session("s", [d for d in documents if d["spanId"] != "tool"]).gaps
    assert gap.startswith("turn 1 lacks the span of the call to a tool")


def test_a_tool_that_the_models_provider_runs_is_a_call_without_a_span():
    agent, _, _, model = gen_ai("pydantic-ai", "span")
    model["attributes"]["gen_ai.output.messages"] = parts(
        "assistant",
        {"type": "tool_call", "id": "c1", "name": "forecast", "arguments": {"city": "Oslo"}},
        {"type": "tool_call_response", "id": "c1", "result": "rain"},
        {"type": "text", "content": "Yes, light rain."},
    )
    agent["attributes"]["gen_ai.output.messages"] = model["attributes"]["gen_ai.output.messages"]
    (turn,) = transcript(read_session("s", [agent, model]))
    assert turn == WEATHER[0]


def test_a_framework_that_records_too_little_is_read_and_said_to_be_unproven():
    said = {"agentcore.invocation.user_prompt": "hi", "agentcore.invocation.agent_response": "hello"}
    session = read_session("s", [span("a", None, "my.app", said)])
    assert transcript(session) == [("hi", "hello", [])]
    assert "nothing proves" in session.notes[0]


JUNK = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["input", "messages", "content", "name"]), inner, max_size=2)
    ),
    max_leaves=5,
)


@given(st.data(), JUNK)
def test_a_malformed_document_gives_turns_or_gaps_and_never_an_exception(data, junk):
    documents = StrandsTurn("s", "ask", "say", [Use()], split=data.draw(st.booleans())).documents
    victim = documents[data.draw(st.integers(0, len(documents) - 1))]
    victim[data.draw(st.sampled_from(sorted(victim)))] = junk
    session = read_session("s", documents)
    assert session.turns or session.gaps
