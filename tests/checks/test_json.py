import json

import pytest

from gate.checks.run import run_check
from gate.checks.subject import TrialSubject, artifact_in_reply
from gate.checks.syntax import parse_check
from gate.model.calls import ToolCall
from tests.checks.helpers import call, did, status, turn

COUNT = "json_schema: {type: object, properties: {count: {type: integer}}}"
PLAN = {
    "minutes": 45,
    "steps": [{"minutes": 14.9, "page": "p1", "note": ""}, {"minutes": 30.1, "page": "p9"}],
    "pages": ["p1", "p2"],
}


def wrapped(reply, **beside):
    return turn(reply, body=json.dumps({"result": reply} | beside))


@pytest.mark.parametrize(
    ("check", "reply", "expected"),
    [
        (COUNT, '{"count": 14}', "pass"),
        (COUNT, '```json\n{"count": 14}\n```', "pass"),
        (COUNT, '```JSON {"count": 14}```', "pass"),
        (COUNT, 'Here it is:\n```\n{"count": 14}\n```\nEnjoy.', "pass"),
        (COUNT, '```json\n{"count": "many"}\n```', "fail"),
        (COUNT, '```json\n{"count": 14}\n```\nor\n```json\n{"count": 15}\n```', "fail"),
        ("{at: /json/count, number: 14}", '```json\n{"count": 14}\n```', "pass"),
        ("json_schema: {properties: {a: {pattern: '^x'}}}", '{"a": "y"}', "fail"),
        ("json_schema: {patternProperties: {'^n_': {type: integer}}}", '{"n_a": "x"}', "fail"),
        ("json_schema: {patternProperties: {'^n_': {}}, additionalProperties: false}", '{"n_a": 1}', "pass"),
        ("json_schema: {patternProperties: {'^n_': {}}, additionalProperties: false}", '{"a": 1}', "fail"),
        ("json_schema: {properties: {a: {}}, additionalProperties: {type: integer}}", '{"a": "x", "b": 1}', "pass"),
        ("json_schema: {$ref: 'http://127.0.0.1:9/schema'}", "{}", "error"),
        ("{at: /json/a/1, equals: 2}", '{"a": [1, 2]}', "pass"),
        ("{at: /json/b, not_contains: x}", '{"a": 1}', "fail"),
    ],
)
def test_a_check_on_the_replys_json(check, reply, expected):
    assert status(check, reply) == status(check, wrapped(reply)) == expected


@pytest.mark.parametrize("check", [COUNT, "{json_schema: {}, at: /json}", "present: /json", "present: /json/*"])
@pytest.mark.parametrize("beside", [{}, {"count": 3}])
def test_the_envelope_is_never_taken_for_the_agents_json(check, beside):
    assert status(check, wrapped("Sorry.", **beside)) == "fail"


def test_an_envelope_is_no_artifact():
    assert artifact_in_reply(TrialSubject((wrapped("Sorry."),)))[0] is None


def test_the_whole_response_is_read_where_the_check_names_its_keys():
    own = turn("Paris", body='{"answer": "Paris", "confidence": 0.9}')
    assert status("json_schema: {required: [answer, confidence]}", own) == "pass"
    assert status("json_schema: {required: [answer, source]}", own) == "fail"
    assert status("{at: /json/confidence, number: 0.9}", own) == "pass"


@pytest.mark.parametrize("reply", [None, '{"count": "many"}'])
def test_an_object_in_an_envelope_is_read_without_it(reply):
    nested = turn(reply, body='{"result": {"count": "many"}}')
    assert status(COUNT, nested) == "fail"
    assert status("json_schema: {required: [count]}", nested) == "pass"
    assert status("json_schema: {required: [result]}", nested) == "pass"
    assert status("present: /json/count", nested) == status("present: /json/result/count", nested) == "pass"


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("date", "2024-02-29", "2023-02-29"),
        ("date", "2024-05-14", "20240514"),
        ("time", "10:30:00+02:00", "25:00:00Z"),
        ("date-time", "2024-05-14T10:30:00.5Z", "2024-05-14T10:30:00"),
        ("duration", "P1DT2H", "P"),
        ("email", "a.b+c@example.com", "a@b@example.com"),
        ("hostname", "example.com", "-example.com"),
        ("ipv4", "192.0.2.1", "192.0.2"),
        ("ipv6", "2001:db8::1", "2001:db8"),
        ("uri", "https://example.com/a%20b?c=1#d", "example.com/a"),
        ("uri-reference", "../a", "a b"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123e4567"),
        ("json-pointer", "", "a/b"),
    ],
)
def test_a_format_is_enforced(name, right, wrong):
    check = f"json_schema: {{items: {{format: {name}}}}}"
    assert [status(check, json.dumps([value])) for value in (right, wrong, 7)] == ["pass", "fail", "pass"]


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("present: /artifacts/plan/steps/*/page", "pass"),
        ("present: /artifacts/plan/steps/*/note", "fail"),
        ("{sum: /artifacts/plan/steps/*/minutes, total: /artifacts/plan/minutes}", "pass"),
        ("{sum: /artifacts/plan/steps/*/minutes, total: 40}", "fail"),
        ("{each: /artifacts/plan/steps/*/page, among: /artifacts/plan/pages/*}", "fail"),
    ],
)
def test_a_check_on_an_artifact(check, expected):
    assert status(check, artifacts={"plan": PLAN}) == expected
    assert status(check, artifacts={"plan": PLAN}, unread="A source could not be fetched.") == "error"


@pytest.mark.parametrize("pointer", ["/tool_calls", "/turns/0", "/turns/*/tool_calls/0/name", "/*", "''"])
def test_a_pointer_into_a_lost_trace_cannot_pass(pointer):
    assert status(f"{{at: {pointer}, not_contains: xyz}}", did(call("a")), untraced="Lost.") == "error"


def test_a_pointer_into_unread_arguments_is_undetermined():
    bare = did(ToolCall(name="stock", arguments="lamp"), call("mail", to="a"))
    assert status("{at: /tool_calls/*/arguments, not_contains: xyz}", bare) == "undetermined"
    assert status("present: /turns/0/tool_calls/0/arguments/item", bare) == "undetermined"
    assert status("present: /tool_calls/1/arguments/to", bare) == "pass"
    assert status("{at: /tool_calls/0/outcome, equals: succeeded}", bare) == "pass"


@pytest.mark.parametrize(
    ("body", "subject", "expected"),
    [
        ("return True", TrialSubject((turn(),)), "pass"),
        ("return False, subject['said']", TrialSubject((turn(),)), "fail"),
        ("return 1", TrialSubject((turn(),)), "error"),
        ("raise SystemExit", TrialSubject((turn(),)), "error"),
        ("return True", TrialSubject((turn(),), untraced="Lost."), "pass"),
        ("return not subject.tool_calls", TrialSubject((turn(),), untraced="Lost."), "error"),
        ("return True", TrialSubject((turn(None, unread="Set reply-pointer."), turn())), "undetermined"),
        ("return subject['json'] is not None", TrialSubject((wrapped("Sorry."),)), "fail"),
    ],
)
def test_a_python_check(tmp_path, body, subject, expected):
    (tmp_path / "rules.py").write_text(f"def holds(subject):\n    {body}\n")
    assert run_check(parse_check({"python": "rules.py:holds"}, {"folder": tmp_path}), subject).status == expected
