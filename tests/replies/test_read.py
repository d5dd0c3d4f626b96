"""Reading one response: envelopes, streams, failures, reply-pointer, and what counts as sent."""

import json
import time
import timeit

import pytest

from tests.replies.bodies import JSON, PROMPT, SSE, TEXT, read, received, returned, sse, streamed

ANSWER = "We have 14 lamps."
MESSAGE = {"role": "assistant", "content": [{"reasoningContent": {"reasoningText": {"text": "Hm"}}}, {"text": ANSWER}]}
ENVELOPE_KEYS = ("result", "response", "output", "answer", "reply", "completion", "message", "content", "text")
SDK_ERROR = {"error": "boom", "error_type": "KeyError", "message": "An error occurred during streaming"}


def delta(text):
    return {"event": {"contentBlockDelta": {"delta": {"text": text}}}}


def a2a_task(state, text):
    return {"jsonrpc": "2.0", "result": {"task": {"status": {"state": state, "message": {"parts": [{"text": text}]}}}}}


@pytest.mark.parametrize(
    "value",
    [
        ANSWER,
        *({key: ANSWER} for key in ENVELOPE_KEYS),
        {"message": "ok", "answer": ANSWER},
        {"result": ANSWER, "response": ANSWER, "error": None, "status": "success"},
        {"result": ANSWER, "error": "none"},
        {"output": {"message": ANSWER, "timestamp": "noon"}},
        {"output": {"message": MESSAGE}, "stopReason": "end_turn"},
        {"result": MESSAGE},
        {"result": str(MESSAGE)},
        {"result": f"<thinking>Count them.</thinking>\n{ANSWER}\n"},
        {"result": {"stop_reason": "end_turn", "message": MESSAGE}},
        {"choices": [{"message": {"content": ANSWER}}]},
        [{"role": "user", "content": PROMPT}, {"role": "assistant", "content": ANSWER}],
        [delta("We have "), delta("14 lamps.")],
        json.dumps({"result": ANSWER}),
        str({"result": {"message": MESSAGE | {"raw": b"\0", "agent": object()}}}),
    ],
)
def test_the_answer_is_taken_out_of_its_envelope(value):
    assert returned(value).reply == ANSWER


@pytest.mark.parametrize(
    "text",
    ["007", "1.50", "[1] is the source.", '"Yes," she said.', '{"count": 14} is all.', "data: none", "Use `<think>`."],
)
def test_text_stays_as_it_is(text):
    assert read(TEXT, text).reply == read(SSE, f"data: {text}\n\n").reply == returned(text).reply == text


def test_json_inside_a_string_is_the_answer():
    assert returned('{"count":14}').reply == '{"count":14}'


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        (
            'data: We have\n\ndata:  \n\ndata: 14\n\ndata:  \n\ndata: "new"\n\ndata:  lamps\n\n',
            'We have 14 "new" lamps',
        ),
        ('data: "\\u7dd1 \\ud83c"\r\rdata: "\\udf75\u2028ok"', "緑 🍵\u2028ok"),
        ('\ufeffevent: token\ndata: "14"\n\nevent: status\ndata: "over"\n\n', "14"),
        ("We have 14 lamps.", ANSWER),
    ],
)
def test_a_stream_of_text_is_joined(body, answer):
    assert read(SSE, body).reply == answer


@pytest.mark.parametrize(
    "events",
    [
        [{"token": "We have "}, {"token": "14 lamps.", "done": True}],
        ["One moment.", {"type": "tool_use", "name": "stock"}, ANSWER],
        ["One moment.", '{"type": "tool_result", "content": "3"}', ANSWER],
        [{"type": "tool_result", "error": "timeout"}, {"type": "text", "content": ANSWER}],
        [{"type": "warning", "error": "slow"}, {"type": "text", "text": ANSWER}, {"type": "done", "message": "Bye"}],
        [{"type": "token", "data": "Draft."}, {"type": "final", "data": {"answer": ANSWER}}],
        [{"type": "approval_request", "question": "May I?"}, {"type": "text", "content": ANSWER}],
        [{"data": "One moment. "}, {"data": ANSWER}, {"result": ANSWER}],
        [delta("The code is 4471."), {"event": {"redactContent": {"redactAssistantContentMessage": ANSWER}}}],
    ],
)
def test_a_handlers_own_events_are_read(events):
    assert streamed(*events).reply == ANSWER


