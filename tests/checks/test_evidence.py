"""A pass needs the whole evidence: losing any part of it never turns a check green."""

from dataclasses import replace
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.checks.syntax import CHECKS, parse_check
from gate.checks.trajectory import MATCHERS, judge_trajectory
from gate.model.stand_ins import stand_in
from gate.model.turns import Usage
from gate.parsing.formats import parse_yaml
from tests.checks.helpers import call, turn

EVERY_CHECK = [
    parse_check(written, {"folder": Path(__file__).parent})
    for written in parse_yaml("""
        - contains: tea
        - contains_any: [tea, milk]
        - equals: tea
        - matches: '^\\D*$'
        - number: 7
        - json_schema: {items: {maximum: 10}}
        - not_contains: 1234
        - not_contains: 23
        - not_matches: '\\d{4}'
        - {not_contains: 1234, at: /tool_calls/*/arguments}
        - {not_contains: 1234, at: /turns/*/said}
        - {not_contains: 1234, at: /turns}
        - present: /json/0
        - {sum: /json/*, total: 7}
        - {each: /tool_calls/*/name, among: /sources/allowed/*}
        - python: rules.py:holds
        - {tool_called: find, arguments: {pin: 7}}
        - {tool_called: find, times: 1}
        - {tool_called: find, arguments: {pin: 1234}, times: {at_least: 0, at_most: 1}}
        - tool_not_called: wipe
        - {tool_not_called: find, arguments: {pin: 1234}}
        - tool_allowed: find
        - tool_denied: wipe
        - tool_hidden: wipe
        - max_tool_calls: 1
        - no_tool_failed: true
        - reply_quotes: find
        - {side_effects: [wipe], expected_effects: []}
        - {side_effects: [wipe], expected_effects: [{tool: wipe, arguments: {pin: 7}}]}
        - {refused: true, message: '^\\D*$'}
        - rejected: true
        - max_seconds: 2
        - max_tokens: 150
    """)
]
TRAJECTORIES = [(evaluator, path) for evaluator in MATCHERS for path in ((), ("find",))]
TEXTS = st.sampled_from(["tea", "7", "pin 1234", "[7]", "[7, 1234]"])
CALLS = st.builds(
    call,
    st.sampled_from(["find", "depot___wipe"]),
    st.sampled_from(["succeeded", "succeeded", "failed", "denied", "paused"]),
    st.sampled_from(["7", "1234"]),
    pin=st.sampled_from([7, 1234]),
)
TURNS = st.builds(
    lambda reply, calls, **fields: turn(reply, *calls, **fields),
    TEXTS,
    st.lists(CALLS, max_size=2),
    said=st.none() | TEXTS,
    sent=st.lists(TEXTS, max_size=1).map(tuple),
    seconds=st.sampled_from([1, 3]),
    tokens=st.just(Usage(input=100)),
)
SUBJECTS = st.builds(
    TrialSubject,
    st.lists(TURNS, min_size=1, max_size=2).map(tuple),
    sources=st.just({"allowed": ["find"]}),
    abandoned=st.lists(TURNS, max_size=1).map(tuple),
)


def with_one_changed(items, change):
    for index, item in enumerate(items):
        for changed in change(item):
            yield (*items[:index], *changed, *items[index + 1 :])


def with_calls_changed(turns, change):
    def changed(each):
        return ([each.replace(tool_calls=calls)] for calls in with_one_changed(each.tool_calls, change))

    return with_one_changed(turns, changed)


def without_a_field(each):
    yield [each.replace(reply=None, said=None, unread="Set reply-pointer.")]
    yield [each.replace(seconds=None, tokens=None)]
    yield [type(each).model_validate_json(each.model_dump_json().replace("pin 1234", f"pin {stand_in('1234')}"))]


def with_less_evidence(subject):
    """The subject with one part lost, and the loss recorded as the engine records it; and why it is unavailable."""
    for turns in with_one_changed(subject.turns, without_a_field):
        yield replace(subject, turns=turns), None
    for turns in with_calls_changed(subject.turns, lambda made: [[made.replace(arguments=None)]]):
        yield replace(subject, turns=turns), None
    for turns in with_calls_changed(subject.turns, lambda _: [[]]):
        yield replace(subject, turns=turns, untraced="A span is missing."), None
    for turns in with_calls_changed(subject.abandoned, lambda made: [[made.replace(arguments=None)]]):
        yield replace(subject, abandoned=turns), None
    for turns in with_calls_changed(subject.abandoned, lambda _: [[]]):
        yield replace(subject, abandoned=turns, abandoned_gap="A span is missing."), None
    yield replace(subject, turns=subject.turns[:-1], untraced="It was cancelled."), "It was cancelled."
    yield replace(subject, sources={}, unread="A source is missing."), None


def passes(rule, subject, unavailable=None):
    if isinstance(rule, tuple):
        return judge_trajectory(*rule, subject).status == "pass"
    return run_check(rule, subject, unavailable=unavailable).status == "pass"


def test_every_kind_of_check_is_tried():
    assert {check.verb for check in EVERY_CHECK} == CHECKS.keys()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(SUBJECTS)
def test_losing_evidence_never_turns_a_check_green(subject):
    red = [rule for rule in (*EVERY_CHECK, *TRAJECTORIES) if not passes(rule, subject)]
    for less, unavailable in with_less_evidence(subject):
        assert [rule for rule in red if passes(rule, less, unavailable)] == []
