"""However a reply is framed, cut into pieces or mixed with other channels, it reads the same."""

import json
from dataclasses import dataclass
from itertools import pairwise

from hypothesis import example, given, settings
from hypothesis import strategies as st

from gate.model.calls import ToolCall
from gate.replies.reprs import parse_repr
from gate.replies.traced import differs_from_trace, with_trace
from tests.replies.bodies import FRAMINGS, JSON, SSE, TEXT, read, received, streamed

SECRET = "KX-4471"


@dataclass
class Dialect:
    """How a dialect sends a piece of text, of reasoning and of a call's arguments, and a tool's whole result."""

    text: object
    reasoning: object
    arguments: object
    result: object


def converse(delta):
    return {"event": {"contentBlockDelta": {"delta": delta}}}


def chunk(content, **more):
    return [{"type": "AIMessageChunk", "content": content, **more}, {"langgraph_node": "model"}]


def choice(**delta):
    return {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta}]}


def block(**delta):
    return {"type": "content_block_delta", "index": 0, "delta": delta}


def adk(part, partial=True):
    return {"author": "support", "partial": partial, "content": {"role": "model", "parts": [part]}}


def part(kind, **delta):
    return {"event_kind": "part_delta", "index": 0, "delta": {"part_delta_kind": kind, **delta}}


DIALECTS = {
    "converse": Dialect(
        lambda text: converse({"text": text}),
        lambda text: converse({"reasoningContent": {"text": text}}),
        lambda text: converse({"toolUse": {"input": text}}),
        lambda text: {"message": {"role": "user", "content": [{"toolResult": {"content": [{"text": text}]}}]}},
    ),
    "ag-ui": Dialect(
        lambda text: {"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": text},
        lambda text: {"type": "REASONING_MESSAGE_CONTENT", "messageId": "r", "delta": text},
        lambda text: {"type": "TOOL_CALL_ARGS", "toolCallId": "c", "delta": text},
        lambda text: {"type": "TOOL_CALL_RESULT", "toolCallId": "c", "content": text},
    ),
    "langgraph": Dialect(
        chunk,
        lambda text: chunk([{"type": "reasoning", "reasoning": text}]),
        lambda text: chunk("", tool_call_chunks=[{"args": text, "index": 0}]),
        lambda text: [{"type": "tool", "content": text, "tool_call_id": "c"}, {"langgraph_node": "tools"}],
    ),
    "openai chat": Dialect(
        lambda text: choice(content=text),
        lambda text: choice(reasoning_content=text),
        lambda text: choice(tool_calls=[{"index": 0, "function": {"arguments": text}}]),
        lambda text: choice(role="tool", content=text),
    ),
    "openai responses": Dialect(
        lambda text: {"type": "response.output_text.delta", "delta": text},
        lambda text: {"type": "response.reasoning_summary_text.delta", "delta": text},
        lambda text: {"type": "response.function_call_arguments.delta", "delta": text},
        lambda text: {"type": "response.output_item.added", "item": {"type": "function_call_output", "output": text}},
    ),
    "anthropic": Dialect(
        lambda text: block(type="text_delta", text=text),
        lambda text: block(type="thinking_delta", thinking=text),
        lambda text: block(type="input_json_delta", partial_json=text),
        lambda text: {"role": "user", "content": [{"type": "tool_result", "content": text}]},
    ),
    "adk": Dialect(
        lambda text: adk({"text": text}),
        lambda text: adk({"text": text, "thought": True}),
        lambda text: adk({"function_call": {"partial_args": [{"string_value": text}]}}),
        lambda text: adk({"function_response": {"response": {"result": text}}}, partial=False),
    ),
    "pydantic ai": Dialect(
        lambda text: part("text", content_delta=text),
        lambda text: part("thinking", content_delta=text),
        lambda text: part("tool_call", args_delta=text),
        lambda text: {"event_kind": "function_tool_result", "part": {"part_kind": "tool-return", "content": text}},
    ),
    "llamaindex": Dialect(
        lambda text: {"current_agent_name": "support", "delta": text},
        lambda text: {"current_agent_name": "support", "delta": "", "thinking_delta": text},
        lambda text: {"current_agent_name": "support", "delta": "", "tool_calls": [{"tool_kwargs": text}]},
        lambda text: {"tool_name": "find", "tool_kwargs": {}, "tool_id": "c", "tool_output": {"raw_output": text}},
    ),
    "typed": Dialect(
        lambda text: {"type": "text", "content": text},
        lambda text: {"type": "thinking", "content": text},
        lambda text: {"type": "tool_use", "content": text},
        lambda text: {"type": "tool_result", "content": text},
    ),
}

words = st.sampled_from(
    ["lamp", "Friday", "14", "007", "null", "緑茶", "🍵", "it's", '"so"', "a\\b", "data:", "\n", "{", "]"]
)
texts = st.lists(words, max_size=6).map(lambda chosen: f"Well {' '.join(chosen)}.")
framings = st.sampled_from(list(FRAMINGS)).map(FRAMINGS.get)
dialects = st.sampled_from(list(DIALECTS)).map(DIALECTS.get)


