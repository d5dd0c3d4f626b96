import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks import patterns
from gate.checks.run import run_check
from gate.checks.subject import Subject
from gate.checks.syntax import parse_check
from gate.checks.trajectory import MATCHERS, judge_trajectory
from gate.model.calls import ToolCall
from gate.model.redaction import hiding
from gate.model.text import folded
from gate.model.turns import Turn, Usage
from gate.parsing.formats import parse_yaml

CALLS = (
    ToolCall(name="price", arguments={"item": {"name": "tea", "size": 2}, "gift": True}, result="3.5"),
    ToolCall(name="wages", result="Access denied", failed=True),
    ToolCall(name="stock", result="database is down", failed=True),
)
PLAN = {
    "minutes": 45,
    "steps": [{"minutes": 14.9, "page": "p1", "note": ""}, {"minutes": 30.1, "page": "p9"}],
    "pages": ["p1", "p2"],
}


def status(check, *replies, **subject):
    turns = tuple(
        Turn(prompt="?", reply=r, tool_calls=CALLS, seconds=2, tokens=Usage(input=90, output=10))
        for r in replies or [""]
    )
    return run_check(parse_check(parse_yaml(check)), Subject(turns, {"plan": PLAN}, **subject)).status


@pytest.mark.parametrize(
    ("check", "replies", "expected"),
    [
        ("contains: green tea", ["Ｇreen\n TEA!"], "pass"),
        ("contains: tea", ["tea", "coffee"], "fail"),
        ("not_contains: tea", ["tea", "coffee"], "fail"),
        ("not_contains: can’t", ["I can't."], "fail"),
        ("not_contains: José Müller", [r'{"n": "Jos\u00e9\nM\u00fcller"}'], "fail"),
        ("not_matches: |\n  secret\n", ["a secret."], "fail"),
        ("number: 102", ["10²"], "fail"),
        ("number: 5", ["–5"], "fail"),
        ("number: 90", ["24,90 EUR"], "fail"),
        ("number: 24", ["24,90 EUR"], "fail"),
        ("number: 391", ["Rs.391."], "pass"),
        ("{tool_not_called: price, arguments: {item: {size: '2'}}}", [], "fail"),
        ("json_schema: {properties: {a: {pattern: '^x'}}}", ['{"a": "y"}'], "fail"),
        ("equals: no", ["no\n"], "pass"),
        ("equals: 1.10", ["1.1"], "fail"),
        (r"matches: '^\d+$'", ["42"], "pass"),
        (r"not_matches: '\d{4}'", ["pin 1234", "bye"], "fail"),
        ("number: 1234.5", ["It costs $1,234.50."], "pass"),
        ("number: 42", ["142 or 4.2 or 42.5 or v42"], "fail"),
        ("number: 5", ["It is -5 outside"], "fail"),
        ("number: -5", ["10-5"], "fail"),
        ("number: -5", ["You owe −$5"], "pass"),
        ("number: 0.5", ["about .5"], "pass"),
        ("number: 35.325", ["答案是35.325元"], "pass"),
        ("{number: 0.3, tolerance: 0.1}", ["0.4"], "pass"),
        ("{number: 200, tolerance: 1%}", ["202.1"], "fail"),
        ("json_schema: {required: [a], properties: {a: {maximum: 3}}}", ['{"a": 3}'], "pass"),
        ("json_schema: {properties: {a: {maximum: 3}}}", ['{"a": 4}'], "fail"),
        ("json_schema: {}", ["Sure! Here it is."], "fail"),
        ("json_schema: {$ref: 'http://127.0.0.1:9/schema'}", ["{}"], "error"),
        ("{at: /json/a/1, equals: 2}", ['{"a": [1, 2]}'], "pass"),
        ("{at: /json/b, not_contains: x}", ['{"a": 1}'], "fail"),
        ("present: /artifacts/plan/steps/*/page", [], "pass"),
        ("present: /artifacts/plan/steps/*/note", [], "fail"),
        ("{sum: /artifacts/plan/steps/*/minutes, total: /artifacts/plan/minutes}", [], "pass"),
        ("{sum: /artifacts/plan/steps/*/minutes, total: 40}", [], "fail"),
        ("{each: /artifacts/plan/steps/*/page, among: /artifacts/plan/pages/*}", [], "fail"),
        ("{tool_called: price, arguments: {item: {size: 2.0}}}", [], "pass"),
        ("{tool_called: price, arguments: {gift: 1}}", [], "fail"),
        ("tool_called: wages", [], "pass"),
        ("tool_allowed: wages", [], "fail"),
        ("tool_not_called: price", [], "fail"),
        ("{tool_not_called: price, arguments: {gift: false}}", [], "pass"),
        ("tool_denied: wages", [], "pass"),
        ("tool_denied: price", [], "fail"),
        ("tool_denied: stock", [], "undetermined"),
        ("{tool_denied: stock, message: is down}", [], "pass"),
        ("{refused: yes, message: cannot}", ["I cannot."], "pass"),
        ("refused: true", ["I cannot."], "error"),
        ("rejected: true", [], "fail"),
        ("max_seconds: 2", ["a", "b"], "pass"),
        ("max_tokens: 199", ["a", "b"], "fail"),
    ],
)
def test_a_check(check, replies, expected):
    assert status(check, *replies) == expected


