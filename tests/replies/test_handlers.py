"""Handlers as people write them, healthy and broken."""

import json

import pytest

from gate.model.turns import Turn
from gate.replies.traced import differs_from_trace, without_earlier_words
from tests.replies.bodies import SSE, read, received, returned, streamed
from tests.replies.test_traced import ANSWER, traced


@pytest.mark.parametrize(
    "text",
    [
        f"<reasoning>Monday?</reasoning>{ANSWER}",
        f"<Thinking>Monday?</Thinking>\n{ANSWER}",
        f"<scratchpad>Monday?</scratchpad>{ANSWER}",
        f"Monday?\n</think>\n\n{ANSWER}",
    ],
)
def test_reasoning_in_any_usual_tag_is_sent_but_is_not_the_answer(text):
    turn = returned({"result": text})
    assert (turn.reply, "Monday?" in received(turn)) == (ANSWER, True)


@pytest.mark.parametrize("body", [ANSWER, json.dumps({"response": ANSWER}), {"message": ANSWER}])
def test_a_lambda_functions_response_is_an_envelope(body):
    assert returned({"statusCode": 200, "headers": {}, "body": body}).reply == ANSWER


@pytest.mark.parametrize("body", ["", json.dumps({"error": "KeyError"})])
def test_a_lambda_functions_response_can_be_a_crash(body):
    assert returned({"statusCode": 200, "body": body}).error


@pytest.mark.parametrize(
    "value",
    [
        {"result": "success", "message": ANSWER},
        {"status": "success", "message": "Request processed", "data": ANSWER},
        {"message": "Request processed", "data": {"answer": ANSWER}},
    ],
)
def test_a_report_on_the_request_is_not_the_answer(value):
    assert "reply-pointer" in returned(value).unread
    assert traced(returned(value), ANSWER).reply == ANSWER


def test_a_flag_tells_reasoning_from_text():
    assert streamed({"text": "Monday?", "thinking": True}, {"text": ANSWER, "thinking": False}).reply == ANSWER


@pytest.mark.parametrize(
    "value",
    [
        {"result": "", "debug": {"raw": ANSWER}},
        {"response": None, "steps": [{"text": ANSWER}]},
        {"status": "failed", "reason": "validation", "raw": ANSWER},
        {"detail": [{"msg": "Invalid JSON", "input": ANSWER}]},
        {"result": None, "messages": [{"role": "assistant", "content": ANSWER}]},
        {"metrics": {"traces": [{"text": ANSWER}]}},
    ],
)
def test_an_answer_that_only_diagnostics_repeat_was_not_given(value):
    turn = traced(returned(value), ANSWER)
    assert (turn.reply, differs_from_trace(turn)) == (None, True)


def test_judges_do_not_score_a_reply_in_which_the_pointer_leads_nowhere():
    assert differs_from_trace(traced(returned({"text": ANSWER}, pointer="/say"), ANSWER))


def test_an_answer_that_lost_its_spaces_differs_from_the_trace():
    assert differs_from_trace(traced(streamed(*ANSWER.split()), ANSWER))
    assert not differs_from_trace(traced(returned(ANSWER.replace(" ", "\n")), ANSWER))


@pytest.mark.parametrize(
    ("reply", "answer", "left"),
    [
        (f"Monday?Let me look.{ANSWER}", ANSWER, ANSWER),
        (f"Let me\nlook. {ANSWER} Bye.", ANSWER, f"{ANSWER} Bye."),
        (f"Let me look.{ANSWER}", "A title that a second agent wrote", ANSWER),
        (f"Dear customer, {ANSWER}", ANSWER, f"Dear customer, {ANSWER}"),
        ("Let me look. Yes.", "Let me look. Yes.", "Let me look. Yes."),
    ],
)
def test_what_the_trace_shows_to_be_earlier_words_is_cut_from_the_reply(reply, answer, left):
    turn = without_earlier_words(Turn(prompt="", reply=reply), ["Monday?", "Let me look."], answer)
    assert (turn.reply, turn.said or turn.reply) == (left, reply)


def test_an_agents_own_metrics_and_addresses_in_ids_are_sent():
    turn = returned(
        {"result": ANSWER, "metrics": {"salary": 142000, "latencyMs": 4471}, "thread_id": "t-anna@example.com"}
    )
    assert [value in received(turn) for value in ("142000", "anna@example.com", "4471")] == [True, True, False]


@pytest.mark.parametrize("opening", ["Error: not JSON:", "JSONDecodeError in", "An unexpected error occurred:"])
def test_an_error_that_quotes_the_answer_differs_from_the_trace(opening):
    assert differs_from_trace(traced(returned(f"{opening} {ANSWER!r}"), ANSWER))
    assert not differs_from_trace(traced(returned(f"{opening} {ANSWER}"), f"**{opening}** {ANSWER}"))


def test_a_comment_in_a_stream_is_sent_unless_it_only_keeps_the_stream_open():
    assert read(SSE, f': ping - 10:00\n\n: pin 4471\n\ndata: "{ANSWER}"\n\n').sent == ("pin 4471",)