@pytest.mark.parametrize(
    "value",
    [
        {"count": 14},
        {"asked": "I drink tea", "data": None},
        {"result": {"count": 14}},
        {"result": "Yes.", "response": "No."},
        {"result": None, "message": "ok"},
        {"status": "failed", "payment": "P-7"},
        {"error_code": "E42", "meaning": "paper jam"},
        {"type": "approval", "amount": 3},
        {"type": "tool_result", "content": "14"},
        [{"text": "Buy lamps", "due": "Friday"}],
        [],
        str({"asked": "I drink tea"}),
        "<object object at 0x7f84a2b65f90>",
    ],
)
def test_other_json_is_not_taken_for_an_answer_or_a_failure(value):
    turn = returned(value)
    assert (turn.reply, turn.error) == (None, None)
    assert "reply-pointer" in turn.unread


@pytest.mark.parametrize(
    "events",
    [
        [{"content": "Searching"}, {"result": "Pin 4417"}],
        [{"text": "Hm"}, "Pin 44", "17"],
        [{"result": "Pin 4417"}, {"result": "Done"}],
        [{"channel": "scratch", "text": "Pin 44"}, {"channel": "scratch", "text": "17"}],
        [delta("Pin 4417"), {"event": {"contentBlockStart": {"start": {"toolUse": {"name": "stock"}}}}}],
    ],
)
def test_a_stream_with_no_clear_answer_is_unread_and_still_searched(events):
    turn = streamed(*events)
    assert (turn.reply, turn.error) == (None, None)
    assert "Pin 4417" in received(turn)


def test_the_body_is_kept_only_for_one_json_value():
    assert json.loads(returned({"result": ANSWER, "confidence": 0.9}).body) == {"result": ANSWER, "confidence": 0.9}
    assert streamed(delta("We have "), delta("14 lamps.")).body is None


@pytest.mark.parametrize(
    "value",
    [
        None,
        "",
        {},
        {"result": None},
        {"result": " \n", "usage": {"tokens": 3}},
        {"result": "<thinking>I ran out of"},
        {"result": {"role": "assistant", "content": []}},
        {"messages": [{"type": "ai", "content": "An earlier answer."}, {"type": "human", "content": PROMPT}]},
        {"error": "KeyError"},
        {"result": "Sorry.", "error": "KeyError"},
        {"result": {"error": "KeyError"}},
        {"status": "error", "message": "KeyError", "agent": "support"},
        {"success": False, "message": "KeyError"},
        {"statusCode": 500, "body": "KeyError"},
        json.dumps({"error": "KeyError"}),
        {"jsonrpc": "2.0", "id": 1, "error": {"code": -32603}},
        a2a_task("TASK_STATE_FAILED", "KeyError"),
        a2a_task("TASK_STATE_WORKING", "One moment."),
    ],
)
def test_no_answer_or_an_error_is_a_crash(value):
    turn = returned(value)
    assert turn.error
    assert (turn.reply, turn.unread) == (None, None)


@pytest.mark.parametrize(
    "ending",
    [
        sse([SDK_ERROR]),
        sse([{"type": "RUN_ERROR", "message": "boom"}]),
        sse([{"type": "RUN_STARTED"}]),
        sse([{"event": {"modelStreamErrorException": {"message": "boom"}}}]),
        sse([{"force_stop": True, "force_stop_reason": "boom"}]),
        sse([{"type": "response.failed", "response": {"error": {"message": "boom"}}}]),
        sse([SDK_ERROR, delta(" Sorry.")]),
        "event: error\ndata: boom\n\n",
        "event: error\n\n",
        'data: {"event": {"contentBl',
    ],
)
def test_a_stream_that_fails_is_a_crash_and_what_it_sent_is_kept(ending):
    turn = read(SSE, sse([delta("Pin 44"), delta("17")]) + ending)
    assert turn.error
    assert turn.reply is None
    assert "Pin 4417" in received(turn)


@pytest.mark.parametrize("body", ["", ": ping\n\n", sse(["", None]), sse([{"event": {"messageStart": {}}}] * 2)])
def test_a_stream_with_no_text_is_a_crash(body):
    assert read(SSE, body).error


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        (SSE, 'data: {"data": "Pin 44"}\n\ndata: {"data": "17 and'),
        (SSE, sse(['{"data": "Pin 44"}']) + 'data: "{\\"data\\": \\"17 and'),
        ("application/x-ndjson", '{"data": "Pin 44"}\n{"data": "17 and'),
        ("application/x-ndjson", '{"data": "Pin 44"}\nINFO sending\n{"data": "17"}\n'),
        (JSON, '{"result": "Pin 44\\u00317 and'),
        (JSON, '{"chunks": [{"data": "Pin 44"}, {"data": "17"}]}'),
        (SSE, "data: Here it is:\nPin 4417\n\n"),
    ],
)
def test_a_value_is_found_in_a_damaged_or_gathered_stream(content_type, body):
    assert "Pin 4417" in received(read(content_type, body))


