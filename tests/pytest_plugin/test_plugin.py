import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fakes.cloud import AGENT_ARN, INVOKE, Script

SUITE = [
    {"id": "tea", "prompt": "tea?", "contains": "green", "tags": ["drinks"]},
    {"id": "milk, [cold]", "prompt": "milk?", "contains": "cold"},
]


@pytest.fixture
def project(cloud, folder):
    cloud.scripts |= {"tea?": Script("Green tea."), "milk?": Script("Warm milk.")}
    Path("agentcore-eval.yaml").write_text(f"runtime-arn: {AGENT_ARN}\ndataset: suite.json\ntraces: none\n")

    def run(*arguments, suite=SUITE):
        Path("suite.json").write_text(json.dumps(suite))
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_each_scenario_is_a_test_whose_failure_shows_the_conversation(project, cloud):
    done = project("--agentcore-eval", "-n", "2")
    assert (done.returncode, len(cloud.received(INVOKE))) == (1, 2)
    assert "1 failed, 1 passed" in done.stdout
    assert "agent      Warm milk." in done.stdout


@pytest.mark.parametrize(("word", "status"), [("drinks", 0), ("milk", 1)])
def test_only_the_selected_scenarios_are_played(project, cloud, word, status):
    assert (project("--agentcore-eval", "-k", word).returncode, len(cloud.received(INVOKE))) == (status, 1)


def test_a_failure_that_the_pass_rate_tolerates_is_not_red(project):
    done = project("--agentcore-eval", suite={"pass_rate": 0.5, "scenarios": SUITE})
    assert (done.returncode, "1 passed, 1 xfailed" in done.stdout) == (0, True)


def test_an_inconclusive_run_is_red(project):
    done = project("--agentcore-eval", suite={"reply-pointer": "/nowhere", "scenarios": SUITE[:1]})
    assert (done.returncode, "Verdict: inconclusive" in done.stdout) == (1, True)


def test_without_its_flag_it_loads_nothing_of_the_gate(project, cloud):
    Path("test_own.py").write_text(
        "import sys\n\ndef test_it():\n"
        "    assert [m for m in sys.modules if m.split('.')[0] == 'gate'] == ['gate', 'gate.pytest_plugin']\n"
    )
    assert (project().returncode, cloud.calls) == (0, [])


@pytest.mark.parametrize(("named", "status", "prompts"), [("suite.json::tea", 0, 1), ("suite.json", 1, 2)])
def test_a_scenario_or_its_file_can_be_named(project, cloud, named, status, prompts):
    assert (project("--agentcore-eval", named).returncode, len(cloud.received(INVOKE))) == (status, prompts)


def test_a_mark_on_the_failing_scenario_leaves_the_exit_status_red(project):
    Path("conftest.py").write_text("def pytest_collection_modifyitems(items):\n    items[-1].add_marker('skip')\n")
    done = project("--agentcore-eval")
    assert (done.returncode, "1 passed, 1 skipped" in done.stdout) == (1, True)


def test_a_bad_suite_is_a_usage_error(project):
    done = project("--agentcore-eval", suite=[{"promt": "p"}])
    assert (done.returncode, "promt" in done.stderr, "Traceback" in done.stdout + done.stderr) == (4, True, False)