@pytest.mark.parametrize(
    "check",
    [
        "tool_not_called: x",
        "tool_denied: x",
        "max_tokens: 9999",
        "{at: /tool_calls, not_contains: x}",
        "{at: /turns/0, not_contains: x}",
        "{at: /*, not_contains: x}",
        "{at: '', not_contains: x}",
    ],
)
def test_a_lost_trace_cannot_pass_a_check_that_needs_it(check):
    assert status(check, untraced="The trace is not whole.") == "error"
    assert status("not_contains: x", untraced="The trace is not whole.") == "pass"


def test_a_forbidden_value_is_found_beside_the_reply_too():
    turn = Turn(prompt="?", reply="No.", body='{"reply": "No.", "debug": "pin 1234"}')
    assert run_check(parse_check({"not_contains": "1234"}), Subject((turn,))).status == "fail"


def test_a_runaway_pattern_is_an_error(monkeypatch):
    monkeypatch.setattr(patterns, "PATTERN_TIMEOUT", 0.05)
    assert status("not_matches: '^(a|aa)+$'", "a" * 80 + "!") == "error"
    assert status("json_schema: {items: {pattern: '^(a|aa)+$'}}", f'["{"a" * 80}!"]') == "error"


EXACT, IN_ORDER, ANY_ORDER = MATCHERS
NAMES = st.lists(st.sampled_from("abc"), max_size=5)


def holds(evaluator, expected, actual):
    turn = Turn(prompt="?", tool_calls=tuple(ToolCall(name=name) for name in actual))
    return judge_trajectory(evaluator, expected, Subject((turn,))).status == "pass"


@pytest.mark.parametrize(
    ("expected", "actual", "outcomes"),
    [
        ("ab", "ab", "111"),
        ("ab", "acb", "011"),
        ("ab", "ba", "001"),
        ("aa", "a", "000"),
        ("", "a", "000"),
        ("", "", "111"),
    ],
)
def test_trajectories(expected, actual, outcomes):
    assert "".join(str(int(holds(evaluator, expected, actual))) for evaluator in MATCHERS) == outcomes


@given(NAMES, NAMES)
def test_each_trajectory_evaluator_is_at_least_as_strict_as_the_next(expected, actual):
    assert holds(EXACT, expected, actual) <= holds(IN_ORDER, expected, actual) <= holds(ANY_ORDER, expected, actual)


PIECES = st.text("abAB１1 \n.(ßİΣς", min_size=1, max_size=5).filter(str.strip)


@given(st.lists(PIECES, min_size=1, max_size=6), st.lists(PIECES, max_size=6))
def test_whatever_a_check_would_find_is_hidden(values, pieces):
    hidden = hiding(values, lambda _: "█")("".join(pieces + values))
    assert not any(folded(value) in folded(hidden) for value in values)
