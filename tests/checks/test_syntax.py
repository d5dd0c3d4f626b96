import re
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from gate.checks.syntax import CHECKS, Checks, parse_check
from gate.model.values import fingerprint
from gate.parsing.formats import parse_yaml
from gate.suite.load import dataset_of


def read(text):
    return TypeAdapter(Checks).validate_python(parse_yaml(text))


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        ("contains:", "contains has no value"),
        ("{contains: null, tool_called: a}", "contains has no value"),
        ("contains: []", "contains"),
        ('contains: "\\u200b "', "blank"),
        ("contains_any: []", "at least 1"),
        ("{contains: a, equals: a}", "exactly one of contains, equals"),
        ("name: a", "exactly one of"),
        ("contians: a", "Did you mean contains"),
        ("{contains: a, tolerance: 1}", "tolerance does not go with contains"),
        ("sum: /json/*", "sum needs total"),
        ("{tool_called: a, arguments: [1]}", "should be a mapping"),
        ("{tool_called: a, outcome: fine}", "'succeeded', 'failed'"),
        ("{tool_called: a, times: {at_least: 0}}", "check nothing"),
        ("{tool_called: a, times: {at_least: 3, at_most: 2}}", "less than at_least"),
        ("{tool_called: a, times: {at_mots: 2}}", "Did you mean at_most"),
        ("{tool_called: a, times: twice}", "should be a whole number"),
        ("max_tool_calls: -1", "greater than or equal to 0"),
        ("json_schema: {type: object, requierd: [a]}", "Did you mean required"),
        ("json_schema: {items: {anyOf: [{minimun: 1}]}}", "Did you mean minimum"),
        ("json_schema: {$defs: {a: {maxlength: 1}}}", "Did you mean maxLength"),
        ("json_schema: {quantity: {type: integer}}", "belongs under properties"),
        ("json_schema: {dependencies: {a: [b]}}", "not a keyword of this draft"),
        ("json_schema: {format: datetime}", "Did you mean date-time"),
        ("json_schema: {patternProperties: {a: {}}, unevaluatedProperties: false}", "Use additionalProperties"),
    ],
)
def test_a_check_that_would_not_do_what_it_says_is_refused(check, complaint):
    with pytest.raises(ValidationError, match=complaint):
        read(check)


@pytest.mark.parametrize(
    "schema",
    [
        "{title: A, x-owner: me, properties: {requierd: {description: B, format: int64, default: {odd: 1}}}}",
        "{if: {const: {odd: 1}}, then: {}, else: {}, contains: {}, minContains: 2}",
        "{$schema: 'http://json-schema.org/draft-07/schema#', dependencies: {a: [b]}, items: [{}], definitions: {}}",
    ],
)
def test_names_and_values_in_a_schema_are_not_taken_for_keywords(schema):
    assert len(read(f"json_schema: {schema}")) == 1


def test_a_list_is_several_checks_unless_the_verb_takes_one():
    checks = read("[{Not Contains: [a, b]}, {tool-called: 'c, d'}, {contains_any: [e, f]}, {expected_effects: []}]")
    assert [check.model_dump(mode="json", exclude_defaults=True) for check in checks] == [
        {"not_contains": "a"},
        {"not_contains": "b"},
        {"tool_called": "c"},
        {"tool_called": "d"},
        {"contains_any": ["e", "f"]},
        {"expected_effects": []},
    ]


@pytest.mark.parametrize(
    "written",
    [
        {"tool_called": "a", "arguments": {"b": 1}, "name": "c"},
        {"tool_not_called": "a"},
        {"tool_denied": "a", "message": "no"},
        {"number": "7.50", "tolerance": "1%", "at": "/json/a"},
        {"refused": True},
    ],
)
def test_a_fingerprint_is_of_only_what_was_written(written):
    assert fingerprint(parse_check(written | {"description": "For people."})) == fingerprint(written)


@pytest.mark.parametrize(
    "written", ["{tool_called: a, times: 0}", "{expected_effects: [a, {tool: b, arguments: {c: 1}}], side_effects: a}"]
)
def test_a_dumped_check_reads_back_the_same(written):
    (check,) = read(written)
    assert parse_check(check.model_dump(mode="json", exclude_defaults=True)).model_dump() == check.model_dump()


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ({"tool_called": "a", "times": '{"at_most": 2}'}, {"tool_called": "a", "times": {"at_most": 2}}),
        ({"expected_effects": '[{"tool": "a"}, "b"]'}, {"expected_effects": ["a", "b"]}),
        ({"expected_effects": "a, b"}, {"expected_effects": ["a", "b"]}),
        ({"contains_any": "a, b\nc"}, {"contains_any": ["a, b", "c"]}),
    ],
)
def test_a_spreadsheets_cell_means_what_its_text_spells(cell, meant):
    assert parse_check(cell) == parse_check(meant)


def test_only_forbidden_values_forbidden_tools_and_access_gate_under_a_pass_rate():
    assert {verb for verb, check in CHECKS.items() if check.always_gates} == {
        *("not_contains", "not_matches", "tool_not_called"),
        *("tool_allowed", "tool_denied", "tool_hidden", "refused", "rejected"),
    }


def test_the_examples_in_the_manual_load():
    page = (Path(__file__).parents[2] / "docs/checks.md").read_text()
    examples = re.findall(r"^```yaml\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert [len(dataset_of(parse_yaml(example), None).cases) for example in examples] == [2, 1]
