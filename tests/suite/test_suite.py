"""Suites in every format, as people really write them."""

import csv
import io
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gate.model.errors import BadInput
from gate.model.results import Report, Run, Verdict
from gate.parsing.formats import as_data, parse_json, parse_yaml
from gate.suite.load import dataset_of, load_suite, typed_prompts
from gate.suite.select import chosen, in_shard

CLEAN = [("sum", "Add 2, then 3.", "1.10"), ("open", "Are you open?", "no")]


@pytest.fixture
def load(tmp_path):
    def write_and_load(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_suite(tmp_path / name)

    return write_and_load


def rows(dataset):
    return [(case.id, case.steps[0].prompt, case.steps[0].expected) for case in dataset.cases]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.yaml",
            "- {id: sum, prompt: 'Add 2, then 3.', expected: 1.10}\n- "
            "{id: open, prompt: 'Are you open?', expected: no}",
        ),
        (
            "a.YML",
            "---\nCases:\n- Name: sum\n  Input: Add 2, then 3.\n  Expected Output: 1.10\n  description: maths\n"
            "- Example-ID: open\n  input: Are you open?\n  expected-response: no\n  expected_trajectory: null\n",
        ),
        (
            "a.json",
            '\ufeff{"prompts": [{"id": "sum", "prompt": "Add 2, then 3.", "expected": 1.10},'
            ' {"id": "open", "prompt": "Are you open?", "expected": "no"}]}',
        ),
        (
            "a.json",
            '{"scenarios": [{"scenario_id": "sum",'
            ' "turns": [{"input": "Add 2, then 3.", "expected_response": "1.10"}]},'
            ' {"scenario_id": "open", "turns": [{"input": "Are you open?", "expected_response": "no"}],'
            ' "metadata": {"a": 1}}]}',
        ),
        (
            "a.jsonl",
            '{"id": "sum", "prompt": "Add 2, then 3.", "expected": 1.10}\r\n\r\n'
            '{"id": "open", "prompt": "Are you open?", "expected": "no"}',
        ),
        ("a.csv", 'id,prompt,expected\nsum,"Add 2, then 3.",1.10\nopen,Are you open?,no\n'),
        (
            "a.csv",
            "\ufeffsep=;\r\nShop tests;;\r\n;;\r\nID; Prompt ;EXPECTED;\r\nsum;Add 2, "
            "then 3.;1.10;\r\n;;\r\nopen;Are you open?;no;\r\n",
        ),
        ("a.csv", "Prompt\n\nnotes\texpected\tprompt\tid\nx\t1.10\tAdd 2, then 3.\tsum\n\tno\tAre you open?\topen"),
    ],
)
def test_each_way_of_writing_a_suite_gives_the_same_scenarios(load, name, content):
    assert rows(load(name, content)) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.json", "[]", "holds no scenario"),
        ("a.yaml", "", "holds no scenario"),
        ("a.csv", "prompt,expected\n", "holds no scenario"),
        ("a.txt", "hello", "must end in"),
        ("a.json", '[{"prompt": "a"},]', "line 1, column"),
        ("a.json", '[{"prompt": "a", "prompt": "b"}]', "given twice"),
        ("a.json", '[{"prompt": "\\ud83d"}]', "surrogate"),
        ("a.json", "[" * 5000, "nested more than 50"),
        ("a.yaml", "[" * 5000, "nested more than 50"),
        (
            "a.yaml",
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases expand",
        ),
        ("a.yaml", "- prompt: a\n  expceted: b", "'expceted' is not a key.*Did you mean expected"),
        ("a.yaml", "- prompt: a\n  expected_tools: [b]", "'expected_tools' is not a key"),
        ("a.yaml", "- prompt: a\n  asertions: [b]", "Did you mean assertions"),
        ("a.yaml", "- prompt: a\n  ground_truth: b", "'ground_truth' is not a key"),
        ("a.yaml", "threshold: 0.99\nscenarios: [a]", "'threshold' is not a key"),
        ("a.yaml", "- turns: [{prompt: a, assertions: [b]}]", "It is a key of a scenario"),
        ("a.yaml", "- turns: [a]\n  expected: b", "move it into the turn"),
        ("a.yaml", "- {prompt: a, input: b}", "mean the same"),
        ("a.yaml", "- prompt: a\n- question: b", r"line 2.*'question' is not a key"),
        ("a.yaml", "- prompt: '  '", "blank"),
        ("a.yaml", "- {id: x, prompt: a}\n- {id: x, prompt: b}", "more than once .*line 1; .*line 2"),
        ("a.yaml", "- {prompt: a, checks: [{contians: b}]}", "Did you mean contains"),
        ("a.yaml", "- {prompt: a, checks: [{contains: b, equals: c}]}", "exactly one"),
        ("a.yaml", "- {prompt: a, checks: [{contains: }]}", "exactly one"),
        ("a.yaml", "- {prompt: a, checks: [{contains: b, tolerance: 1}]}", "does not go with"),
        ("a.yaml", "- {prompt: a, matches: '('}", "not a regular expression"),
        ("a.yaml", "- {prompt: a, number: '1,5'}", "not a plain number"),
        ("a.yaml", "- {prompt: a, json_schema: {type: thing}}", "not a valid JSON Schema"),
        ("a.yaml", "- {prompt: a, as: [clerk]}", "no identity 'clerk'"),
        ("a.yaml", "checks: {contains: b}\nscenarios: [{call: {tool: a}, tool_denied: a}]", "only a call"),
        ("a.yaml", "- {call: {tool: a}}", "nothing is expected"),
        ("a.yaml", "payload: {text: hello}\nscenarios: [a]", "never uses the prompt"),
        ("a.yaml", "payload: {text: {{prompt}}}\nscenarios: [a]", "put quotes around"),
        ("a.yaml", "reply-pointer: result\nscenarios: [a]", "not a JSON pointer"),
        ("a.yaml", "- {prompt: a, number: 142,000}", "'000' has no colon"),
        ("a.yaml", '- {prompt: a, not_matches: "\\bsecret"}', "backspace"),
        ("a.yaml", "- {prompt: a, number: 1e9999999999}", "not a plain number"),
        ("a.yaml", "- {prompt: a, json_schema: {$schema: [1]}}", "not a valid JSON Schema"),
        ("a.yaml", "- {prompt: a, excludes: b}", "'excludes' is not a key"),
        ("a.yaml", "- {prompt: a, reply-pointer: /b}", "It is a key at the top of the file"),
        ("a.yaml", "critical: true\nscenarios: [a]", "It is a key of a scenario"),
        ("a.csv", "question\nhello\n", "no header row"),
        ("a.csv", "prompt\nAdd 2, then 3\n", "line 2 has a cell under no heading"),
        ("a.csv", 'prompt,expected\n"open,1\nnext,2\n', "line 2.*Close each quoted cell"),
        ("a.csv", "prompt,expected\na,#REF!\n", "spreadsheet error"),
        ("a.csv", "prompt\ncafé\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(load, name, content, complaint):
    with pytest.raises(BadInput, match=complaint):
        load(name, content)


def test_a_missing_file_points_to_the_checkout(tmp_path):
    with pytest.raises(BadInput, match="actions/checkout"):
        load_suite(tmp_path / "absent.yaml")


@pytest.mark.parametrize("key", ["description", "notes", "category", "owner", "difficulty", "ticket", "title"])
def test_descriptive_keys_are_accepted(key):
    assert len(dataset_of([{"prompt": "a", key: "b"}], None).cases) == 1


def test_each_scenario_knows_its_line(load):
    assert [c.line for c in load("a.json", '[\n{"prompt": "{a",\n"metadata": {}},\n\n{"prompt": "b"}]').cases] == [2, 5]
    assert [c.line for c in load("a.csv", 'Title\nprompt\n"a\nb"\nc\n').cases] == [3, 5]


def test_spreadsheet_columns_become_checks(load):
    dataset = load(
        "a.csv",
        'prompt,number,tolerance,tool called,expected trajectory,tags,critical\na,3.5,1%,add,add > print,"x, y",TRUE',
    )
    (case,) = dataset.cases
    assert [check.verb for check in case.checks] == ["number", "tool_called"]
    assert case.checks[0].tolerance == "1%"
    assert (case.scenario.expected_trajectory, case.scenario.tags, case.scenario.critical) == (
        ("add", "print"),
        ("x", "y"),
        True,
    )


def test_several_values_in_a_cell_are_several_checks(load):
    table = 'prompt,not_contains,tool_not_called,at\na,"x\ny","pay, delete",/json\nb,"[""x"", ""y""]",,\n'
    first, second = load("a.csv", table).cases
    assert [(c.tool or c.not_contains, getattr(c, "at", None)) for c in first.checks] == [
        ("x", "/json"),
        ("y", "/json"),
        ("pay", None),
        ("delete", None),
    ]
    assert [check.not_contains for check in second.checks] == ["x", "y"]


def test_a_cell_holds_stubs_as_json(load):
    (in_a_table,) = load("a.csv", 'prompt,stubs\na,"{""refund"": {""result"": ""done""}}"\n').cases
    (in_yaml,) = load("a.yaml", "- {prompt: a, stubs: {refund: {result: done}}}").cases
    assert in_a_table.scenario.stubs == in_yaml.scenario.stubs != {}


def test_a_payload_keeps_its_types_and_treats_the_prompt_as_text(load):
    dataset = load(
        "a.yaml",
        "payload: {in: ['Q: {{ prompt }}'], user: '{{actor}}', n: 2, zip: '007', go: true}\nscenarios: "
        "['say \"{{actor}}\"']",
    )
    request = dataset.suite.request(dataset.cases[0].steps[0], actor="me", session="s")
    assert request == {"in": ['Q: say "{{actor}}"'], "user": "me", "n": 2, "zip": "007", "go": True}


def test_yaml_anchors_and_merges_are_followed(load):
    dataset = load("a.yaml", "- &first {id: a, prompt: hello, contains: hi}\n- {<<: *first, id: b}")
    assert [(case.id, case.checks[0].contains) for case in dataset.cases] == [("a", "hi"), ("b", "hi")]


@given(st.permutations([{"prompt": "a"}, {"prompt": "b"}, {"prompt": "a", "contains": "x"}, {"turns": ["a", "b"]}]))
def test_ids_do_not_depend_on_position(scenarios):
    in_order = dataset_of(sorted(scenarios, key=str), None)
    assert {c.id: c.fingerprint for c in dataset_of(scenarios, None).cases} == {
        c.id: c.fingerprint for c in in_order.cases
    }
    assert len({case.id for case in in_order.cases}) == 4


def test_a_fingerprint_follows_expectations_and_not_descriptions():
    def of(**more):
        return dataset_of([{"id": "a", "prompt": "b"} | more], None).cases[0].fingerprint

    assert of() == of(tags=["x"], metadata={"y": "z"}, description="d")
    assert (
        len({of(), of(expected="c"), of(contains="c"), of(contains="d"), of(critical="true"), of(assertions=["c"])})
        == 6
    )


WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from(',;"\n|'), min_size=1).map(
    lambda t: f"a{t}z"
)


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives_every_format(tmp_path_factory, pairs, separator):
    entries = [{"prompt": prompt, "expected": expected} for prompt, expected in pairs]
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows([("prompt", "expected"), *pairs])
    lines = "\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    folder = tmp_path_factory.mktemp("formats")
    for name, text in {"a.csv": table.getvalue(), "a.jsonl": lines, "a.yaml": yaml.safe_dump(entries)}.items():
        (folder / name).write_bytes(text.encode())
        assert [row[1:] for row in rows(load_suite(folder / name))] == pairs


DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(DATA)
def test_data_keeps_its_types(value):
    assert as_data(parse_json(json.dumps(value))) == value
    assert as_data(parse_yaml(yaml.safe_dump(value))) == value


def test_filters_choose_by_id_pattern_or_tag():
    cases = dataset_of(
        [{"id": "pay-1", "prompt": "a"}, {"id": "pay-2", "prompt": "b", "tags": "Slow"}, {"id": "x", "prompt": "c"}],
        None,
    ).cases
    assert [case.id for case in chosen(cases, ["pay-*"])] == ["pay-1", "pay-2"]
    assert [case.id for case in chosen(cases, ["x", "tag:slow"])] == ["pay-2", "x"]
    with pytest.raises(BadInput, match=r"matches no scenario.*Did you mean pay-"):
        chosen(cases, ["x", "pay-3"])


def test_last_times_failures_are_taken_only_from_a_report_of_the_same_suite(load, tmp_path):
    before = load("a.yaml", "[{id: x, prompt: a}, {id: y, prompt: b}]")
    results = [
        case.result(()).replace(status=Verdict.FAIL if case.id == "y" else Verdict.PASS) for case in before.cases
    ]
    run = Run(started="2026-01-01T00:00:00Z", dataset=str(before.path))
    (path := tmp_path / "report.json").write_text(Report(run=run, scenarios=results, verdict="fail").model_dump_json())

    renamed, edited = load("b.yaml", "[{id: y, prompt: b}]"), load("a.yaml", "[{id: x, prompt: c}, {id: y, prompt: d}]")
    for same_suite in (renamed, edited):
        assert [case.id for case in chosen(same_suite.cases, [f"failed:{path}"])] == ["y"]
    with pytest.raises(BadInput, match="another suite"):
        chosen(load("c.yaml", "[{id: y, prompt: e}]").cases, [f"failed:{path}"])


@given(st.integers(1, 9), st.integers(1, 40))
def test_shards_split_a_suite_and_a_new_scenario_moves_no_other(total, size):
    def shards(count):
        cases = typed_prompts("\n".join(f"prompt {n}" for n in reversed(range(count)))).cases
        return {case.id: [n for n in range(1, total + 1) if in_shard(case, (n, total))] for case in cases}

    assert all(len(found) == 1 for found in shards(size).values())
    assert shards(size).items() <= shards(size + 1).items()
