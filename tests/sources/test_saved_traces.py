import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from gate.model.forbidden import holds_value
from gate.model.stand_ins import has_stand_in
from gate.sources.saved import serialised
from gate.traces.session import read_session
from tests.model.test_redaction import SSN, redactor_for

RECORDED = Path(__file__).parent.parent / "recorded"
LAYOUTS = ["adot-split", "sdk-serializer", "unsplit-events"]


@cache
def recorded(layout="unsplit-events"):
    return read_session("s", json.loads((RECORDED / layout / "two-turns.json").read_text()))


def saved(session, **scenarios):
    """The session's saved documents as the scenario b, and the Redactor."""
    redactor, cases = redactor_for(**{"b": {}} | scenarios)
    return json.loads(serialised(session, cases["b"], redactor))["s"], redactor


def with_span(**fields):
    first, *rest = recorded().documents
    attributes = first["attributes"] | fields.pop("attributes", {})
    return replace(recorded(), documents=(first | fields | {"attributes": attributes}, *rest))


def with_reply(reply):
    first, second = recorded().turns
    return replace(recorded(), turns=(first, second.replace(reply=reply)))


@pytest.mark.parametrize("value", [SSN, "Zephyr", "Jane Doe"])
@pytest.mark.parametrize(
    "place",
    [
        '{"name": "GET /people/VALUE"}',
        '{"status": {"code": "ERROR", "message": "No VALUE here"}}',
        '{"events": [{"name": "exception", "attributes": {"exception.stacktrace": "KeyError: VALUE"}}]}',
        '{"links": [{"attributes": {"why": "VALUE"}}]}',
        '{"resource": {"attributes": {"owner": "VALUE"}}}',
        '{"attributes": {"user.name": "VALUE", "user.id": "VALUE", "people": ["VALUE"]}}',
        r'{"attributes": {"output.value": "{\"VALUE\": 1, \"id\": \"VALUE\", \"name\": \"VALUE\"}"}}',
        '{"body": {"output": {"status": "VALUE", "type": "VALUE", "role": "VALUE"}}}',
    ],
)
def test_another_scenarios_value_is_saved_nowhere(place, value):
    documents, _ = saved(with_span(**json.loads(place.replace("VALUE", value))), a={"not_contains": value})
    assert value not in json.dumps(documents)


def test_a_value_that_spans_the_strings_of_nested_json_is_hidden():
    session = with_span(attributes={"output.value": json.dumps([{"text": '{"admin": true}'}])})
    documents, _ = saved(session, a={"not_contains": '"admin": true'})
    assert "admin" not in documents[0]["attributes"]["output.value"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("word", ["tool", "text", "user", "content", "agent", "id", "e", "1", "multiply", "strands"])
@pytest.mark.parametrize("forbidder", ["a", "b"])
def test_a_common_word_leaves_the_structure_and_the_tool_names_whole(layout, word, forbidder):
    def outline(session):
        return session.gaps, [([call.name for call in turn.tool_calls], turn.tokens) for turn in session.turns]

    documents, _ = saved(recorded(layout), **{forbidder: {"not_contains": word}})
    assert outline(read_session("s", documents)) == outline(recorded(layout))


@pytest.mark.parametrize("reply", ["She earns $142,000.", '{"pay":  142000}', "ZEPHYR, or Project Zephyr"])
def test_a_scenario_that_may_see_a_value_gets_its_exact_reply_back(reply):
    documents, redactor = saved(with_reply(reply), a={"not_contains": ["142000", "zephyr", "project zephyr"]})

    assert has_stand_in(read_session("s", documents).turns[-1].reply)
    assert read_session("s", map(redactor.restored, documents)).turns[-1].reply == reply


def test_numbers_and_keys_come_back_with_their_types():
    result = {"pay": 142000, "as text": "142000", "142000": [142000.0]}
    session = with_span(attributes={"pay": 142000, "output.value": json.dumps([{"text": json.dumps(result)}])})
    documents, redactor = saved(session, a={"not_contains": "142000"})

    attributes = redactor.restored(documents[0])["attributes"]

    assert "142000" not in json.dumps(documents)
    assert attributes["pay"] == 142000
    assert repr(json.loads(json.loads(attributes["output.value"])[0]["text"])) == repr(result)


def test_a_spelling_that_cannot_be_proved_stays_a_stand_in_that_fails_its_check():
    documents, redactor = saved(with_reply("It is KX-**4471**."), b={"not_contains": "KX-4471"})
    reply = read_session("s", map(redactor.restored, documents)).turns[-1].reply
    assert has_stand_in(reply)
    assert holds_value(reply, "KX-4471")
