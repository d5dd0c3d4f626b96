"""The schemas accept what the loaders accept, and flag unknown keys, missing keys and values of the wrong type."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from gate.authoring.schema.generate import schema_text
from gate.cli.main import main
from gate.judges.evidence.rubric import load_rubric
from gate.model.errors import BadInput
from gate.parsing.formats import parse_yaml
from gate.suite.load import dataset_of, load_suite
from gate.suite.model import Scenario
from tests.harness import ROOT

VALIDATORS = {kind: jsonschema.Draft7Validator(json.loads(schema_text(kind))) for kind in ("suite", "rubric")}
CLAIM = "{id: a, claim: It is polite., evidence: /reply}"


def fits(text, kind="suite"):
    return VALIDATORS[kind].is_valid(yaml.safe_load(text))


def loads(text, folder=None):
    """As a rubric, if it is given a folder to put the file in."""
    try:
        if folder:
            (folder / "rubric.yaml").write_text(text)
        return bool(load_rubric(folder / "rubric.yaml") if folder else dataset_of(parse_yaml(text), None))
    except BadInput:
        return False


@pytest.mark.parametrize("kind", VALIDATORS)
def test_the_committed_schema_is_the_one_that_the_command_prints(kind):
    printed = CliRunner().invoke(main, ["schema", kind]).output
    in_step = printed == (ROOT / f"schemas/{kind}.schema.json").read_text()
    assert in_step, f"run: agentcore-eval schema {kind} > schemas/{kind}.schema.json"


def test_the_patterns_are_valid_in_an_editor_too():
    command = [Path(sys.executable).with_name("check-jsonschema"), "--check-metaschema", *ROOT.glob("schemas/*.json")]
    assert subprocess.run(command).returncode == 0


@pytest.mark.parametrize(("kind", "load"), [("suite", load_suite), ("rubric", load_rubric)])
def test_every_example_that_loads_fits(kind, load):
    checked = 0
    for path in (ROOT / "examples").rglob("*"):
        if path.suffix in (".yaml", ".json") and "cdk.out" not in path.parts:
            with suppress(BadInput):  # a file of another kind
                load(path)
                VALIDATORS[kind].validate(yaml.safe_load(path.read_text()))
                checked += 1
    assert checked


@pytest.mark.parametrize(
    "text",
    [
        "[Hello, 42, null]",
        "{prompt: alone, contains: x}",
        "prompts: [{input: a, name: 7, expected_output: {total: 1}}]",
        "{Cases: [{Prompt: a, Expected Response: 1.10, EXPECTED-TRAJECTORY: a -> b}], owner: me}",
        "scenarios: [{scenario_id: a, turns: [{input: a, expected_response: b}, c], assertions: one, metadata: 1}]",
        "[{turns: only, expectedTrajectory: [a], critical: 'yes', tags: [a, 1]}]",
        "[{prompt: a, expected: null, turns: null, description: text, notes: text, ticket: 4}]",
        "[{prompt: a, contains: [x, 2], number: 3, tolerance: 2%, refused: false, max_seconds: '2.5'}]",
        "[{prompt: a, checks: {tool_called: [a, b], arguments: {city: Paris}}}]",
        "[{prompt: {text: a}, checks: [{sum: /a/*, total: /b}, {Not Contains: x, at: /reply}, {refused: 'Yes'}]}]",
        "[{prompt: a, json_schema: {type: object}}]",
        "[{prompt: a, contains_any: [x, y], tool_called: t, times: 2, outcome: Any, no_tool_failed: true}]",
        "{side_effects: [t], pass_rate: 0.9, scenarios: [{prompt: a, expected_effects: [t, {tool: t}]}]}",
        "{side_effects: t, scenarios: [{prompt: a, expected_effects: []}]}",
        "[{session_id: s, expected: b}, {call: {tool: t}, tool_denied: t}]",
        "[{prompt: a, as: anonymous}, {prompt: b, as: [default]}, {prompt: c, as: {default: null}}]",
        "{identities: {u: {grant: Refresh Token, secret: s}}, scenarios: [{prompt: a, as: {u: {rejected: true}}}]}",
        "{payload: {input: {text: '{{prompt}}'}}, reply-pointer: /a, checks: {not_contains: x}, $schema: s.json}",
    ],
)
def test_what_the_loader_accepts_fits(text):
    assert (loads(text), fits(text)) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "just text",
        "scenarios: {prompt: a}",
        "[{id: a}]",
        "[{prompt: null, expected: a}]",
        "[{prompt: a, expected_answer: b}]",
        "[{prompt: a, Ground Truth: b}]",
        "[{prompt: a, contians: b}]",
        "[{prompt: a, critical: maybe}]",
        "[{prompt: a, max_seconds: 0}]",
        "[{turns: [{expected: b}]}]",
        "[{turns: [{input: a, as: default}]}]",
        "[{prompt: a, checks: [{}]}]",
        "[{prompt: a, checks: [text]}]",
        "[{prompt: a, checks: [{contains: a, number: 1}]}]",
        "[{prompt: a, checks: [{contains: a, colour: red}]}]",
        "[{prompt: a, checks: [{contains: a, tolerance: 1}]}]",
        "[{prompt: a, checks: [{sum: /a}]}]",
        "[{prompt: a, checks: [{refused: false}]}]",
        "[{call: {arguments: {}}, tool_denied: t}]",
        "{scenarios: [a], chekcs: [{contains: a}]}",
        "{scenarios: [a], identities: {u: {grant: magic, secret: s}}}",
        "{scenarios: [a], identities: {u: {grant: bearer, token: in-the-clear}}}",
    ],
)
def test_what_the_loader_refuses_is_flagged(text):
    assert (loads(text), fits(text)) == (False, False)


@given(st.sampled_from(sorted({*Scenario.model_fields, *Scenario.synonyms})), st.data())
def test_a_key_is_flagged_only_if_the_loader_refuses_it(key, data):
    start, letters = data.draw(st.integers(0, len(key))), data.draw(st.text("aeinostAE", max_size=2))
    typed = key[:start] + letters + key[start + data.draw(st.integers(0, 2)) :]
    text = json.dumps([{"prompt": "a", typed: "1"}])
    assert fits(text) or not loads(text)


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("checks: {present: /reply}", True),
        (f"{{judge: a-model, assertions: [{CLAIM}], $schema: rubric.json, format: 1}}", True),
        (f"{{judge: {{Model: m, temperature: 0}}, assertions: [{CLAIM}], admission: {{repeats: 5}}}}", True),
        ("{checks: [{present: /reply}], sources: {a: a.json, b: {memory: {output: Id}, namespace: /n}}}", True),
        ("guardrail: {id: g, version: 1}", True),
        ("{judge: m, assertions: [{id: a, claim: b}]}", False),
        ("{judge: m, assertions: [{id: a b, claim: b, evidence: /reply}]}", False),
        (f"{{judge: {{model: m, temperature: 2}}, assertions: [{CLAIM}]}}", False),
        ("{checks: {present: /reply}, asertions: []}", False),
        ("{checks: {present: /reply}, format: 2}", False),
    ],
)
def test_the_rubrics_schema_agrees_with_its_loader(tmp_path, text, valid):
    assert (loads(text, tmp_path), fits(text, "rubric")) == (valid, valid)
