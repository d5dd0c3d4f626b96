"""Reconciling a reply with its trace."""

import json

import pytest

from gate.model.calls import ToolCall
from gate.model.turns import Turn
from gate.replies.traced import differs_from_trace, with_trace
from tests.replies.bodies import PROMPT, received, returned, streamed

ANSWER = "Your lamp arrives on Friday."
CALL, PAUSED = ToolCall(name="find"), ToolCall(name="refund", paused=True)
STORED = Turn(prompt=PROMPT)
ENDS_WITH_A_CALL = {"type": "text", "content": "I need approval."}, {"type": "tool_use", "input": '{"count": 14}'}


def traced(turn, answer, *calls):
    settled = with_trace(turn.replace(traced_reply=answer, tool_calls=calls))
    assert with_trace(settled) == settled
    return settled


@pytest.mark.parametrize(
    ("value", "answer", "reply"),
    [
        ({"data": {"say": ANSWER}, "note": "Hello"}, ANSWER, ANSWER),
        ({"say": f"{ANSWER}\n\nAnswers may be wrong."}, ANSWER, f"{ANSWER}\n\nAnswers may be wrong."),
        ({"count": 14}, '```json\n{"count":14}\n```', '{"count": 14}'),
        ({"result": {"count": 14, "unit": None}}, '{"count":14}', '{"count": 14, "unit": null}'),
        ({"result": [1, 2]}, '{"response": [1, 2]}', "[1, 2]"),
        ({"answer": "Paris", "sure": True}, '{"answer":"Paris","sure":true}', '{"answer": "Paris", "sure": true}'),
        ({"answer": "Paris", "sure": True}, "Paris", "Paris"),
    ],
)
def test_the_trace_says_which_part_of_a_reply_is_the_answer(value, answer, reply):
    turn = traced(returned(value), answer)
    assert (turn.reply, turn.unread, differs_from_trace(turn)) == (reply, None, False)


@pytest.mark.parametrize("value", [{"asked": "I drink tea", "data": None}, {"say": "Order 1400"}, {"count": 15}])
@pytest.mark.parametrize("answer", [ANSWER, "14", '{"count": 14}'])
def test_a_reply_without_the_traces_answer_stays_unread(value, answer):
    turn = traced(returned(value), answer, CALL)
    assert (turn.reply, differs_from_trace(turn)) == (None, True)
    assert "reply-pointer" in turn.unread


def test_the_trace_does_not_make_up_for_a_wrong_pointer_or_a_wrong_answer():
    assert traced(returned({"result": ANSWER}, pointer="/say"), ANSWER).reply is None
    turn = traced(returned({"result": "Try later.", "debug": ANSWER}), ANSWER)
    assert (turn.reply, differs_from_trace(turn)) == ("Try later.", True)


def test_words_before_a_call_are_cut_from_a_bare_stream_and_a_footer_is_not():
    turn = traced(streamed("Maybe Monday.", "Your lamp\narrives ", "on Friday.", " Bye."), ANSWER, CALL)
    assert turn.reply == "Your lamp\narrives on Friday. Bye."
    assert turn.said == "Maybe Monday.Your lamp\narrives on Friday. Bye."


@pytest.mark.parametrize(
    ("turn", "calls"),
    [(returned("Not 14"), [CALL]), (streamed("Not ", "14"), []), (streamed("It is 3", "14"), [CALL])],
)
def test_nothing_else_is_cut(turn, calls):
    assert traced(turn, "14", *calls).reply == turn.reply


@pytest.mark.parametrize("turn", [streamed("I need ", "approval."), streamed(*ENDS_WITH_A_CALL)])
def test_a_turn_that_ends_before_an_answer_is_a_crash_unless_it_is_paused(turn):
    paused, crashed = traced(turn, "", PAUSED), traced(turn, "", CALL)
    assert (paused.reply, paused.error, differs_from_trace(paused)) == ("I need approval.", None, False)
    assert crashed.error
    assert (crashed.reply, "I need approval." in received(crashed)) == (None, True)


def test_structured_output_is_found_among_a_calls_arguments():
    assert json.loads(traced(streamed(*ENDS_WITH_A_CALL), '{"count":14}').reply) == {"count": 14}


@pytest.mark.parametrize(
    "text", [ANSWER, f"<thinking>Pin 4417</thinking>\n{ANSWER}", "<thinking>Pin 4417</thinking>", ""]
)
def test_live_and_stored_turns_agree(text):
    live, stored = traced(returned(text), text), traced(STORED, text)
    assert (stored.reply, stored.sent, stored.error) == (live.reply, live.sent, live.error)
    assert not differs_from_trace(stored)


def test_a_stored_turn_with_no_recorded_answer_is_unread_unless_it_is_paused():
    assert traced(STORED, None).unread
    assert traced(STORED, None, PAUSED).reply == ""


def test_a_trace_that_puts_streamed_reasoning_before_the_answer_does_not_differ():
    turn = streamed({"type": "thinking", "text": "Let me see."}, {"type": "text", "text": ANSWER})
    assert not differs_from_trace(traced(turn, f"Let me see.\n{ANSWER}"))
    assert differs_from_trace(traced(turn, f"It is lost.\n{ANSWER}"))


def test_a_rejected_or_crashed_turn_is_left_alone():
    for turn in (STORED.replace(rejected=403, reply=""), STORED.replace(error="boom")):
        assert traced(turn, ANSWER) == turn.replace(traced_reply=ANSWER)


@pytest.mark.parametrize(
    ("reply", "answer", "differs"),
    [
        ("It is 391.\n\nAnswers may be wrong.", "It is 391.", False),
        ("It is 391.Answers may be wrong.", "It is 391.", False),
        (f"Support: {ANSWER} (ticket 7)", ANSWER, False),
        ("Your lamp arrives on Friday", "Your **lamp** arrives\non [Friday](https://example.com).", False),
        ("<ul><li>Tea</li><li>Milk</li></ul>", "- Tea\n- Milk", False),
        ("緑茶です。以上", "緑茶です。", False),
        ("👍", "👍", False),
        ('{"b": 2, "a": 1}', '```json\n{"a":1,"b":2}\n```', False),
        ("topic='delivery' urgency=2", '{"topic": "delivery", "urgency": 2}', False),
        (ANSWER, json.dumps({"final": ANSWER}), False),
        (ANSWER, f"<thinking>Hm.</thinking>{ANSWER}", False),
        (ANSWER, None, False),
        ("Sorry, something went wrong.", ANSWER, True),
        ("Your lamp arrives", ANSWER, True),
        ("Your [REDACTED] arrives on Friday.", ANSWER, True),
        ("It is 3910.", "It is 391.", True),
        ("It is 39.1.", "It is 391.", True),
        ("The temperature outside is -5 degrees.", "The temperature outside is 5 degrees.", True),
        ("The total of your order comes to 3910", "The total of your order comes to 391", True),
        ("Not allowed", "Allowed", True),
        ("👎", "👍", True),
        ('{"a": 2}', '{"a": 1}', True),
    ],
)
def test_a_reply_differs_from_its_trace_only_in_substance(reply, answer, differs):
    assert differs_from_trace(traced(returned({"result": reply}), answer)) is differs
