"""Stubs as people write them."""

from pathlib import Path

import pytest

import gate
from gate.suite.load import load_suite
from gate.suite.stubs import Stub

pytestmark = pytest.mark.usefixtures("folder")


def case(scenario="", suite=""):
    Path("suite.yaml").write_text(f"{suite}\nscenarios:\n  - prompt: Refund it\n    {scenario}\n")
    return load_suite(Path("suite.yaml")).cases[0]


def test_a_result_keeps_its_types_and_may_be_empty():
    stubs = case("stubs: {a: {result: {paid: true, amount: 25, id: '07'}}, b: {result: []}, c: {Result: false}}").stubs
    assert [stub.result for (stub,) in stubs.values()] == [{"paid": True, "amount": 25, "id": "07"}, [], False]


def test_a_scenarios_stubs_replace_the_suites_for_that_tool_alone():
    stubs = case("stubs: {refund: {error: Down}}", "stubs: {pay___refund: {result: Paid}, mail: {result: Sent}}").stubs
    assert stubs == {"mail": (Stub(result="Sent", optional=True),), "refund": (Stub(error="Down"),)}


def test_stubs_are_part_of_the_fingerprint_only_where_there_are_any():
    assert case().fingerprint == case("stubs: {}").fingerprint == "f6d8d6051cf5"
    cases = [
        case(),
        case("stubs: {a: {result: 1}}"),
        case("stubs: {a: {result: 2}}"),
        case("", "stubs: {a: {error: E}}"),
    ]
    assert len({each.fingerprint for each in cases}) == len({each.judged_on for each in cases}) == 4


@pytest.mark.parametrize(
    ("scenario", "complaint"),
    [
        ("stubs: {refund: Paid}", "should be a stub"),
        ("stubs: {refund: }", "should be a stub"),
        ("stubs: {refund: {result: }}", "exactly one of result, error"),
        ("stubs: {refund: {delay: 3}}", "exactly one of result, error"),
        ("stubs: {refund: {result: A, error: B}}", "exactly one of result, error"),
        ("stubs: {refund: {reslt: A}}", "Did you mean result"),
        ("stubs: {refund: {result: A, delay: 301}}", "300"),
        ("stubs: {refund: [{result: A}, {error: B, call: 2}]}", "stub 2 would never answer"),
        (f"stubs: {{refund: {{result: {'a' * 200_001}}}}}", "larger than 200,000 bytes"),
        ("stubs: {refund: {result: A}}\n    call: {tool: pay___refund}", "needs the real tool"),
        ("stubs: {pay___refund: {error: Denied}}\n    checks: [{tool_denied: refund}]", "needs the real tool"),
    ],
    ids=lambda text: text[:50],
)
def test_a_mistake_is_named(scenario, complaint):
    with pytest.raises(gate.BadInput, match=complaint):
        case(scenario)


def test_a_delay_that_would_outlast_the_turn_is_bad_input(shop):
    with pytest.raises(gate.BadInput, match="waits 5 s, but turn-timeout is 2 s"):
        shop.evaluate({"prompt": "Refund 7", "stubs": {"refund": {"result": "Paid", "delay": 5}}}, turn_timeout=2)
    assert shop.prompts == []
