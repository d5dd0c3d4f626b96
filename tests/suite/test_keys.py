"""Nothing that the user wrote is ignored."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.syntax import CHECKS
from gate.model.errors import BadInput
from gate.parsing.formats import DESCRIPTIVE_KEYS
from gate.parsing.keys import squeezed
from gate.suite.load import dataset_of, load_suite, suite_in
from gate.suite.model import Scenario, Step, Suite

AT_EACH_LEVEL = {
    Suite: lambda more: {"scenarios": ["a"]} | more,
    Scenario: lambda more: [{"prompt": "a"} | more],
    Step: lambda more: [{"turns": [{"prompt": "a"} | more]}],
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, name="a.yaml", ignore_keys=()):
        (tmp_path / name).write_text(content)
        return load_suite(tmp_path / name, ignore_keys)

    return write_and_load


@given(st.sampled_from(list(AT_EACH_LEVEL)), st.from_regex(r"[a-zA-Z][a-z_ ]{0,12}", fullmatch=True))
def test_a_key_is_read_or_descriptive_or_refused_by_name(part, key):
    if part.field_of(key) or squeezed(key) in map(squeezed, part.descriptive):
        return
    tree = AT_EACH_LEVEL[part]({key: "given"})
    with pytest.raises(BadInput, match=f"'{key}' is not a key.*metadata.*ignore-keys"):
        dataset_of(tree, None)
    assert dataset_of(tree, None, [key.upper()]).fingerprint == dataset_of(["a"], None).fingerprint


@pytest.mark.parametrize("part", AT_EACH_LEVEL)
def test_descriptive_keys_change_nothing(part):
    described = dataset_of(AT_EACH_LEVEL[part](dict.fromkeys(DESCRIPTIVE_KEYS, "words")), None)
    assert described.fingerprint == dataset_of(["a"], None).fingerprint


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("skip: true", "'skip' is not a key of a scenario"),
        ("mocks: {a: b}\n  starts_with: c", r"'mocks' is not a key of a scenario \(nor 'starts_with'\)"),
        ("new_session: true", "It is a key of a turn"),
        ("max_turns: 3", "max_turns limits a simulated user, and there is none"),
        ("goal: g", "It is a key of actor_profile"),
        ("actor_profile: {context: c}", "actor_profile.goal: Field required"),
        ("actor_profile: {goal: g, description: d}", "'description' is not a key of actor_profile"),
        ("contains: #1 seller", "line 2: YAML reads '#1 seller' as a comment, so there is no value"),
        ("checks: \n  - contains: #1 seller", "line 3: YAML reads '#1 seller' as a comment"),
        ("expected: It is order #1182.", "'#1182.' as a comment, so the value stops before it"),
        ("contains: # 1 seller", "contains has no value.*comment"),
        ("contains:", "contains has no value"),
        ("not_contains: null", "not_contains has no value.*the word null"),
        ("contains: []", "contains"),
        ("tolerance: 1", "without the check that it belongs to"),
        ("contains: a\n  contains: b", "given twice"),
        ("contains: a\n  Contains: b", "mean the same"),
    ],
)
def test_what_would_be_lost_is_refused_with_its_cause(load, line, complaint):
    with pytest.raises(BadInput, match=complaint):
        load(f"- prompt: é😀\n  {line}\n")


def test_ordinary_comments_and_quoted_number_signs_load(load):
    (case,) = load(
        "#top\n- prompt: é # why\n  contains: '#1' #why\n  max_seconds: 5 #why\n  equals: C#  #why\n  ticket: #12\n"
        "  metadata: \n    see: bug #3\n  tags: # none yet\n  checks: #below\n  - matches: a#b\n"
    ).cases
    assert [getattr(check, check.verb) for check in case.checks] == ["a#b", "#1", "C#", 5]


def test_an_empty_cell_and_a_json_null_are_absent(load):
    assert load("prompt,contains,reviewer\na,,\n", "a.csv").cases[0].checks == ()
    assert load(json.dumps([{"prompt": "a", "contains": None, "other": None}]), "a.json").cases[0].checks == ()


def test_a_column_is_refused_until_it_is_named_in_ignore_keys(load):
    table = 'Number,prompt,Checked by\n"1,000",a,Sam\n'
    with pytest.raises(BadInput, match="'Checked by' is not a key"):
        load(table, "a.csv", ["number"])
    assert load(table, "a.csv", ["number", "checked-by"]).cases[0].checks == ()


def test_every_check_can_stand_beside_the_prompt(load, tmp_path):
    (tmp_path / "rules.py").write_text("def polite(subject):\n    return True\n")
    (case,) = load(
        "- {prompt: a, python: 'rules.py:polite', present: /json/a, sum: /json/b/*, total: 3, checks: {contains: c}}"
    ).cases
    assert [check.verb for check in case.checks] == ["contains", "present", "sum", "python"]
    assert all(Scenario.field_of(verb) and Step.field_of(verb) for verb in CHECKS)


@pytest.mark.parametrize(
    ("cell", "number"),
    [("7,50", "7.50"), ("-0,125", "-0.125"), ("1234,500", "1234.500"), ("1.234,5", "1234.5"), ("1,234.5", "1234.5")],
)
def test_a_comma_that_can_mean_only_one_thing_is_read(load, cell, number):
    (check,) = load(f"prompt;number;tolerance\na;{cell};0,5%\n", "a.csv").cases[0].checks
    assert (check.number, check.tolerance) == (number, "0.5%")


def test_a_comma_that_may_mark_thousands_is_refused(load):
    with pytest.raises(BadInput, match=r"line 2: the comma in 7,500 .* Write 7500 or 7\.500"):
        load("prompt;number\na;7,500\n", "a.csv")


def test_a_suite_keeps_the_fingerprint_that_the_first_release_gave_it(load):
    dataset = load("""
checks: [{max_seconds: 30}]
scenarios:
- {prompt: a, tool_called: t, arguments: {n: 1}, number: 3, tolerance: 1, contains: [x, y], at: /json, max_tokens: 9}
- {id: b, turns: [a, {prompt: b, expected: c, not_matches: d, refused: true, equals: e}], expected_trajectory: [t]}
""")
    assert dataset.fingerprint == "665c0d71e110"


def test_an_archived_suite_opens_as_its_run_read_it():
    content = b"team: a\nscenarios:\n- prompt: a #why\n  reviewer: Sam\n  contains:\n"
    assert suite_in(content, "a.yaml", None, archived=True).fingerprint == dataset_of(["a"], None).fingerprint


def test_the_newer_checks_can_be_columns(load):
    table = 'prompt,contains_any,tool_called,times,no_tool_failed\na,"x\ny",pay,2,no\n'
    first, second = sorted(load(table, "a.csv").cases[0].checks, key=lambda check: check.verb)
    assert (first.contains_any, second.tool) == (("x", "y"), "pay")
