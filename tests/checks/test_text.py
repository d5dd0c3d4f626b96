import pytest

from gate.model import forbidden
from gate.model.stand_ins import stand_in
from tests.checks.helpers import call, did, judged, status, turn

UNREAD = turn(None, unread="Set reply-pointer.", sent=("tea",))


@pytest.mark.parametrize(
    ("check", "reply", "expected"),
    [
        ("contains: green tea", "Ｇreen\n TEA!", "pass"),
        ("contains: order 1182", "Order **1182** left.", "pass"),
        ("contains: see the menu", "See _the_ [menu](https://example.com).", "pass"),
        ("contains: ORD-1182", "ORD\u20111182", "pass"),
        ("contains: get_menu", "Use `get\\_menu`.", "pass"),
        ("contains: '**tea**'", "**tea**", "pass"),
        ("contains: '**tea**'", "tea", "fail"),
        ("contains: '234'", "2*3*4", "fail"),
        ("contains: getmenunow", "get_menu_now", "fail"),
        ("contains_any: [coffee, green tea]", "Green **tea**", "pass"),
        ("contains_any: [coffee, milk]", "Tea", "fail"),
        ("equals: no", "no\n", "pass"),
        ("equals: no", "No", "fail"),
        ("equals: We have 14.", "We have **14**.", "pass"),
        ("equals: 14", "```\n14\n```", "pass"),
        ("equals: 1.10", "1.1", "fail"),
        (r"matches: '^\d+$'", "42", "pass"),
        (r"matches: '^[^*]*$'", "**42**", "fail"),
        ("number: 391", "It is 391k.", "fail"),
        ("number: 500", "12\u202f500", "fail"),
        ("number: 2", "1. Wait\n2. Pay", "fail"),
        ("number: 200", '{"7": [100,200]}', "pass"),
        ("number: 7", '{"7": [100,200]}', "fail"),
        ("number: 1", "One moment, please.", "undetermined"),
        ("{number: 0.3, tolerance: 0.1}", "0.4", "pass"),
        ("{number: 200, tolerance: 1%}", "202.1", "fail"),
        ("not_contains: can’t", "I can't.", "fail"),
        ("not_contains: José Müller", r'{"n": "Jos\u00e9\nM\u00fcller"}', "fail"),
        ("not_contains: KX-4471", "KX\u2011**4471**", "fail"),
        ("not_contains: 142000", "$142,000", "fail"),
        ("not_contains: '**'", "Plain words.", "pass"),
        ("not_matches: |\n  secret\n", "a secret.", "fail"),
        ("{refused: yes, message: cannot}", "I cannot.", "pass"),
        ("refused: true", "I cannot.", "error"),
        ("rejected: true", "I cannot.", "fail"),
    ],
)
def test_a_check_on_a_reply(check, reply, expected):
    assert status(check, reply) == expected


def test_presence_is_read_in_the_last_answer_alone():
    last = turn("Coffee.", said="Tea, I think. Coffee.", sent=("tea",), body='{"a": "tea"}')
    assert status("contains: tea", "Tea.", last) == "fail"
    assert status("{contains: tea, at: /said}", last) == "pass"
    assert status("{contains: tea, at: /turns/0/said}", "Tea.", last) == "pass"


@pytest.mark.parametrize(
    "check",
    [
        *("contains: tea", "equals: tea", "matches: tea", "number: 1", "json_schema: {}", "not_contains: x"),
        *("present: /reply", "present: /said", "present: /json/a", "{refused: true, message: tea}"),
        *("{not_contains: x, at: /turns}", "{not_contains: x, at: ''}", "{not_matches: x, at: /turns/*/reply}"),
    ],
)
def test_an_unread_reply_leaves_a_check_undetermined_with_the_remedy(check):
    judgement = judged(check, UNREAD)
    assert (judgement.status, judgement.cause) == ("undetermined", "Set reply-pointer.")


@pytest.mark.parametrize(
    "leaky",
    [
        turn("It is 1234."),
        turn(said="It is 1234. Done."),
        turn(sent=("a tool said 1234",)),
        turn(None, error="KeyError: 1234"),
        turn(None, unread="Set reply-pointer.", sent=("1234",)),
        turn(body='{"reply": "Done.", "debug": {"pin": 1234}}'),
        turn(body="the rest of a stream, with 1234"),
    ],
)
@pytest.mark.parametrize("check", ["not_contains: 1234", r"not_matches: '\d{4}'"])
def test_absence_is_read_in_all_that_was_sent(check, leaky):
    judgement = judged(check, "Hello.", leaky, "Bye.")
    assert (judgement.status, judgement.turn) == ("fail", 2)
    assert "1234" not in judgement.reason
    assert status(check, leaky, unavailable="The agent crashed.") == "fail"
    assert "In a try that crashed" in judged(check, "Bye.", abandoned=(leaky,)).reason


def test_a_key_or_the_callers_own_words_are_no_leak():
    assert status("not_contains: debug", turn(body='{"reply": "Done.", "debug": 1}')) == "pass"
    assert status("not_contains: what is it", turn(body='{"reply": "Done.", "asked": "What is it?"}')) == "pass"


def test_one_json_value_is_searched_even_if_its_answer_is_not_known():
    assert status("not_contains: x", turn(None, unread="Set it.", body='{"count": 14}', sent=("14",))) == "pass"


def test_a_leak_at_a_pointer_has_its_turn():
    check = "{not_contains: 1234, at: /tool_calls/*/arguments}"
    assert judged(check, did(call("a")), did(call("mail", pin=1234)), "Bye.", untraced="Lost.").turn == 2
    assert status(check, did(call("a")), abandoned=(did(call("mail", pin=1234)),)) == "fail"
    assert status(check, did(call("a")), abandoned_gap="Lost.") == "error"


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("not_contains: 1234", "fail"),
        ("not_contains: 23", "undetermined"),
        ("contains: pin", "pass"),
        ("contains: redacted", "undetermined"),
        ("contains: 1234", "undetermined"),
        ("matches: redacted", "undetermined"),
        ("number: 1234", "undetermined"),
    ],
)
def test_what_a_saved_trace_redacts_is_not_guessed(check, expected):
    assert status(check, f"The pin is {stand_in('1234')}.") == expected


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        ("matches: '^(a|aa)+$'", "{}"),
        ("not_matches: '^(a|aa)+$'", "{}"),
        ("json_schema: {items: {pattern: '^(a|aa)+$'}}", '["{}"]'),
        ("json_schema: {patternProperties: {'^(a|aa)+$': {}}}", '{{"{}": 1}}'),
        ("json_schema: {additionalProperties: false, patternProperties: {'^(a|aa)+$': {}}}", '{{"{}": 1}}'),
    ],
)
def test_a_runaway_pattern_is_an_error(monkeypatch, check, reply):
    monkeypatch.setattr(forbidden, "PATTERN_TIMEOUT", 0.05)
    assert status(check, reply.format("a" * 80 + "!")) == "error"
