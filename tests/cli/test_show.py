from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli.main import main
from tests.fakes.cloud import AGENT_ARN, INVOKE, Script
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, evaluate

pytestmark = pytest.mark.usefixtures("folder")
SUITE = [
    {"id": "order", "turns": ["Where is it?", "Thanks."], "not_contains": "warehouse 9", "tool_called": "find"},
    {"id": "greeting", "prompt": "Hello there.", "contains": "fine"},
]


def command(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.fixture
def last_run(folder):
    first = Answer("In warehouse 9.\npass \x1b[2J", [Use("find", {"order": 7}, "shipped")])
    evaluate(SUITE, Agent(lambda prompt, _: first if prompt == "Where is it?" else Answer()))


def test_a_failure_stands_under_the_turn_in_which_it_happened(last_run):
    first, second = command("show", "order").output.split("Turn 2")
    assert 'tool       find {"order": 7}\n  result     shipped\n  agent      In [redacted].' in first
    assert "fail       not_contains" in first
    assert "pass       tool_called" in second
    assert "\x1b" not in first


def test_a_passing_scenario_is_found_by_part_of_its_prompt(last_run):
    assert "agent      Fine." in command("show", "hello").output


def test_without_a_name_the_scenarios_are_listed(last_run):
    assert [line.split()[:2] for line in command("show").output.splitlines()] == [
        ["fail", "order"],
        ["pass", "greeting"],
    ]


def test_an_unknown_name_or_no_run_is_named(last_run):
    assert "Did you mean order?" in command("show", "ordr").output
    assert command("show", "--output-dir", "elsewhere").exit_code == 2


def test_a_prompt_is_tried_with_the_suites_payload_and_leaves_the_last_run_alone(last_run, cloud):
    report = Path("eval-results/report.json").read_bytes()
    Path("own.yaml").write_text('payload: {prompt: "{{prompt}}", shop: 7}\nscenarios: [other]')
    Path("agentcore-eval.yaml").write_text(f"runtime-arn: {AGENT_ARN}\ndataset: own.yaml\nrepeats: 3\n")
    cloud.scripts["tea?"] = Script("Green tea.")
    done = command("ask", "tea?")
    assert (done.exit_code, "agent      Green tea." in done.output, "tool  " in done.output) == (0, True, True)
    assert [call.body for call in cloud.received(INVOKE)] == [{"prompt": "tea?", "shop": 7}]
    assert Path("eval-results/report.json").read_bytes() == report