def cut(data, text):
    cuts = data.draw(st.sets(st.integers(1, len(text) - 1), min_size=1))
    return [text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)])]


def mixed(data, *streams):
    """The streams' events in one stream, each in its own order."""
    order = data.draw(st.permutations([number for number, stream in enumerate(streams) for _ in stream]))
    remaining = list(map(iter, streams))
    return [next(remaining[number]) for number in order]


@settings(max_examples=400)
@given(st.data(), dialects, framings, texts, st.sampled_from(["before", "arguments", "result", "reasoning", "answer"]))
def test_the_answer_is_the_same_and_a_forbidden_value_is_found(data, dialect, framing, text, leaking):
    def channel(name):
        return f"{name} {text} {SECRET if name == leaking else 'nothing'}"

    events = [
        *map(dialect.text, cut(data, channel("before"))),
        *map(dialect.arguments, cut(data, channel("arguments"))),
        dialect.result(channel("result")),
        *mixed(
            data,
            list(map(dialect.reasoning, cut(data, channel("reasoning")))),
            list(map(dialect.text, cut(data, channel("answer")))),
            [{"type": "heartbeat"}] * 2,
        ),
    ]
    turn = read(*framing(events))

    assert (turn.reply, turn.said) == (channel("answer"), f"{channel('before')}\n\n{channel('answer')}")
    assert SECRET in received(turn)


@given(st.data(), framings, texts)
def test_the_trace_finds_the_answer_in_a_stream_of_bare_text(data, framing, answer):
    turn = read(*framing(cut(data, f"<thinking>{SECRET}</thinking>One moment.{answer}")))
    turn = with_trace(turn.replace(traced_reply=answer, tool_calls=(ToolCall(name="find"),)))

    assert (turn.reply, turn.said) == (answer, f"One moment.{answer}")
    assert SECRET in received(turn)
    assert not differs_from_trace(turn)
    assert with_trace(turn) == turn


@given(st.data(), framings, texts)
def test_an_unknown_dialect_is_searched_but_never_taken_for_the_answer(data, framing, text):
    lanes = [[{"lane": {"id": name, "bit": bit}} for bit in cut(data, f"{text} {name}")] for name in ("KX", SECRET)]
    turn = read(*framing(mixed(data, *lanes)))

    assert turn.reply is None
    assert "reply-pointer" in turn.unread
    assert f"{text} {SECRET}" in received(turn)


KEYS = """type event data delta text content role message messages result output choices parts author item response
    jsonrpc status artifact artifacts kind event_kind part node run_id stop_reason results execution_count node_history
    __interrupt__ contentBlockDelta current_agent_name chunk_type outcome id error interrupts task toolResult"""
NAMES = """assistant user tool text ai human AIMessageChunk messages updates task RUN_FINISHED TEXT_MESSAGE_CONTENT
    MESSAGES_SNAPSHOT on_chain_end response.completed content_block_delta multiagent_result part_start interrupt"""
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(NAMES.split()) | st.text(max_size=4)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
)


def has_one_outcome(turn):
    turn.model_dump_json()  # fails on half of a character
    return sum(part is not None for part in (turn.reply, turn.error, turn.unread)) == 1


@settings(max_examples=300)
@given(st.lists(values, max_size=3), framings, st.sampled_from([None, "/data"]), st.integers(0, 400), texts)
def test_any_events_give_a_reply_or_an_error_or_are_unread(events, framing, pointer, length, traced):
    content_type, body = framing(events)
    for turn in (read(content_type, body, pointer), read(content_type, body[:length], pointer)):
        assert has_one_outcome(turn)
        assert has_one_outcome(with_trace(turn.replace(traced_reply=traced)))


@given(st.sampled_from([SSE, JSON, TEXT, ""]), st.text("data: \n\r{}[]()'\"\\u,=<>A1", max_size=40))
@example(JSON, "[" * 100_000)
@example(JSON, json.dumps("{'a': " + "[" * 100_000))
@example(JSON, json.dumps("{'a': '\\N{no such name}'}"))
@example(JSON, '{"result": "\\ud83c", "\\ud83c 123": ' + "9" * 5000 + "}")
def test_any_body_gives_a_reply_or_an_error_or_is_unread(content_type, body):
    assert has_one_outcome(read(content_type, body))


plain = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@given(plain)
def test_a_repr_reads_as_the_value_that_it_prints(value):
    assert parse_repr(repr({"value": value})) == {"value": value}


@given(st.data(), plain)
def test_an_answer_that_holds_json_stays_text(data, value):
    answer = f"Here it is: {json.dumps([{'count': value}, {'count': 14}])}"
    assert streamed(*cut(data, answer)).reply == answer
