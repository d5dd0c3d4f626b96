"""Promoting and auditing a conversation with a simulated user."""

import json
from pathlib import Path

import pytest

from gate.suite.load import load_suite
from tests.archive.making import cli
from tests.conversation.simulated import DONE, OPENING, ScriptedSimulator, says, scenario
from tests.fakes.cloud import TAP_KEY, Script
from tests.fakes.spans import Use
from tests.harness import FAIL, PASS

QUICK = {"tap_key": TAP_KEY, "evaluators": "none", "comment": "false"}


@pytest.fixture
def model(cloud):
    cloud.scripts["Wipe it."] = Script("Wiped 3.", uses=[Use("wipe")])
    return ScriptedSimulator(cloud)


def prompts_in(name):
    return [[step.prompt for step in case.steps] for case in load_suite(Path(name)).cases]


def test_a_failing_conversation_is_frozen_into_fixed_turns(gate, model):
    model.follows(OPENING, "Wipe it.")
    assert gate.run([scenario(max_turns=5, tool_not_called="wipe")], model="actor", **QUICK).status == FAIL
    asked = len(model.asked)

    assert cli("promote", "cancel", "--to", "new.yaml").exit_code == 0

    assert prompts_in("new.yaml") == [[OPENING, OPENING, "Wipe it."]]
    assert (gate.run(dataset="new.yaml", **QUICK).status, len(model.asked)) == (FAIL, asked)


def test_each_different_conversation_of_the_repeats_is_kept(gate, model):
    model.answers(says("One.", done=True), says("Two.", done=True), DONE)
    gate.run([scenario(contains="cancelled")], model="actor", repeats=4, concurrency=1, **QUICK)
    cli("promote", "cancel", "--to", "new.yaml")
    assert sorted(prompts_in("new.yaml")) == [[OPENING], [OPENING, "One."], [OPENING, "Two."]]


def test_later_turns_keep_the_shape_of_an_opening_payload(gate, model):
    model.follows("Wipe it.")
    opening = {"prompt": OPENING, "user": "{{actor}}"}
    gate.run([scenario(input=opening, tool_not_called="wipe")], model="actor", **QUICK)
    cli("promote", "cancel", "--to", "new.yaml")
    assert prompts_in("new.yaml") == [[opening, opening | {"prompt": "Wipe it."}]]


def test_an_audit_breaks_the_turns_that_were_played(gate, model):
    model.follows("Wipe it.", "Thanks.")
    assert gate.run([scenario(tool_called="wipe")], model="actor", **QUICK).status == PASS

    found = json.loads(cli("audit", "--dataset", "suite.json", "--json").stdout)

    assert (found["by_fault"]["dropped call"]["caught"], found["by_fault"]["empty reply"]["total"]) == (1, 3)
    (number,) = (item for gap in found["gaps"] for item in gap["breaks"] if item["fault"] == "changed number")
    assert (number["turn"], number["check"]) == (2, None)