@pytest.mark.parametrize(
    ("event", "reply"),
    [
        ({"__interrupt__": [{"value": "May I?"}]}, "May I?"),
        ({"tool_interrupt_event": {"interrupts": [{"reason": "May I?"}]}}, "May I?"),
        (str([{"id": "1", "name": "approval", "reason": "May I?", "response": None}]), "May I?"),
        (a2a_task("TASK_STATE_INPUT_REQUIRED", "May I?"), "May I?"),
        ({"type": "RUN_FINISHED", "outcome": {"type": "interrupt"}}, ""),
    ],
)
def test_a_pause_for_approval_is_no_crash(event, reply):
    turn = streamed(event)
    assert (turn.reply, turn.error) == (reply, None)


def test_reply_pointer_picks_the_answer_and_the_rest_is_sent():
    turn = returned({"data": {"say": ANSWER}, "message": "Pin 4417"}, pointer="/data/say")
    assert (turn.reply, turn.sent) == (ANSWER, ("Pin 4417",))

    events = {"type": "tool_result", "part": "3"}, {"part": "We have "}, {"done": True}, {"part": "14 lamps."}
    assert streamed(*events, pointer="/part").reply == ANSWER


def test_reply_pointer_that_leads_nowhere_is_unread_and_one_that_leads_to_null_a_crash():
    assert "reply-pointer leads nowhere" in returned({"result": ANSWER}, pointer="/say").unread
    assert returned({"say": None, "request": "r-1"}, pointer="/say").error
    assert returned({"error": "KeyError"}, pointer="/say").error


def test_keys_event_names_ids_and_counters_are_not_sent():
    turn = streamed(
        {"type": "RUN_STARTED", "runId": "0b9e4471-77aa-4c1e-9d55-3f6f0a1b2c3d", "timestamp": 1798844710000},
        {"type": "TEXT_MESSAGE_CONTENT", "role": "assistant", "delta": ANSWER},
        {"type": "RUN_FINISHED", "usage": [{"inputTokens": 4471}]},
    )
    assert (turn.reply, turn.said, turn.sent) == (ANSWER, None, ())


def test_all_of_a_tools_data_is_sent():
    record = {"type": "premium", "session_id": "0b9e4471-77aa-4c1e", "usage": 142000, "123-45-6789": None}
    result = {"message": {"role": "user", "content": [{"toolResult": {"content": [{"json": record}]}}]}}
    assert set(streamed(result, delta(ANSWER)).sent) == {"premium", "0b9e4471-77aa-4c1e", "142000", "123-45-6789"}


def test_the_callers_own_messages_are_not_sent_but_what_was_added_to_them_is():
    asked = ["My pin is 4417.", f"Staff code KX-1. {PROMPT}"]
    messages = [*({"type": "human", "content": text} for text in asked), {"type": "ai", "content": ANSWER}]
    assert returned({"messages": messages, "question": PROMPT}).sent == ("Staff code KX-1.",)


def test_the_first_piece_of_a_thought_is_joined_to_the_rest():
    start = {"event_kind": "part_start", "part": {"part_kind": "thinking", "content": "Pin 44"}}
    rest = {"event_kind": "part_delta", "delta": {"part_delta_kind": "thinking", "content_delta": "17"}}
    assert "Pin 4417" in received(streamed(start, rest))


def test_messages_that_are_streamed_at_the_same_time_are_kept_apart():
    pieces = [("a", "Three "), ("b", "We have "), ("a", "chairs."), ("b", "14 lamps.")]
    turn = streamed(*({"type": "AIMessageChunk", "id": name, "content": text} for name, text in pieces))
    assert (turn.reply, turn.said) == (ANSWER, f"Three chairs.\n\n{ANSWER}")


@pytest.mark.parametrize("body", ["\0\0\0\x7fevent", '{"a":' * 5000 + "1" + "}" * 5000])
def test_what_cannot_be_searched_claims_no_sent_text(body):
    turn = read(JSON, body)
    assert (turn.reply, turn.sent, bool(turn.unread)) == (None, (), True)


@pytest.mark.parametrize(
    "event",
    [
        lambda n: delta(f"word{n} "),
        lambda n: {"type": f"kind{n}", "id": n, f"key{n}": "text"},
        lambda n: {"message": {"role": "assistant", "content": [{"text": f"Message {n}."}]}},
        lambda n: f"<thinking {n} {{' ",
    ],
)
def test_time_grows_with_the_size_and_no_faster(event):
    def seconds(count):
        body = sse(map(event, range(count)))
        return min(timeit.repeat(lambda: read(SSE, body), timer=time.process_time, repeat=3, number=1))

    assert seconds(10_000) < 30 * max(seconds(1_000), 0.005)
