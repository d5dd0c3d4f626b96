from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.checks.syntax import parse_check
from gate.model.calls import ToolCall
from gate.model.errors import BadInput
from gate.parsing.formats import parse_yaml
from gate.suite.cases import case_of_session
from gate.suite.load import dataset_of
from tests.checks.helpers import call, did, judged, status

REFUND = "{side_effects: [refund, mail], expected_effects: [{tool: refund, arguments: {order: 7, to: {card: visa}}}]}"
RIGHT = call("shop___refund", order=7, to={"card": "visa"})


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([call("find"), call("refund", "failed", order=8), RIGHT, call("mail", "denied")], ""),
        ([], 'Missing: refund with {"order": 7, "to": {"card": "visa"}}.'),
        ([RIGHT.replace(paused=True)], "The call in turn 2 waits for approval."),
        ([RIGHT, RIGHT], "Repeated: shop___refund with"),
        ([RIGHT, call("mail", to="a")], 'Extra: mail with {"to": "a"} in turn 2.'),
        ([call("refund", to={"card": "amex"})], "in turn 2, where order is missing, to.card is “amex”, not “visa”."),
    ],
)
def test_a_failure_shows_what_was_missing_extra_or_different(calls, reason):
    judgement = judged(REFUND, "Hello.", did(*calls), "Bye.")
    assert judgement.status == ("fail" if reason else "pass")
    assert reason in judgement.reason


def test_unread_arguments_leave_it_undetermined_unless_the_count_is_wrong():
    unread = ToolCall(name="refund")
    assert status(REFUND, did(unread)) == "undetermined"
    assert status(REFUND, did(unread, RIGHT)) == "fail"


def test_a_misspelt_side_effect_is_no_absence():
    assert status("{side_effects: [refnud], expected_effects: []}", did(RIGHT)) == "undetermined"


@pytest.mark.parametrize(
    ("declared", "turn", "expected"),
    [
        ("issue_refund", did(call("refund")), "undetermined"),
        ("cancel", did(call("shop___cancelOrder")), "undetermined"),
        ("refund", did(call("get_refund"), call("refund_policy")), "pass"),
        ("refund", did(call("issue_refund", "denied")), "pass"),
        ("refund", did(call("issue_refund"), offered_tools=("refund", "issue_refund")), "pass"),
        ("delete_order", did(call("remove_order"), offered_tools=("remove_order",)), "undetermined"),
        ("delete_order", did(call("create_order"), offered_tools=("create_order", "delete_order")), "pass"),
        ("delete_order", did(call("get_order"), offered_tools=("get_order",)), "pass"),
        ("live___refund", did(call("sandbox___refund")), "pass"),
    ],
)
def test_a_side_effect_under_a_longer_or_shorter_name_is_no_absence(declared, turn, expected):
    assert status(f"{{side_effects: [{declared}], expected_effects: []}}", turn) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([RIGHT], [RIGHT], "pass"),
        ([RIGHT], [], "undetermined"),
        ([], [], "fail"),
        ([RIGHT, RIGHT], [RIGHT], "fail"),
        ([call("mail")], [RIGHT], "fail"),
        ([ToolCall(name="refund")], [RIGHT], "undetermined"),
    ],
)
def test_a_try_that_crashed_may_make_the_expected_changes_and_no_other(before, after, expected):
    assert status(REFUND, did(*after), abandoned=(did(*before),)) == expected


ARGUMENTS = st.lists(st.dictionaries(st.sampled_from("ab"), st.integers(0, 1)), max_size=4)


@given(ARGUMENTS, ARGUMENTS)
def test_effects_hold_exactly_if_some_order_of_the_calls_fits(wanted, made):
    effects = [{"tool": "pay", "arguments": arguments} for arguments in wanted]
    check = parse_check({"side_effects": ["pay"], "expected_effects": effects})
    subject = TrialSubject((did(*(call("pay", **arguments) for arguments in made)),))
    fits = len(wanted) == len(made) and any(
        all(some.items() <= every.items() for some, every in zip(wanted, order, strict=True))
        for order in permutations(made)
    )
    assert run_check(check, subject).status == ("pass" if fits else "fail")


def effects_by_case(suite):
    cases = dataset_of(parse_yaml(suite), None).cases
    return {case.id: [[effect.tool for effect in c.expected_effects] for c in case.every_check] for case in cases}


def test_every_conversation_is_held_to_the_declared_side_effects():
    assert effects_by_case("""
        side_effects: [refund, mail]
        scenarios:
          - {id: none, prompt: a}
          - {id: stored, session_id: s}
          - {id: listed, prompt: a, expected_effects: [refund, mail]}
          - {id: who, prompt: a, expected_effects: [refund], as: {default: [], anonymous: {expected_effects: []}}}
          - {id: turns, turns: [{prompt: a, expected_effects: []}, {prompt: b, expected_effects: refund}]}
    """) == {
        "none": [[]],
        "stored": [[]],
        "listed": [["refund", "mail"]],
        "who@default": [["refund"]],
        "who@anonymous": [[]],
        "turns": [["refund"], [], ["refund"]],
    }


def test_a_session_that_no_scenario_is_about_may_change_things():
    suite = dataset_of({"side_effects": ["refund"], "checks": [{"not_contains": "a"}]}, None).suite
    assert [check.verb for check in case_of_session("s", suite).checks] == ["not_contains"]


@pytest.mark.parametrize(
    ("suite", "complaint"),
    [
        ("[{prompt: a, expected_effects: []}]", "needs side_effects"),
        ("{side_effects: [refund], scenarios: [{prompt: a, expected_effects: [refnud]}]}", "Did you mean refund"),
    ],
)
def test_an_effect_needs_its_tool_declared(suite, complaint):
    with pytest.raises(BadInput, match=complaint):
        effects_by_case(suite)
